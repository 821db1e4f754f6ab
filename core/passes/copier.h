// Copies nodes from one module into another.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "core/ir/module.h"
#include "core/passes/regions.h"

namespace thaw {

// Types, origins and the equality of open sizes carry over. Constants are copied as they are
// needed, and share their elements. New nodes go into the current graph of `to`.
class Copier {
 public:
  Copier(const Module& from, Module& to) : from_(from), to_(to) {}

  // Makes a parameter of the current graph that stands for `value`.
  Value AddParameter(Value value);
  void Bind(Value value, Value copy) { values_[value.id()] = copy; }
  // All operands must be constants, or bound, or copied by now.
  void Copy(const Region& region);
  Value CopyOf(Value value);

 private:
  void Copy(const Node& node);
  Graph& CopyBody(const Graph& body);
  Type CopyOf(Type type);
  Dim CopyOf(const Dim& dim);
  Origin CopyOfOrigin(Origin origin);

  const Module& from_;
  Module& to_;
  std::unordered_map<uint64_t, Value> values_;
  std::unordered_map<Symbol, Dim> symbols_;
  std::unordered_map<Origin, Origin> origins_;
};

}  // namespace thaw
