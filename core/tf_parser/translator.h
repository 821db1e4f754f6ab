// What a translator is, and all that it sees of a TensorFlow node.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/diagnostic.h"
#include "core/ir/ops.h"
#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

class Importer;
class OpContext;

struct Translator {
  // The TensorFlow ops that it serves, with spaces between them.
  std::string_view ops;
  // Gives the node's outputs in order. One that is left out or null is refused if anything uses it.
  // Null for an op that is always refused, with `limits` as the reason and `remedy`.
  Values (*translate)(OpContext& op) = nullptr;
  // For an op with several output arguments, their names as in its OpDef: "values indices".
  // "name*ATTR" is a list, with as many tensors as attribute ATTR says or holds.
  std::string_view outputs;
  // What is refused or differs, for docs/ops.md.
  std::string_view limits;
  std::string_view remedy;
  // Whether to call it even when an input is of unknown type, after a refusal upstream.
  bool takes_unknown = false;
};

// One table for each file in core/tf_parser/ops.
using Translators = std::span<const Translator>;

// Anything that does not fit is refused by throwing; the importer names the node, and goes on.
class OpContext {
 public:
  OpContext(Importer& importer, const NodeDef& node, const Attrs* function_attrs, Values inputs,
            uint64_t used_outputs);

  std::string_view name() const { return node_.name; }
  std::string_view op() const { return node_.op; }
  const NodeDef& node() const { return node_; }
  Module& module() const;
  // For the translators of calls, control flow and state.
  Importer& importer() const { return importer_; }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  // A reference to a variable gives the variable's value.
  Value Input(int index) const;
  // For an input that TensorFlow accepts at this rank alone. An unknown rank is learnt from it.
  Value Input(int index, int rank) const;
  Values Inputs(int first = 0) const;
  Values Inputs(int first, int count) const;
  // As it is, even a reference.
  Value RawInput(int index) const;
  // Whether anything may use that output, so that a costly one can be left null.
  bool IsUsed(int output) const;

  // For inputs that must be constant; they refuse others. ConstantInts(Input(i)) merely asks.
  const Tensor& ConstTensor(int index) const;
  Ints ConstInts(int index) const;
  int64_t ConstInt(int index) const;
  double ConstFloat(int index) const;

  // Attributes. Files leave out those at their default, so pass the default of the op's OpDef.
  const AttrValue* FindAttr(std::string_view name) const;
  const AttrValue& Attr(std::string_view name) const;
  int64_t Int(std::string_view name, std::optional<int64_t> fallback = {}) const;
  double Float(std::string_view name, std::optional<double> fallback = {}) const;
  bool Bool(std::string_view name, bool fallback) const;
  std::string_view String(std::string_view name, const char* fallback = nullptr) const;
  DType ElementType(std::string_view name, DType fallback = DType::kUnknown) const;
  Ints IntList(std::string_view name, const Ints& fallback = {}) const;

  Value Constant(const Tensor& tensor) const;
  Value Scalar(DType dtype, double value) const;
  // An int64 vector.
  Value Vector(const IntsOperand& elements) const;

  // Refuses the node as an unsupported form unless `holds`. "needs a constant 'k'".
  void Require(bool holds, std::string_view message, std::string_view remedy = {}) const;

 private:
  Importer& importer_;
  const NodeDef& node_;
  const Attrs* function_attrs_;
  Values inputs_;
  uint64_t used_outputs_;
};

}  // namespace thaw::tf
