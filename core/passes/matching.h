// Questions that many rules ask.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"

namespace thaw {

// Every op with AxisUse::kElementwise and no effects.
std::vector<const OpDef*> ElementwiseOpDefs();

// What is assumed of an open size when costs are compared.
inline constexpr int64_t kAssumedOpenSize = 128;

// Whether the node's results follow from its operands and attributes alone.
bool IsFormula(const Node& node);

// Appends the node's operands, and then what its bodies capture.
void AppendNeeds(const Node& node, Values& values);

// Whether `user` is all that uses `value`, and lies in its graph; so that a rule which rebuilds the
// value's producer at `user` neither repeats it nor moves it into a loop.
bool IsPrivateTo(Value value, const Node& user);

// The one operand of an elementwise node that is not constant, if the result has its shape.
Value OnlyVariableOperand(const Node& node);

// A binary node as one variable and one constant, if the result has the variable's shape.
struct WithConstant {
  Value variable;
  Value constant;
  bool constant_is_first;
};
std::optional<WithConstant> SplitConstant(const Node& node);

// Whether every element of a small constant is finite.
bool IsFiniteConstant(Value value);

// A constant that varies along `axis` of x alone, as a vector of that axis's size.
std::optional<Tensor> PerChannel(Value constant, Value x, int axis);

// Fused layers are float32: in 16 bits they would round differently, and runtimes lack them in 64.
inline bool IsFloat32(const Node& node) { return node.output().dtype() == DType::kFloat32; }

// A node like `node` on other operands.
Values Rebuild(const Node& node, const Values& inputs);

}  // namespace thaw
