#include "core/passes/axis_groups.h"

#include <algorithm>

#include "core/ir/ops.h"

namespace thaw {
namespace {

// The axes of `longer`, all of size 1, without which it is `shorter`.
std::optional<Ints> ExtraUnitAxes(const Shape& longer, const Shape& shorter) {
  Ints extra;
  int matched = 0;
  for (int axis = 0; axis < longer.rank(); ++axis) {
    if (matched < shorter.rank() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      extra.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.rank() ? std::optional(extra) : std::nullopt;
}

}  // namespace

std::optional<std::vector<AxisGroup>> GroupAxes(const Shape& from, const Shape& to) {
  if (!from.has_rank() || !to.has_rank() || from.elements() == 0) return std::nullopt;
  std::vector<AxisGroup> groups;
  int i = 0;
  int k = 0;
  while (i < from.rank() || k < to.rank()) {
    const int from_first = i;
    const int to_first = k;
    const bool from_is_unit = i < from.rank() && from[i] == 1;
    const bool to_is_unit = k < to.rank() && to[k] == 1;
    if (from_is_unit || to_is_unit) {
      i += from_is_unit ? 1 : 0;
      k += to_is_unit ? 1 : 0;
    } else {
      if (i == from.rank() || k == to.rank()) return std::nullopt;
      Dim ours = from[i++];
      Dim theirs = to[k++];
      while (ours != theirs) {
        // Whichever divides the other lacks axes; if neither does, both do.
        const bool ours_is_short = (ours / theirs).is_unknown() && i < from.rank();
        if (ours_is_short) {
          ours = ours * from[i++];
        } else if (k < to.rank()) {
          theirs = theirs * to[k++];
        } else {
          return std::nullopt;
        }
      }
    }
    groups.push_back({from_first, i, to_first, k});
  }
  return groups;
}

bool IsReshape(const Node& node) {
  return node.Is(op::kReshape) || node.Is(op::kSqueeze) || node.Is(op::kUnsqueeze);
}

Value ReshapeStatically(Value x, const Shape& to) {
  if (!to.has_rank()) return {};
  if (x.shape() == to) return x;
  if (x.has_rank()) {
    if (const std::optional<Ints> axes = ExtraUnitAxes(x.shape(), to)) return Squeeze(x, *axes);
    if (const std::optional<Ints> axes = ExtraUnitAxes(to, x.shape())) return Unsqueeze(x, *axes);
  }
  Ints sizes = to.sizes();
  const auto open_count = std::count(sizes.begin(), sizes.end(), -1);
  if (open_count > 0 && Contains(sizes, 0)) return {};
  if (open_count <= 1) return Make(op::kReshape, {x, Constant(x.module(), Tensor::Vector(sizes))});
  // Beside another open size, which may be 0, a -1 could not be worked out.
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (sizes[axis] != -1) continue;
    if (!x.has_rank() || axis >= x.rank() || x.dim(axis) != to[axis]) return {};
    sizes[axis] = 0;
  }
  return Make(op::kReshape, {x, Constant(x.module(), Tensor::Vector(sizes))},
              {{"zero_copies", true}});
}

std::optional<Tensor> RegroupOperand(const Tensor& constant, const Shape& from, const Shape& to) {
  if (constant.size() == 1) return constant.Reshaped({});
  const std::optional<std::vector<AxisGroup>> groups = GroupAxes(from, to);
  if (!groups || constant.rank() > from.rank()) return std::nullopt;
  const Ints own = Raised(constant, from.rank()).dims();
  Ints dims(to.rank(), 1);
  for (const AxisGroup& group : *groups) {
    const int64_t spanned =
        Product(Ints(own.begin() + group.from_first, own.begin() + group.from_end));
    if (spanned == 1) continue;
    Dim elements = 1;
    for (int axis = group.to_first; axis < group.to_end; ++axis) {
      elements = elements * to[axis];
      dims[axis] = to[axis].size();
    }
    if (elements != spanned) return std::nullopt;
  }
  dims.erase(dims.begin(),
             std::find_if(dims.begin(), dims.end(), [](int64_t size) { return size != 1; }));
  return constant.Reshaped(dims);
}

Tensor Raised(const Tensor& tensor, int rank) {
  Ints dims = tensor.dims();
  dims.insert(dims.begin(), std::max(rank - tensor.rank(), 0), 1);
  return tensor.Reshaped(dims);
}

}  // namespace thaw
