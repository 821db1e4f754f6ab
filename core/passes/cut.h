// Slices and constant Gathers as one thing: some indices of an axis, kept.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"

namespace thaw {

struct Cut {
  int64_t axis = 0;
  // As a Python slice, unless there are `indices`.
  int64_t start = 0;
  int64_t end = 0;
  int64_t step = 1;
  Ints indices;

  // The cut that keeps these indices, none of them negative: a slice if they are evenly spaced.
  static Cut Of(int64_t axis, Ints indices);

  // Keeps the axis, even for one index.
  Value Apply(Value x, int64_t on_axis) const;
  // The indices that it keeps of an axis of that size.
  Ints IndicesIn(int64_t size) const;
  // The part of an axis that it keeps. An open size is taken as fairly large.
  double Fraction(const Dim& size) const;

  friend bool operator==(const Cut&, const Cut&) = default;
};

// What a Slice or Gather with constant arguments keeps of operand 0, axis by axis; else nothing.
std::vector<Cut> CutsOf(const Node& node);

// The node's result, given its operand with cut `done` already applied.
Value FinishCuts(const Node& node, Value x, size_t done);

}  // namespace thaw
