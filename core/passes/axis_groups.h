// How the axes before a reshape correspond to those after it.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"

namespace thaw {

// Runs of axes, each from `first` to `end` - 1, that hold the same elements. One may be empty,
// where the other is an axis of size 1.
struct AxisGroup {
  int from_first, from_end;
  int to_first, to_end;
};

// The smallest such runs, in order; none if the sizes do not prove any.
std::optional<std::vector<AxisGroup>> GroupAxes(const Shape& from, const Shape& to);

// Reshape, Squeeze or Unsqueeze.
bool IsReshape(const Node& node);

// x in the shape `to` by one node whose arguments are constant; null if there is no such node.
Value ReshapeStatically(Value x, const Shape& to);

// `constant`, which broadcasts against `from`, for use against `to`; none if it would have to grow.
std::optional<Tensor> RegroupOperand(const Tensor& constant, const Shape& from, const Shape& to);

// `tensor` with leading axes of size 1 up to `rank`.
Tensor Raised(const Tensor& tensor, int rank);

}  // namespace thaw
