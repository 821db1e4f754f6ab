#include "core/passes/shrink.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "core/base/text.h"
#include "core/ir/compact.h"
#include "core/ir/magnitudes.h"
#include "core/ir/ops/elementwise.h"
#include "core/ir/ops/quantization.h"
#include "core/ir/ops/recurrent.h"
#include "core/passes/float16.h"
#include "core/passes/layer_weights.h"

namespace thaw {
namespace {

// One for each channel, in a shape that broadcasts to the weight.
Tensor Int8Scales(const LayerWeight& weight, std::vector<float> magnitudes) {
  for (float& value : magnitudes) {
    value = value == 0 ? 1 : std::max(value / INT8_MAX, FLT_MIN);
    if (std::isinf(value * INT8_MAX)) value = std::nextafter(value, 0.0F);
  }
  Ints dims(weight.value.rank() - weight.axis, 1);
  dims[0] = std::ssize(magnitudes);
  return Tensor::View(DType::kFloat32, std::move(dims),
                      Buffer(std::string(reinterpret_cast<const char*>(magnitudes.data()),
                                         magnitudes.size() * sizeof(float))));
}

// Whether outliers set the scales, and leave most values only a few levels. That costs a layer many
// times the usual error, which is not worth what a modest weight saves.
bool IsTooUneven(const Tensor& weights, const Tensor& scales) {
  constexpr int64_t kMaxSparedElements = 64 << 10;
  constexpr float kFewLevels = 8;
  if (weights.size() > kMaxSparedElements) return false;
  std::vector<float> levels(weights.size());
  weights.Combined(Tensor::Arithmetic::kDiv, scales)
      .Read(0, weights.size(), reinterpret_cast<char*>(levels.data()));
  int64_t coarse = 0;
  int64_t fine = 0;
  for (const float level : levels) {
    // Zeros are exact.
    coarse += static_cast<int>(level != 0) & static_cast<int>(std::abs(level) < kFewLevels);
    fine += std::abs(level) >= kFewLevels;
  }
  return coarse > fine;
}

// Nodes that give the values of `compact` from its codes, and are not folded.
Value Decoded(Module& module, const Tensor& compact, const std::optional<Tensor>& scales) {
  const Value codes = Constant(module, *CompactCodes(compact));
  if (!scales) return module.NewNode(op::kCast, {codes}, {{"to", DType::kFloat32}}).output();
  const Value zeros = Constant(module, Tensor::Zeros(DType::kInt8, scales->dims()));
  return module.NewNode(op::kDequantize, {codes, Constant(module, *scales), zeros}).output();
}

void Report(const LayerWeight& weight, Severity severity, const std::string& fault) {
  Module& module = weight.value.module();
  module.diagnostics.push_back(module.About(
      weight.value.node(),
      {.severity = severity,
       .code = Code::kOutOfRange,
       .message = Cat("the weight ", weight.value.type(), " ", fault),
       .remedy = severity == Severity::kError
                     ? "convert without --precision; or, if the size comes from a scale after the "
                       "layer, with --disable-pass weights"
                     : "the result is right, but larger than it could be; check the weight"}));
}

// Fits the weight to MindSpore Lite, the runtime that decodes as it loads.
void AdaptToLoader(LayerWeight& weight) {
  // It takes 28 bytes to describe a channel.
  constexpr int64_t kMinChannelElements = 16;
  // Its kernel for the classic GRU takes one scale for each direction.
  const auto is_classic_gru = [](const Use& use) {
    return use.user->Is(op::kGru) && !RecurrentLayerOf(*use.user).linear_before_reset &&
           use.user->output(1).dim(0) == 1 && use.user->output(1).dim(1) == 1;
  };
  if (std::ranges::any_of(weight.value.uses(), is_classic_gru)) weight.axis = 0;
  const Tensor& tensor = *weight.value.constant();
  weight.is_large &= tensor.size() / tensor.dims()[weight.axis] >= kMinChannelElements;
}

// Gives what takes the weight's place, if layers may compute with that in float16.
std::optional<NarrowWeight> ShrinkWeight(const LayerWeight& weight, std::vector<float> magnitudes,
                                         const ShrinkOptions& options) {
  if (!std::ranges::all_of(magnitudes, [](float value) { return std::isfinite(value); })) {
    Report(weight, Severity::kWarning, "holds NaN or infinity, and stays float32");
    return {};
  }
  const float largest = std::ranges::max(magnitudes);
  const Tensor& tensor = *weight.value.constant();
  std::optional<Tensor> scales;
  if (options.int8 && weight.is_large) scales = Int8Scales(weight, std::move(magnitudes));
  if (scales && IsTooUneven(tensor, *scales)) scales.reset();
  const bool is_int8 = scales.has_value();
  if (!is_int8 && !options.float16) return {};
  if (!is_int8 && largest >= kFloat16Overflow) {
    Report(weight, Severity::kError, Cat("reaches ", largest, ", and float16 ends at 65504"));
    return {};
  }
  if (!is_int8 && !FitsFloat16(largest)) {
    Report(weight, Severity::kWarning,
           Cat("is at most ", largest, ", too small for float16, and stays float32"));
    return {};
  }

  Module& module = weight.value.module();
  const BuildScope scope(weight.value.node());
  const Tensor compact = scales ? CompactedToInt8(tensor, *scales) : CompactedToFloat16(tensor);
  const Value shrunk =
      options.only_storage ? Constant(module, compact) : Decoded(module, compact, scales);
  weight.value.ReplaceUsesWith(shrunk);
  // Casting a whole table would cost more than the lookup.
  if (!FitsFloat16(largest) || (is_int8 && weight.is_table)) return {};
  return NarrowWeight{shrunk, largest};
}

}  // namespace

void Shrink(Module& module, const ShrinkOptions& options) {
  if (!options.float16 && !options.int8) return;
  module.main().Sweep();
  std::vector<LayerWeight> weights = FindLayerWeights(module);
  if (options.only_storage) std::ranges::for_each(weights, AdaptToLoader);
  if (!options.float16) {
    std::erase_if(weights, [](const LayerWeight& weight) { return !weight.is_large; });
  }
  std::vector<Channels> channels;
  for (const LayerWeight& weight : weights) {
    channels.push_back({*weight.value.constant(), weight.axis});
  }
  std::vector<std::vector<float>> magnitudes = LargestMagnitudes(channels, options.threads);

  std::vector<NarrowWeight> narrow_weights;
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto shrunk = ShrinkWeight(weights[i], std::move(magnitudes[i]), options);
    if (shrunk) narrow_weights.push_back(*shrunk);
  }
  if (options.float16 && !options.only_storage) ComputeInFloat16(module, narrow_weights);
  module.main().Sweep();
}

}  // namespace thaw
