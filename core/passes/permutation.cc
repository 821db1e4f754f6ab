#include "core/passes/permutation.h"

#include <algorithm>

#include "core/ir/ops.h"
#include "core/passes/axis_map.h"
#include "core/passes/matching.h"

namespace thaw {
const Ints& PermOf(const Node& transpose) { return transpose.attrs().IntList("perm"); }

Value TransposeOnce(Value x, const Ints& perm) {
  const Node* inner = x.producer(op::kTranspose);
  return inner == nullptr ? Transpose(x, perm)
                          : Transpose(inner->input(0), Permuted(PermOf(*inner), perm));
}

Ints WithoutAxes(Ints perm, const Ints& gone) {
  std::erase_if(perm, [&](int64_t axis) { return Contains(gone, axis); });
  for (int64_t& axis : perm) {
    axis -= std::count_if(gone.begin(), gone.end(),
                          [limit = axis](int64_t other) { return other < limit; });
  }
  return perm;
}

bool IsOrderKept(const Shape& shape, const Ints& perm) {
  Ints moved = perm;
  std::erase_if(moved, [&](int64_t axis) { return shape.has_rank() && shape[axis] == 1; });
  return std::is_sorted(moved.begin(), moved.end());
}

int LaidOutOperands(const Node& node) {
  const AxisUse use = node.op().axes;
  const bool picks_along_axis =
      node.Is(op::kGather) && node.input(1).has_rank() && node.input(1).rank() == 1;
  if (node.op().has_effects || (use == AxisUse::kFixed && !picks_along_axis && !node.Is(op::kTile)))
    return 0;
  const int count =
      use == AxisUse::kElementwise || use == AxisUse::kAlongAxesOfAll ? node.input_count() : 1;
  const auto is_plain = [](Value value) { return value.has_rank() && !value.type().list; };
  const bool all_plain =
      is_plain(node.output()) &&
      std::all_of(node.inputs().begin(), node.inputs().begin() + count, is_plain);
  return all_plain ? count : 0;
}

Ints ResultPermutation(const Node& node, const Ints& perm) {
  if (node.op().axes != AxisUse::kReducesAxes || node.attrs().Bool("keep_dims")) return perm;
  return WithoutAxes(perm, AxesOf(node));
}

Value PermuteOperand(Value operand, const Ints& perm) {
  if (operand.shape().elements() == 1) return operand;
  return TransposeOnce(Unsqueeze(operand, Iota(0, std::ssize(perm) - operand.rank())), perm);
}

Values RebuildPermuted(const Node& node, Values operands, const Ints& perm) {
  operands.insert(operands.end(), node.inputs().begin() + std::ssize(operands),
                  node.inputs().end());
  if (node.Is(op::kTile)) {
    return {Tile(operands[0], Gather(operands[1], Constant(node.module(), Tensor::Vector(perm))))};
  }
  if (node.op().axes == AxisUse::kElementwise) return Rebuild(node, operands);
  Ints axes = Permuted(Inverse(perm), AxesOf(node));
  if (node.op().axes == AxisUse::kReducesAxes) std::sort(axes.begin(), axes.end());
  return MakeAll(node.op(), operands,
                 node.attrs().With(node.attrs().Has("axes") ? Attribute("axes", axes)
                                                            : Attribute("axis", axes[0])));
}

}  // namespace thaw
