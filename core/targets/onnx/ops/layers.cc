// The fused layers that ONNX has an op for. The others are decomposed.
#include "core/ir/ops/layers.h"

#include <array>
#include <cmath>

#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

Values LowerLayerNorm(const Node& node, Emitter& onnx) {
  // The runtime fuses it with a sum before it only when the axis is spelt -1.
  const int64_t axis = node.attrs().Int("first_axis") - node.input(0).rank();
  return onnx.As("LayerNormalization", node.inputs(),
                 {{"axis", axis}, {"epsilon", node.attrs().Float("epsilon")}});
}

Values LowerInstanceNorm(const Node& node, Emitter& onnx) {
  return onnx.As("InstanceNormalization", node.inputs(),
                 {{"epsilon", node.attrs().Float("epsilon")}});
}

// As batch norm it is one pass over the data, and stays in the runtime's blocked layout.
Values LowerChannelAffine(const Node& node, Emitter& onnx) {
  const Value scale = node.input(1);
  return onnx.As("BatchNormalization",
                 {node.input(0), scale, node.input(2), FullLike(scale, 0), FullLike(scale, 1)},
                 {{"epsilon", 0.0}});
}

Values LowerL2Normalize(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  const Value length =
      onnx.Emit("ReduceL2", {x, onnx.Vector(axes)}, {}, ReduceSum(x, axes, true).type());
  return {x / Max(length, std::sqrt(node.attrs().Float("epsilon")))};
}

Values LowerGelu(const Node& node, Emitter& onnx) {
  return onnx.As("Gelu", node.inputs(),
                 {{"approximate", node.attrs().Bool("approximate") ? "tanh" : "none"}});
}

Values LowerHardSigmoid(const Node& node, Emitter& onnx) {
  return onnx.As("HardSigmoid", node.inputs(), node.attrs());
}

// The runtime's PRelu branches on each element, and takes longer than any of these.
Values LowerPRelu(const Node& node, Emitter& /*onnx*/) {
  const Value x = node.input(0);
  const Value slope = node.input(1);
  if (UniformValue(And(LessEqual(slope, 1), NotEqual(slope, 0))) == 1) return {Max(x, x * slope)};
  return {Relu(x) + Clip(x, -INFINITY, 0) * slope};
}

constexpr auto kLowerings = std::to_array<Lowering>({
    {.op = &op::kLayerNorm, .lower = LowerLayerNorm, .types = kF32, .since = 17},
    {.op = &op::kInstanceNorm, .lower = LowerInstanceNorm, .types = kF32},
    {.op = &op::kChannelAffine, .lower = LowerChannelAffine, .types = kF32},
    {.op = &op::kL2Normalize, .lower = LowerL2Normalize, .types = kF32, .since = 18},
    {.op = &op::kGelu, .lower = LowerGelu, .types = kF32, .since = 20},
    {.op = &op::kHardSigmoid, .lower = LowerHardSigmoid, .types = kF32},
    {.op = &op::kPRelu, .lower = LowerPRelu, .types = kF32},
});

}  // namespace

Lowerings LayersLowerings() { return kLowerings; }

}  // namespace thaw::onnx
