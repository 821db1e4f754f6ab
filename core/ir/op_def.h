// How an op is declared. The ops themselves are in core/ir/ops, one file for each family.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/ir/type.h"

namespace thaw {

class Node;
class Value;

// How an op treats the axes of its operands. This is all that moves transposes and slices across
// it.
enum class AxisUse : uint8_t {
  // Nothing is promised.
  kFixed,
  // Each result element comes from the same position of each operand, with broadcasting.
  kElementwise,
  // Works along attribute "axis" or "axes" of operand 0, and alike for each index of its other
  // axes. Results have its rank. Further operands are arguments that follow the order of "axes".
  kAlongAxes,
  // The same, with every operand treated as operand 0 is.
  kAlongAxesOfAll,
  // As kAlongAxes, but those axes go from the result unless attribute "keep_dims" is set.
  kReducesAxes,
};

// An op is identified by the address of its definition.
struct OpDef {
  std::string_view name;
  int min_inputs = 1;
  int max_inputs = min_inputs;
  // Checks operands and attributes, refusing what does not fit, and gives the results' types. Null
  // for an op whose maker gives them.
  Types (*infer)(const Node& node) = nullptr;
  AxisUse axes = AxisUse::kFixed;
  // Makes the op a composite: builds its results from simpler ops. This serves the evaluator and
  // every target that lacks the op.
  std::vector<Value> (*decompose)(const Node& node) = nullptr;
  // Random or stateful: never folded, merged with a twin, or moved into or out of a body.
  bool has_effects = false;
};

inline constexpr int kAnyInputs = 1 << 30;

// The ops of one family: core/ir/ops/foo.cc defines `OpTable FooOps()`.
using OpTable = std::span<const OpDef* const>;

// Every op of every family.
OpTable AllOps();
// Null when there is none.
const OpDef* FindOp(std::string_view name);

}  // namespace thaw
