#include "core/passes/axis_map.h"

#include <algorithm>

#include "core/ir/infer.h"
#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"

namespace thaw {
namespace {

// Operands align with the result from the right.
std::optional<Ints> BroadcastAxes(const Node& node, int64_t axis) {
  const Value result = node.output();
  Ints axes;
  for (const Value input : node.inputs()) {
    const int64_t own = axis - (result.rank() - input.rank());
    const bool runs_along = own >= 0 && input.dim(own) == result.dim(axis);
    if (!runs_along && own >= 0 && input.dim(own) != 1) return std::nullopt;
    axes.push_back(runs_along ? own : kNoAxis);
  }
  return axes;
}

std::optional<Ints> MatMulAxes(const Node& node, int64_t axis) {
  const int64_t from_end = node.output().rank() - axis;
  if (from_end > 2) return BroadcastAxes(node, axis);
  if (from_end == 2)
    return Ints{node.input(0).rank() - (node.attrs().Bool("transpose_a") ? 1 : 2), kNoAxis};
  return Ints{kNoAxis, node.input(1).rank() - (node.attrs().Bool("transpose_b") ? 2 : 1)};
}

Ints GatherAxes(const Node& node, int64_t axis) {
  const int64_t picked = AxesOf(node)[0];
  const int index_rank = node.input(1).rank();
  if (axis < picked) return {axis, kNoAxis};
  return axis < picked + index_rank ? Ints{kNoAxis, axis - picked}
                                    : Ints{axis - index_rank + 1, kNoAxis};
}

// For an op whose other operands do not depend on that axis.
Ints OfFirstOperand(const Node& node, int64_t axis) {
  Ints axes(node.input_count(), kNoAxis);
  axes[0] = axis;
  return axes;
}

std::optional<Ints> ImageAxes(const Node& node, int64_t axis) {
  const bool is_pool = node.Is(op::kMaxPool) || node.Is(op::kAvgPool);
  if (axis == 0 || (axis == 1 && is_pool)) return OfFirstOperand(node, axis);
  if (axis != 1 || !node.Is(op::kConv) || node.attrs().Int("groups") != 1) return std::nullopt;
  Ints axes(node.input_count(), 0);
  axes[0] = kNoAxis;
  return axes;
}

}  // namespace

Ints AxesOf(const Node& node) {
  const Attributes& attrs = node.attrs();
  return NormalAxes(node.input(0),
                    attrs.Has("axes") ? attrs.IntList("axes") : Ints{attrs.Int("axis")});
}

std::optional<Ints> OperandAxes(const Node& node, int64_t axis) {
  const auto is_plain = [](Value value) {
    return value.has_rank() && !value.type().list && value.type().quantization == nullptr;
  };
  if (node.output_count() != 1 || node.op().has_effects || !is_plain(node.output()) ||
      !std::all_of(node.inputs().begin(), node.inputs().end(), is_plain)) {
    return std::nullopt;
  }
  const AxisUse use = node.op().axes;
  if (use == AxisUse::kElementwise) return BroadcastAxes(node, axis);
  if (node.Is(op::kSqueeze) || (use == AxisUse::kReducesAxes && !node.attrs().Bool("keep_dims"))) {
    for (const int64_t gone : AxesOf(node)) axis += gone <= axis ? 1 : 0;
    return OfFirstOperand(node, axis);
  }
  if (use != AxisUse::kFixed) {
    if (Contains(AxesOf(node), axis)) return std::nullopt;
    return use == AxisUse::kAlongAxesOfAll ? Ints(node.input_count(), axis)
                                           : OfFirstOperand(node, axis);
  }
  if (node.Is(op::kUnsqueeze)) {
    const Ints added = NormalAxes(node.output(), node.attrs().IntList("axes"));
    if (Contains(added, axis)) return std::nullopt;
    return Ints{axis - std::count_if(added.begin(), added.end(),
                                     [&](int64_t other) { return other < axis; })};
  }
  if (node.Is(op::kTranspose)) return Ints{node.attrs().IntList("perm")[axis]};
  if (node.Is(op::kMatMul)) return MatMulAxes(node, axis);
  if (node.Is(op::kGather)) return GatherAxes(node, axis);
  if (node.Is(op::kLayerNorm) && axis < node.attrs().Int("first_axis"))
    return OfFirstOperand(node, axis);
  const bool is_image_op = node.Is(op::kConv) || node.Is(op::kConvTranspose) ||
                           node.Is(op::kMaxPool) || node.Is(op::kAvgPool) ||
                           node.Is(op::kInstanceNorm) || node.Is(op::kGroupNorm);
  return is_image_op ? ImageAxes(node, axis) : std::nullopt;
}

}  // namespace thaw
