// Pools, and the other ops that slide a window over an image.
#include <cmath>
#include <optional>

#include "core/base/text.h"
#include "core/ir/ops/image.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/image_layout.h"

namespace thaw::tf {
namespace {

// TensorFlow pools over channels only in groups that tile them, and then over nothing else.
Value MaxOverChannels(const OpContext& op, const ImageLayout& layout, Value x, const Ints& kernel,
                      const Ints& strides) {
  const int axis = layout.channel_axis();
  const int64_t group = kernel[axis];
  op.Require(group > 0 && Product(kernel) == group && std::ssize(strides) == layout.rank() &&
                 strides[axis] == group,
             "pools over channels, and needs a stride equal to that window and no spatial one");
  const Value grouped =
      Reshape(x, {ShapeOf(x, 0, axis), DimOf(x, axis) / group, group, ShapeOf(x, axis + 1)});
  return ReduceMax(grouped, {axis + 1});
}

Value MaxPoolWith(const OpContext& op, const ImageLayout& layout, const Ints& kernel,
                  const Ints& strides) {
  const Value x = op.Input(0, layout.rank());
  if (std::ssize(kernel) == layout.rank() && kernel[layout.channel_axis()] != 1) {
    return MaxOverChannels(op, layout, x, kernel, strides);
  }
  return layout.FromIr(MaxPool(layout.ToIr(x), layout.Spatial(kernel, "ksize"),
                               layout.WindowWith(layout.Spatial(strides, "strides"))));
}

template <int kSpatialRank>
Values PlainMaxPool(OpContext& op) {
  return {
      MaxPoolWith(op, ImageLayout(op, kSpatialRank), op.IntList("ksize"), op.IntList("strides"))};
}

// Puts the sweep's [count, kernel] in the place of `axis`. The edge stands in for padding, which
// changes no maximum.
Value GatherTaps(Value x, int axis, const Sweep& sweep) {
  return Gather(x, ClampIndices(sweep.taps, DimOf(x, axis)), axis);
}

Values MaxPoolV2(OpContext& op) {
  const ImageLayout layout(op, 2);
  const Value kernel = Cast(op.Input(1, 1), DType::kInt64);
  const Value strides = Cast(op.Input(2, 1), DType::kInt64);
  const std::optional<Ints> known_kernel = ConstantInts(kernel);
  const std::optional<Ints> known_strides = ConstantInts(strides);
  if (known_kernel && known_strides)
    return {MaxPoolWith(op, layout, *known_kernel, *known_strides)};
  Value x = op.Input(0, 4);
  for (int axis = 1; axis < 4; ++axis) {
    const Sweep sweep =
        SweepAlong(DimOf(x, axis), At(kernel, axis), At(strides, axis), 1, HasSamePadding(op));
    x = ReduceMax(GatherTaps(x, axis, sweep), {axis + 1});
  }
  return {x};
}

template <int kSpatialRank>
Values PlainAvgPool(OpContext& op) {
  const ImageLayout layout(op, kSpatialRank);
  return {layout.FromIr(AvgPool(layout.ToIr(op.Input(0, layout.rank())), layout.Spatial("ksize"),
                                layout.WindowWith(layout.Spatial("strides"))))};
}

// The index of a maximum counts through one image, or the whole batch, in row-major order.
Values MaxPoolWithArgmax(OpContext& op) {
  const Value maxima = PlainMaxPool<2>(op)[0];
  if (!op.IsUsed(1)) return {maxima};
  const ImageLayout layout(op, 2);
  const Ints kernel = layout.Spatial("ksize");
  const Ints strides = layout.Spatial("strides");
  const Value x = op.Input(0, 4);
  const Value height = DimOf(x, 1);
  const Value width = DimOf(x, 2);
  const Value channels = DimOf(x, 3);
  const Sweep rows = SweepAlong(height, kernel[0], strides[0], 1, HasSamePadding(op));
  const Sweep columns = SweepAlong(width, kernel[1], strides[1], 1, HasSamePadding(op));
  const Value windows =
      Transpose(GatherTaps(GatherTaps(x, 2, columns), 1, rows), {0, 1, 3, 2, 4, 5});
  const Value tap =
      ArgMax(Reshape(windows, {ShapeOf(windows, 0, 3), kernel[0] * kernel[1], channels}), 3);
  Value row = ClampIndices(Unsqueeze(At(rows.taps, 0, 1), {1, 2}) + tap / kernel[1], height);
  const Value column =
      ClampIndices(Unsqueeze(At(columns.taps, 0, 1), {1}) + Mod(tap, kernel[1]), width);
  if (op.Bool("include_batch_in_index", false)) {
    row = row + Unsqueeze(Range(0, DimOf(x, 0)) * height, {1, 2, 3});
  }
  const Value index = (row * width + column) * channels + Range(0, channels);
  return {maxima, Cast(index, op.ElementType("Targmax", DType::kInt64))};
}

// The maximum of image + filter under the window. Padding and NaN take no part.
Values Dilation2D(OpContext& op) {
  const ImageLayout layout(op, 2);
  const Ints strides = layout.Spatial("strides");
  const Ints rates = layout.Spatial("rates");
  const Value x = op.Input(0, 4);
  const Value filter = op.Input(1, 3);
  Value windows = x;
  Values inside(2);
  for (int i = 1; i >= 0; --i) {
    const Value size = DimOf(x, i + 1);
    const Sweep sweep =
        SweepAlong(size, DimOf(filter, i), strides[i], rates[i], HasSamePadding(op));
    windows = GatherTaps(windows, i + 1, sweep);
    inside[i] = Equal(sweep.taps, ClampIndices(sweep.taps, size));
  }
  // [batch, rows, filter height, columns, filter width, channels]
  const Value sums = windows + Unsqueeze(filter, {1});
  const Value lowest = ScalarLike(x, -Highest(x.dtype()));
  const Value counts =
      And(And(Unsqueeze(inside[0], {2, 3, 4}), Unsqueeze(inside[1], {2})), Less(lowest, sums));
  return {ReduceMax(Select(counts, sums, lowest), {2, 4})};
}

// Puts [count, kernel] in the place of `axis`, with zeros for padding.
Value Unfold(Value x, int axis, int64_t kernel, int64_t stride, int64_t rate, bool same) {
  const Sweep sweep = SweepAlong(DimOf(x, axis), kernel, stride, rate, same);
  if (UniformValue(sweep.after) != 0) x = Pad(x, {sweep.before}, {sweep.after}, {axis});
  if (kernel != stride || rate != 1) return Gather(x, sweep.taps + sweep.before, axis);
  // The windows tile the axis.
  return Reshape(SliceAxis(x, axis, 0, sweep.count * kernel),
                 {ShapeOf(x, 0, axis), sweep.count, kernel, ShapeOf(x, axis + 1)});
}

// Where windows with gaps between them stop short of the end, ExtractVolumePatches alone skips half
// of what is left over at the start.
Value Centred(Value x, int axis, int64_t kernel, int64_t stride) {
  if (stride < kernel + 2) return x;
  const Value left_over = Mod(DimOf(x, axis) - 1, stride) + (1 - kernel);
  return SliceAxis(x, axis, Max(left_over, 0) / 2, kToEnd);
}

template <int kSpatialRank>
Values ExtractPatches(OpContext& op) {
  const ImageLayout layout(op, kSpatialRank);
  const Ints kernel = layout.Spatial("ksizes");
  const Ints strides = layout.Spatial("strides");
  const Ints rates = layout.Spatial("rates");
  Value x = op.Input(0, layout.rank());
  const Value depth = DimOf(x, -1) * Product(kernel);
  Ints perm = Iota(0, 2 * kSpatialRank + 2);
  for (int i = kSpatialRank - 1; i >= 0; --i) {
    if (kSpatialRank == 3 && HasSamePadding(op)) x = Centred(x, i + 1, kernel[i], strides[i]);
    x = Unfold(x, i + 1, kernel[i], strides[i], rates[i], HasSamePadding(op));
    perm[1 + i] = 1 + 2 * i;
    perm[1 + kSpatialRank + i] = 2 + 2 * i;
  }
  x = Transpose(x, perm);
  return {Reshape(x, {ShapeOf(x, 0, kSpatialRank + 1), depth})};
}

constexpr std::string_view kVolumeLimit =
    "With SAME padding and a stride at least 2 above the window, TensorFlow's kernels differ; "
    "the result is that of oneDNN and XLA.";

constexpr Translator kTranslators[] = {
    {.ops = "MaxPool", .translate = PlainMaxPool<2>},
    {.ops = "MaxPool3D", .translate = PlainMaxPool<3>, .limits = kVolumeLimit},
    {.ops = "MaxPoolV2", .translate = MaxPoolV2},
    {.ops = "MaxPoolWithArgmax", .translate = MaxPoolWithArgmax, .outputs = "output argmax"},
    {.ops = "AvgPool", .translate = PlainAvgPool<2>},
    {.ops = "AvgPool3D", .translate = PlainAvgPool<3>, .limits = kVolumeLimit},
    {.ops = "Dilation2D", .translate = Dilation2D},
    {.ops = "ExtractImagePatches", .translate = ExtractPatches<2>},
    {.ops = "ExtractVolumePatches", .translate = ExtractPatches<3>},
};

}  // namespace

Translators PoolingTranslators() { return kTranslators; }

}  // namespace thaw::tf
