// Where ONNX lacks a layer, the decomposition is the spelling that ONNX Runtime fuses again.
#include "core/ir/ops/layers.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/ir/infer.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

Types InferLikeFirst(const Node& node) {
  Expect(node, IsFloat(SharedDType(node, node.inputs())), "needs floats");
  if (node.attrs().Has("axes")) ExpectAxes(node, node.input(0), node.attrs().IntList("axes"));
  if (node.Is(op::kPRelu))
    return OneResult(node.input(0).dtype(),
                     Broadcast(node.input(0).shape(), node.input(1).shape()));
  return SameAsInput(node);
}

Types InferAttention(const Node& node) {
  Shape shape = Broadcast(node.input(0).shape(), Shape::Of({1, 1}));
  const DType dtype = SharedDType(node, node.inputs());
  if (!shape.has_rank()) return OneResult(dtype, {});
  shape[-1] = 1;
  for (int i = 1; i < node.input_count(); ++i) {
    Shape other = Broadcast(node.input(i).shape(), Shape::Of({1, 1}));
    if (other.has_rank()) other[-1] = other[-2] = 1;
    shape = Broadcast(shape, other);
  }
  if (shape.has_rank()) shape[-1] = node.input(2).dim(-1);
  return OneResult(dtype, shape);
}

Value Standardized(const Node& node, Value x, const Ints& axes) {
  const Value centred = x - ReduceMean(x, axes, true);
  return centred / Sqrt(ReduceMean(Pow(centred, 2), axes, true) + node.attrs().Float("epsilon"));
}

// x * operand 1 + operand 2, by channel.
Value ScaledByChannel(const Node& node, Value x) {
  const Ints spatial = Iota(1, x.rank() - 1);
  return x * Unsqueeze(node.input(1), spatial) + Unsqueeze(node.input(2), spatial);
}

Values DecomposeStandardize(const Node& node) {
  return {Standardized(node, node.input(0), node.attrs().IntList("axes"))};
}

Values DecomposeLayerNorm(const Node& node) {
  const Value x = node.input(0);
  return {Standardized(node, x, Iota(node.attrs().Int("first_axis"), x.rank())) * node.input(1) +
          node.input(2)};
}

Values DecomposeInstanceNorm(const Node& node) {
  const Value x = node.input(0);
  return {ScaledByChannel(node, Standardized(node, x, Iota(2, x.rank())))};
}

Values DecomposeGroupNorm(const Node& node) {
  const Value x = node.input(0);
  const int64_t groups = node.attrs().Int("groups");
  const Value grouped = Reshape(x, {DimOf(x, 0), groups, ReduceProd(ShapeOf(x, 1), {0}) / groups});
  const auto per_group = [&](double value) { return Expand(ScalarLike(x, value), {groups}); };
  const Value standardized = Make(op::kInstanceNorm, {grouped, per_group(1), per_group(0)},
                                  {{"epsilon", node.attrs().Float("epsilon")}});
  return {Reshape(standardized, ShapeOf(x))};
}

Values DecomposeRmsNorm(const Node& node) {
  const Value x = node.input(0);
  return {x / Sqrt(ReduceMean(Pow(x, 2), node.attrs().IntList("axes"), true) +
                   node.attrs().Float("epsilon"))};
}

Values DecomposeL2Normalize(const Node& node) {
  const Value x = node.input(0);
  return {x / Sqrt(Max(ReduceSum(x * x, node.attrs().IntList("axes"), true),
                       node.attrs().Float("epsilon")))};
}

Values DecomposeChannelAffine(const Node& node) { return {ScaledByChannel(node, node.input(0))}; }

bool MeetsAHalf(Value x) {
  return std::any_of(x.uses().begin(), x.uses().end(), [](const Use& use) {
    return use.user->input_count() == 2 && UniformValue(use.user->input(1 - use.operand)) == 0.5;
  });
}

Values DecomposeGelu(const Node& node) {
  const Value x = node.input(0);
  if (!node.attrs().Bool("approximate")) {
    return {x * (Make(op::kErf, {x / std::numbers::sqrt2}) + 1) * 0.5};
  }
  const Value gate = Tanh((x + Pow(x, 3) * kGeluCubic) * kGeluSlope) + 1;
  // When it fuses, the runtime deletes x * 0.5 even if something else needs that too.
  return {MeetsAHalf(x) ? x * (gate * 0.5) : x * 0.5 * gate};
}

Values DecomposeSwish(const Node& node) { return {node.input(0) * Sigmoid(node.input(0))}; }

Values DecomposeHardSwish(const Node& node) {
  return {node.input(0) *
          Make(op::kHardSigmoid, node.inputs(), {{"alpha", 1.0 / 6}, {"beta", 0.5}})};
}

Values DecomposeHardSigmoid(const Node& node) {
  return {Clip(node.input(0) * node.attrs().Float("alpha") + node.attrs().Float("beta"), 0, 1)};
}

Values DecomposePRelu(const Node& node) {
  const Value x = node.input(0);
  return {Select(Less(x, 0), x * node.input(1), x)};
}

Values DecomposeAttention(const Node& node) {
  Value scores = MatMul(node.input(0), node.input(1));
  if (const double scale = node.attrs().Float("scale"); scale != 1) scores = scores * scale;
  if (node.input_count() == 4) scores = scores + node.input(3);
  return {MatMul(Softmax(scores, -1), node.input(2))};
}

constexpr OpDef Layer(std::string_view name, int inputs, AxisUse axes,
                      Values (*decompose)(const Node&)) {
  return {.name = name,
          .min_inputs = inputs,
          .infer = InferLikeFirst,
          .axes = axes,
          .decompose = decompose};
}

}  // namespace

namespace op {
constexpr OpDef kStandardize = Layer("Standardize", 1, AxisUse::kAlongAxes, DecomposeStandardize);
constexpr OpDef kLayerNorm = Layer("LayerNorm", 3, AxisUse::kFixed, DecomposeLayerNorm);
constexpr OpDef kInstanceNorm = Layer("InstanceNorm", 3, AxisUse::kFixed, DecomposeInstanceNorm);
constexpr OpDef kGroupNorm = Layer("GroupNorm", 1, AxisUse::kFixed, DecomposeGroupNorm);
constexpr OpDef kRmsNorm = Layer("RmsNorm", 1, AxisUse::kAlongAxes, DecomposeRmsNorm);
constexpr OpDef kL2Normalize = Layer("L2Normalize", 1, AxisUse::kAlongAxes, DecomposeL2Normalize);
constexpr OpDef kChannelAffine = Layer("ChannelAffine", 3, AxisUse::kFixed, DecomposeChannelAffine);
constexpr OpDef kGelu = Layer("Gelu", 1, AxisUse::kElementwise, DecomposeGelu);
constexpr OpDef kSwish = Layer("Swish", 1, AxisUse::kElementwise, DecomposeSwish);
constexpr OpDef kHardSwish = Layer("HardSwish", 1, AxisUse::kElementwise, DecomposeHardSwish);
constexpr OpDef kHardSigmoid = Layer("HardSigmoid", 1, AxisUse::kElementwise, DecomposeHardSigmoid);
constexpr OpDef kPRelu = Layer("PRelu", 2, AxisUse::kElementwise, DecomposePRelu);
constexpr OpDef kAttention = {.name = "Attention",
                              .min_inputs = 3,
                              .max_inputs = 4,
                              .infer = InferAttention,
                              .decompose = DecomposeAttention};
}  // namespace op

OpTable LayersOps() {
  static constexpr std::array kOps = {
      &op::kStandardize, &op::kLayerNorm,     &op::kInstanceNorm, &op::kGroupNorm, &op::kRmsNorm,
      &op::kL2Normalize, &op::kChannelAffine, &op::kGelu,         &op::kSwish,     &op::kHardSwish,
      &op::kHardSigmoid, &op::kPRelu,         &op::kAttention};
  return kOps;
}

}  // namespace thaw
