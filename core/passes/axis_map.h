// Which axes of its operands an axis of a node's result runs along.
#pragma once

#include <optional>

#include "core/ir/graph.h"

namespace thaw {

inline constexpr int64_t kNoAxis = -1;

// For each operand, the axis whose index i alone gives index i of the result's `axis`; or kNoAxis
// where all indices use the whole operand. None if the op mixes the indices of that axis, or if
// whether an operand broadcasts along it is not known. Reshape has GroupAxes instead.
std::optional<Ints> OperandAxes(const Node& node, int64_t axis);

// Attribute "axis" or "axes", counted from 0.
Ints AxesOf(const Node& node);

}  // namespace thaw
