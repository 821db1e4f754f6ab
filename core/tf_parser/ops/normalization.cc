// Batch and local response normalisation.
#include "core/ir/ops/image.h"
#include "core/tf_parser/image_layout.h"

namespace thaw::tf {
namespace {

// One product and one sum with per-channel operands, which passes fold into a convolution.
Value ScaleAndShift(const ImageLayout& layout, Value x, Value scale, Value mean, Value offset) {
  return x * layout.PerChannel(scale) + layout.PerChannel(offset - mean * scale);
}

Values FusedBatchNorm(OpContext& op) {
  const bool is_volume = op.String("data_format", "NHWC").size() == 5 ||
                         (op.Input(0).has_rank() && op.Input(0).rank() == 5);
  const ImageLayout layout(op, is_volume ? 3 : 2);
  const Value input = op.Input(0, layout.rank());
  const Value gain = op.Input(1, 1);
  const Value offset = op.Input(2, 1);
  // Half-precision images have float32 statistics, and are normalised in that.
  const Value x = Cast(input, gain.dtype());
  const double epsilon = op.Float("epsilon", 1e-4);
  if (!op.Bool("is_training", true)) {
    const Value mean = op.Input(3, 1);
    const Value variance = op.Input(4, 1);
    const Value y = ScaleAndShift(layout, x, gain / Sqrt(variance + epsilon), mean, offset);
    return {Cast(y, input.dtype()), mean, variance, mean, variance};
  }

  Ints axes = {0};
  Value count = DimOf(x, 0);
  for (int i = 0; i < layout.spatial_rank(); ++i) {
    axes.push_back(layout.spatial_axis(i));
    count = count * DimOf(x, axes.back());
  }
  // In the spelling that the passes recognise as a normalisation layer.
  const Value centre = ReduceMean(x, axes, /*keep_dims=*/true);
  const Value centred = x - centre;
  const Value spread = ReduceMean(centred * centred, axes, /*keep_dims=*/true);
  const Value y =
      centred / Sqrt(spread + epsilon) * layout.PerChannel(gain) + layout.PerChannel(offset);
  const Value mean = Squeeze(centre, axes);
  const Value variance = Squeeze(spread, axes);
  const Value samples = Cast(count, x.dtype());
  Value running_mean = mean;
  Value running_variance = variance * (samples / Max(samples - 1, 1));
  if (const double factor = op.Float("exponential_avg_factor", 1); factor != 1) {
    running_mean = op.Input(3, 1) * (1 - factor) + running_mean * factor;
    running_variance = op.Input(4, 1) * (1 - factor) + running_variance * factor;
  }
  return {Cast(y, input.dtype()), running_mean, running_variance, mean, variance};
}

Values BatchNormWithGlobalNormalization(OpContext& op) {
  const Value gain = op.Input(4, 1);
  const Value deviation = Sqrt(op.Input(2, 1) + op.Float("variance_epsilon"));
  const Value scale =
      op.Bool("scale_after_normalization", false) ? gain / deviation : 1 / deviation;
  return {ScaleAndShift(ImageLayout(op, 2), op.Input(0, 4), scale, op.Input(1, 1), op.Input(3, 1))};
}

Values LocalResponseNorm(OpContext& op) {
  const ImageLayout layout(op, 2);
  return {layout.FromIr(Lrn(layout.ToIr(op.Input(0, 4)), op.Int("depth_radius", 5),
                            op.Float("bias", 1), op.Float("alpha", 1), op.Float("beta", 0.5)))};
}

constexpr Translator kTranslators[] = {
    {.ops = "FusedBatchNorm FusedBatchNormV2",
     .translate = FusedBatchNorm,
     .outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2"},
    {.ops = "FusedBatchNormV3",
     .translate = FusedBatchNorm,
     .outputs = "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3",
     .limits = "The output reserve_space_3, which only the gradient reads, is refused."},
    {.ops = "BatchNormWithGlobalNormalization", .translate = BatchNormWithGlobalNormalization},
    {.ops = "LRN", .translate = LocalResponseNorm},
};

}  // namespace

Translators NormalizationTranslators() { return kTranslators; }

}  // namespace thaw::tf
