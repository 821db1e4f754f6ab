// Matrix products, convolutions and pools. The runtime's image kernels take two spatial axes.
#include <algorithm>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/emitter.h"
#include "core/targets/windows.h"

namespace thaw::mslite {
namespace {

// Values of the field "pad_mode".
constexpr int kExplicitPadding = 0;
constexpr int kSamePadding = 1;
// The runtime takes no convolution with a longer kernel.
constexpr int64_t kMaxKernel = 9999;

Values LowerMatMul(const Node& node, Emitter& ms) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (a.dim(node.attrs().Bool("transpose_a") ? -2 : -1) == 0) {
    const Value rows = DimOf(a, node.attrs().Bool("transpose_a") ? -1 : -2);
    const Value columns = DimOf(b, node.attrs().Bool("transpose_b") ? -2 : -1);
    return {Expand(Expand(ScalarLike(a, 0), {ShapeOf(a, 0, -2), rows, 1}),
                   {ShapeOf(b, 0, -2), 1, columns})};
  }
  return ms.As("MatMulFusion", {a, b},
               {{"transpose_a", node.attrs().Bool("transpose_a")},
                {"transpose_b", node.attrs().Bool("transpose_b")}});
}

// For integers, which have no kernel.
Values MatMulBySums(const Node& node, Emitter& /*ms*/) {
  if (!IsInteger(node.output().dtype())) return {};
  const auto operand = [&](int index, std::string_view transposed) {
    const Value x = node.input(index);
    return node.attrs().Bool(transposed) ? MoveAxis(x, x.rank() - 1, x.rank() - 2) : x;
  };
  const Value a = operand(0, "transpose_a");
  const Value b = operand(1, "transpose_b");
  return {ReduceSum(Unsqueeze(a, {a.rank()}) * Unsqueeze(b, {b.rank() - 2}), {-2})};
}

// Whether the node has one or two spatial axes, and a kernel of known size.
bool IsPlanar(const Node& node) {
  const Ints kernel = KernelOf(node);
  return (kernel.size() == 1 || kernel.size() == 2) && node.input(0).has_rank() &&
         std::ranges::all_of(kernel, [](int64_t size) { return size > 0 && size <= kMaxKernel; });
}

// One spatial axis is the width of an image of one row.
Ints Planar(Ints values, int64_t for_height) {
  if (values.size() == 1) values.insert(values.begin(), for_height);
  return values;
}

Value AsImage(Value x) { return x.rank() == 3 ? Unsqueeze(ChannelsLast(x), {1}) : ChannelsLast(x); }

// A primitive that gives the node's result channels-last, from an operand that AsImage gave.
Value EmitImage(const Node& node, Emitter& ms, std::string_view primitive, const Values& inputs,
                const Attributes& attributes) {
  Dims dims = ChannelsLast(node.output().type()).shape.dims();
  const bool is_row = dims.size() == 3;
  if (is_row) dims.insert(dims.begin() + 1, 1);
  const Value image = ms.Emit(primitive, inputs, attributes, {node.output().dtype(), dims});
  return ChannelsFirst(is_row ? Squeeze(image, {1}) : image);
}

Attributes WindowFields(const Node& node, std::string_view strides, std::string_view pads) {
  const Window window = WindowOf(node);
  const Ints before = Planar(window.before, 0);
  const Ints after = Planar(window.after, 0);
  return {{"format", kNhwc},
          {"kernel_size", Planar(KernelOf(node), 1)},
          {strides, Planar(window.strides, 1)},
          {"pad_mode", window.same ? kSamePadding : kExplicitPadding},
          {pads, Ints{before[0], after[0], before[1], after[1]}}};
}

Value WithBias(Value image, Value bias) {
  return bias ? image + Unsqueeze(bias, Iota(1, image.rank() - 1)) : image;
}

// Whether the result is soon rounded onto a grid, where its last bit can decide a whole step.
bool IsRoundedNext(Value x) {
  constexpr int kMostSteps = 10;
  for (int step = 0; step < kMostSteps && x.HasOneUse(); ++step) {
    const Node& user = *x.uses()[0].user;
    if (user.Is(op::kFloor) || user.Is(op::kRound)) return true;
    if (user.op().axes != AxisUse::kElementwise && !user.Is(op::kTranspose)) break;
    x = user.output();
  }
  return false;
}

// The runtime reads the weights and the bias once, so only constants will do.
Value EmitConv(const Node& node, Emitter& ms, std::string_view primitive, Value image,
               const Attributes& fields) {
  Values inputs = {image, AsImage(node.input(1))};
  const Value bias = BiasOf(node);
  // The kernels start a sum from the bias, and TensorFlow's add it last.
  const bool takes_bias = bias && bias.constant() != nullptr && !IsRoundedNext(node.output());
  if (takes_bias) inputs.push_back(bias);
  const Value result = EmitImage(node, ms, primitive, inputs,
                                 fields.With({"dilation", Planar(WindowOf(node).dilations, 1)}));
  return takes_bias ? result : WithBias(result, bias);
}

Attributes ConvFields(const Node& node, int64_t groups, int64_t inputs, int64_t outputs) {
  return WindowFields(node, "stride", "pad_list")
      .With({"group", groups})
      .With({"in_channel", inputs})
      .With({"out_channel", outputs});
}

// The kernels leave a result unwritten whose window lies wholly in the padding. The depthwise one
// reads out of bounds where the padding is wider than the image, and the grouped one works out SAME
// wrongly.
bool NeedsOwnPadding(const Node& node) {
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  const bool is_grouped = node.attrs().Int("groups") > 1;
  if (is_grouped && window.same && node.input(1).dim(1) != 1) return true;
  for (int i = 0; i < kernel.size(); ++i) {
    const int64_t padding =
        window.same ? kernel[i] / 2 : std::max(window.before[i], window.after[i]);
    const Dim size = node.input(0).dim(2 + i);
    const bool is_wider = padding > (size.is_static() ? size.size() : 1);
    if (padding > (kernel[i] - 1) * window.dilations[i] || (is_wider && is_grouped)) return true;
  }
  return false;
}

Values LowerConv(const Node& node, Emitter& ms) {
  const Tensor* weights = node.input(1).constant();
  if (!IsPlanar(node) || weights == nullptr || weights->size() == 0) return {};
  const int64_t outputs = weights->dims()[0];
  const int64_t depth = weights->dims()[1];
  int64_t groups = node.attrs().Int("groups");
  if (NeedsOwnPadding(node)) {
    const Window window = WindowOf(node);
    return {Conv(PadForWindow(node.input(0), KernelOf(node), window, 0), node.input(1),
                 BiasOf(node), {window.strides, window.dilations}, groups)};
  }
  Value image = AsImage(node.input(0));
  if (groups > 1 && depth == 1 && outputs > groups) {
    // With each channel repeated for its filters, one depthwise kernel does all groups.
    Ints channels = Iota(0, outputs);
    for (int64_t& channel : channels) channel /= outputs / groups;
    image = Gather(image, ms.Vector(channels), 3);
    groups = outputs;
  }
  return {
      EmitConv(node, ms, "Conv2DFusion", image, ConvFields(node, groups, depth * groups, outputs))};
}

Values LowerConvTranspose(const Node& node, Emitter& ms) {
  const Tensor* weights = node.input(1).constant();
  if (!IsPlanar(node) || weights == nullptr || weights->size() == 0) return {};
  const Ints dilations = WindowOf(node).dilations;
  if (node.attrs().Int("groups") != 1 || Product(dilations) != 1) return {};
  const Attributes fields =
      ConvFields(node, 1, weights->dims()[0], weights->dims()[1])
          .With({"output_paddings", Planar(node.attrs().IntList("output_padding"), 0)});
  return {EmitConv(node, ms, "Conv2dTransposeFusion", AsImage(node.input(0)), fields)};
}

Values LowerPool(const Node& node, Emitter& ms) {
  if (!IsPlanar(node) || Product(WindowOf(node).dilations) != 1) return {};
  return {EmitImage(node, ms, node.Is(op::kMaxPool) ? "MaxPoolFusion" : "AvgPoolFusion",
                    {AsImage(node.input(0))}, WindowFields(node, "strides", "pad"))};
}

template <Value (*kBuild)(const Node&)>
Values WithStaticKernel(const Node& node, Emitter& /*ms*/) {
  if (Contains(KernelOf(node), -1)) return {};
  return {kBuild(node)};
}

constexpr Lowering ImageOp(const OpDef& op, Values (*lower)(const Node&, Emitter&),
                           Values (*otherwise)(const Node&, Emitter&),
                           Nature nature = Nature::kComputes) {
  return {.op = &op,
          .lower = lower,
          .types = kF32,
          .nature = nature,
          .otherwise = otherwise,
          .before_layout = true};
}

constexpr Lowering kTable[] = {
    {.op = &op::kMatMul, .lower = LowerMatMul, .types = kF32, .otherwise = MatMulBySums},
    ImageOp(op::kConv, LowerConv, WithStaticKernel<ConvBySlices>),
    ImageOp(op::kConvTranspose, LowerConvTranspose, WithStaticKernel<ConvTransposeByConv>),
    ImageOp(op::kMaxPool, LowerPool, WithStaticKernel<MaxPoolBySlices>, Nature::kOrders),
    ImageOp(op::kAvgPool, LowerPool, WithStaticKernel<AvgPoolBySlices>),
};

}  // namespace

Lowerings LinearLowerings() { return kTable; }

}  // namespace thaw::mslite
