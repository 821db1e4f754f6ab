// Convolutions and their transposes.
#include <algorithm>
#include <optional>

#include "core/base/text.h"
#include "core/ir/ops/image.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/fused_activation.h"
#include "core/tf_parser/image_layout.h"
#include "core/tf_parser/padding.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// [kernel..., in, out] as the IR has it: [out, in, kernel...].
Value IrWeights(Value filter) {
  const int rank = filter.rank();
  Ints perm = Iota(-2, rank - 2);
  perm[0] = rank - 1;
  perm[1] = rank - 2;
  return Transpose(filter, perm);
}

// [height, width, in, multiplier] as the filter of a convolution with a group for each channel.
Value GroupedFilter(Value depthwise) {
  if (depthwise.shape().is_static()) {
    const Ints sizes = depthwise.shape().sizes();
    return Reshape(depthwise, Ints{sizes[0], sizes[1], 1, Product({sizes[2], sizes[3]})});
  }
  return Reshape(depthwise,
                 {ShapeOf(depthwise, 0, 2), 1, DimOf(depthwise, 2) * DimOf(depthwise, 3)});
}

// TensorFlow has no attribute for it: an image with more channels than the filter takes is grouped.
int64_t GroupCount(const OpContext& op, const Dim& channels, Value filter) {
  const Dim taken = filter.dim(-2);
  if (!channels.is_static() || !taken.is_static()) return 1;
  op.Require(taken.size() > 0 && channels.size() > 0 && channels.size() % taken.size() == 0,
             Cat("has ", channels, " channels for a filter that takes ", taken));
  return channels.size() / taken.size();
}

int64_t DepthwiseGroupCount(const Dim& channels, Value filter) {
  return channels.is_static() ? channels.size() : StaticSize(filter, 2, "the number of channels");
}

Value Convolve(const ImageLayout& layout, Value x, Value filter, int64_t groups) {
  return layout.FromIr(Conv(layout.ToIr(x), IrWeights(filter), Value(),
                            layout.WindowWith(layout.Spatial("strides")), groups));
}

template <int kSpatialRank>
Values PlainConv(OpContext& op) {
  const ImageLayout layout(op, kSpatialRank);
  const Value x = op.Input(0, layout.rank());
  const Value filter = op.Input(1, layout.rank());
  return {Convolve(layout, x, filter, GroupCount(op, x.dim(layout.channel_axis()), filter))};
}

// Two or three spatial axes, after any number of batch axes.
Values GeneralConv(OpContext& op) {
  const auto rank = static_cast<int>(op.IntList("strides").size());
  op.Require(rank == 4 || rank == 5, "needs two or three spatial axes");
  const int64_t batch_rank = op.Int("batch_dims", 1);
  op.Require(batch_rank >= 0 && batch_rank < 250, Cat("has ", batch_rank, " batch axes"));
  const ImageLayout layout(op, rank - 2);
  const Value input = op.Input(0, rank - 1 + static_cast<int>(batch_rank));
  const Value filter = op.Input(1, rank);
  Value x = input;
  if (batch_rank != 1) {
    Value images = op.Scalar(DType::kInt64, 1);
    for (int axis = 0; axis < batch_rank; ++axis) images = images * DimOf(input, axis);
    x = Reshape(input, {images, ShapeOf(input, batch_rank)});
  }
  const int64_t groups =
      std::max(op.Int("groups", 1), GroupCount(op, x.dim(layout.channel_axis()), filter));
  const Value y = Convolve(layout, x, filter, groups);
  return {batch_rank == 1 ? y : Reshape(y, {ShapeOf(input, 0, batch_rank), ShapeOf(y, 1)})};
}

Values DepthwiseConv(OpContext& op) {
  const ImageLayout layout(op, 2);
  const Value x = op.Input(0, 4);
  const Value filter = op.Input(1, 4);
  return {Convolve(layout, x, GroupedFilter(filter),
                   DepthwiseGroupCount(x.dim(layout.channel_axis()), filter))};
}

// Applies the steps in attribute "fused_ops", whose arguments follow the filter.
Value ApplyFusedOps(const OpContext& op, Value y) {
  const ImageLayout layout(op, 2);
  int next = 2;
  const auto per_channel = [&] { return layout.PerChannel(op.Input(next++, 1)); };
  for (const std::string_view step : op.Attr("fused_ops").StringList()) {
    if (step == "BiasAdd") {
      y = y + per_channel();
    } else if (step == "Add") {
      y = y + op.Input(next++);
    } else if (step == "FusedBatchNorm") {
      const Value gain = per_channel();
      const Value offset = per_channel();
      const Value mean = per_channel();
      const Value scale = gain / Sqrt(per_channel() + op.Float("epsilon", 1e-4));
      y = y * scale + (offset - mean * scale);
    } else {
      y = FusedActivation(op, step, y);
    }
  }
  return y;
}

// The kernel of the padded convolutions never empties its cache of rows, so it answers every image
// after the first with the last rows of the first.
Value OnlyImage(const OpContext& op) {
  const Value x = op.Input(0, 4);
  // A run with more images then fails.
  if (!x.dim(0).is_static()) return Reshape(x, {1, ShapeOf(x, 1)});
  op.Require(x.dim(0).size() <= 1,
             "takes several images, of which TensorFlow's kernel reads the first alone",
             "convert the graph from before optimize_for_inference, or give --inputs a batch of 1");
  return x;
}

// What optimize_for_inference makes of an optional ResizeBilinear, a MirrorPad and a Conv2D.
Values PaddedConv(OpContext& op) {
  Value x = OnlyImage(op);
  if (op.op() == "FusedResizeAndPadConv2D") {
    const bool aligns = op.Bool("resize_align_corners", false);
    x = Cast(Resize(Cast(x, DType::kFloat32), Reshape(Int64(op.Input(1, 1)), {2}), {1, 2}, "linear",
                    aligns ? PixelGrid::kAlignCorners : PixelGrid::kAsymmetric),
             x.dtype());
  }
  x = MirrorPadded(op, x, op.Input(op.input_count() - 2, 2));
  return {Convolve(ImageLayout(op, 2), x, op.Input(op.input_count() - 1, 4), 1)};
}

Values FusedConv(OpContext& op) {
  op.Require(IsFloat(op.Input(0).dtype()) && op.String("filter_format", "HWIO") == "HWIO",
             "is a quantised GPU convolution", "export the model in floating point");
  return {ApplyFusedOps(op, PlainConv<2>(op)[0])};
}

Values FusedDepthwiseConv(OpContext& op) { return {ApplyFusedOps(op, DepthwiseConv(op)[0])}; }

// How far the result of a transposed convolution reaches past (n - 1) * stride, where n is the size
// of its operand. Unknown when that depends on the run.
std::optional<int64_t> Reach(const Window& window, int axis, int64_t extent, const Dim& operand,
                             const Dim& result) {
  const int64_t stride = window.strides[axis];
  const int64_t least = window.same ? 1 : extent - window.before[axis] - window.after[axis];
  if (stride == 1) return least;
  if (result.is_static() && result.size() >= least) return least + (result.size() - least) % stride;
  if (result == operand * stride) return stride;
  return std::nullopt;
}

// `sizes` has the result's spatial sizes.
Value ConvolveTransposed(const ImageLayout& layout, Value input, Value filter, Value sizes,
                         int64_t groups) {
  const Value x = layout.ToIr(input);
  const Window forward = layout.WindowWith(layout.Spatial("strides"));
  Window window = forward;
  window.same = false;
  Ints output_padding(layout.spatial_rank());
  const Dims known = Contents(sizes).value_or(Dims(layout.spatial_rank()));
  Ints cropped_axes;
  Values starts;
  Values ends;
  for (int i = 0; i < layout.spatial_rank(); ++i) {
    const int64_t stride = forward.strides[i];
    const int64_t extent =
        Product({StaticSize(filter, i, "the kernel's size") - 1, forward.dilations[i]}) + 1;
    if (const std::optional<int64_t> reach = Reach(forward, i, extent, x.dim(i + 2), known[i])) {
      if (forward.same) window.before[i] = std::max<int64_t>(extent - *reach, 0) / 2;
      const int64_t excess = extent - window.before[i] - *reach;
      window.after[i] = std::max<int64_t>(excess, 0);
      output_padding[i] = std::max<int64_t>(-excess, 0);
      continue;
    }
    // Compute the most that can be asked for, and crop it.
    window.after[i] = 0;
    output_padding[i] = stride - 1;
    const Value size = At(sizes, i);
    const Value start =
        SweepAlong(size, DimOf(filter, i), stride, forward.dilations[i], forward.same).before;
    cropped_axes.push_back(i + 2);
    starts.push_back(start);
    ends.push_back(start + size);
  }
  Value y = ConvTranspose(x, IrWeights(filter), Value(), window, output_padding, groups);
  if (!cropped_axes.empty()) y = Slice(y, starts, ends, cropped_axes);
  return layout.FromIr(y);
}

// The shape that a gradient is asked to have.
struct RequestedShape {
  Value spatial;
  Dim channels;
};

RequestedShape ReadRequestedShape(const OpContext& op, const ImageLayout& layout) {
  // These two are given the forward input itself.
  const bool by_example = op.op() == "Conv2DBackpropInputV2" || op.op() == "Conv3DBackpropInput";
  const Value shape =
      by_example ? ShapeOf(op.Input(0, layout.rank())) : Cast(op.Input(0, 1), DType::kInt64);
  if (shape.dim(0) == layout.spatial_rank()) return {.spatial = shape, .channels = Dim()};
  const Value whole = Reshape(shape, {layout.rank()});
  const int first = layout.spatial_axis(0);
  return {.spatial = SliceAxis(whole, 0, first, first + layout.spatial_rank()),
          .channels = Contents(whole).value_or(Dims(layout.rank()))[layout.channel_axis()]};
}

template <int kSpatialRank>
Values ConvBackpropInput(OpContext& op) {
  const ImageLayout layout(op, kSpatialRank);
  const RequestedShape shape = ReadRequestedShape(op, layout);
  const Value filter = op.Input(1, layout.rank());
  return {ConvolveTransposed(layout, op.Input(2, layout.rank()), filter, shape.spatial,
                             GroupCount(op, shape.channels, filter))};
}

Values DepthwiseConvBackpropInput(OpContext& op) {
  const ImageLayout layout(op, 2);
  const RequestedShape shape = ReadRequestedShape(op, layout);
  const Value filter = op.Input(1, 4);
  return {ConvolveTransposed(layout, op.Input(2, 4), GroupedFilter(filter), shape.spatial,
                             DepthwiseGroupCount(shape.channels, filter))};
}

constexpr std::string_view kGroupLimit =
    "The kernel's size must be known. So must the number of channels if they are grouped; with an "
    "open one, the model accepts only as many as the filter takes.";
constexpr std::string_view kDepthwiseLimit =
    "The kernel's size and the number of channels must be known.";
constexpr std::string_view kFusedLimit =
    "Floats only. The steps are BiasAdd, FusedBatchNorm, Add, Relu, Relu6, Elu, LeakyRelu and hard "
    "swish.";

constexpr Translator kTranslators[] = {
    {.ops = "Conv2D", .translate = PlainConv<2>, .limits = kGroupLimit},
    {.ops = "Conv3D", .translate = PlainConv<3>, .limits = kGroupLimit},
    {.ops = "Conv", .translate = GeneralConv, .limits = kGroupLimit},
    {.ops = "DepthwiseConv2dNative", .translate = DepthwiseConv, .limits = kDepthwiseLimit},
    {.ops = "FusedPadConv2D FusedResizeAndPadConv2D",
     .translate = PaddedConv,
     .limits = "One image at a time, since TensorFlow's kernel reads only the first. A larger "
               "batch is refused or, if open, fails the run."},
    {.ops = "_FusedConv2D", .translate = FusedConv, .limits = kFusedLimit},
    {.ops = "_FusedDepthwiseConv2dNative", .translate = FusedDepthwiseConv, .limits = kFusedLimit},
    {.ops = "Conv2DBackpropInput Conv2DBackpropInputV2",
     .translate = ConvBackpropInput<2>,
     .limits = kGroupLimit},
    {.ops = "Conv3DBackpropInput Conv3DBackpropInputV2",
     .translate = ConvBackpropInput<3>,
     .limits = kGroupLimit},
    {.ops = "DepthwiseConv2dNativeBackpropInput",
     .translate = DepthwiseConvBackpropInput,
     .limits = kDepthwiseLimit},
};

}  // namespace

Translators ConvolutionTranslators() { return kTranslators; }

}  // namespace thaw::tf
