// Ops that draw new numbers at each run. They have TensorFlow's distributions, not its streams.
#include "core/ir/ops/random.h"

#include <cmath>

#include "core/ir/formulas.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

DType DrawnAs(DType dtype) { return SizeOf(dtype) == 2 ? DType::kFloat32 : dtype; }

Values Uniform(OpContext& op) {
  const DType dtype = op.ElementType("dtype");
  const Value drawn = RandomUniform(op.Input(0, 1), DrawnAs(dtype));
  if (drawn.dtype() == dtype) return {drawn};
  // Rounding to nearest could give 1.
  const double steps = std::ldexp(1.0, FormatOf(dtype).fraction_bits);
  return {Cast(Floor(drawn * steps) / steps, dtype)};
}

Values Normal(OpContext& op) {
  const DType dtype = op.ElementType("dtype");
  return {Cast(RandomNormal(op.Input(0, 1), DrawnAs(dtype)), dtype)};
}

Values TruncatedNormal(OpContext& op) {
  constexpr double kWithinTwoDeviations = 0.9544997361036416;
  const DType dtype = op.ElementType("dtype");
  const Value p = (RandomUniform(op.Input(0, 1), DrawnAs(dtype)) - 0.5) * kWithinTwoDeviations;
  return {Cast(Clip(NormalQuantile(p, 0.5 - Abs(p)), -2, 2), dtype)};
}

Values UniformInt(OpContext& op) {
  constexpr int64_t kWords = int64_t{1} << 32;
  const auto word = [&] {
    return Cast(RandomUniform(op.Input(0, 1), DType::kFloat64) * kWords, DType::kUInt64);
  };
  const Value low = Cast(op.Input(1, 0), DType::kInt64);
  const Value range = Cast(Cast(op.Input(2, 0), DType::kInt64) - low, DType::kUInt64);
  const Value upper = word() * kWords;
  return {Cast(low + Cast(Mod(upper + word(), range), DType::kInt64), op.Input(1).dtype())};
}

// The largest of the logits with Gumbel noise. One that is not finite is never drawn.
Values Multinomial(OpContext& op) {
  const Value logits = Unsqueeze(Cast(op.Input(0, 2), DType::kFloat64), {1});
  const Value shape = op.Vector({DimOf(logits, 0), op.Input(1, 0), DimOf(logits, 2)});
  const Value possible = Select(Less(logits, kInfinity), logits, -kInfinity);
  const Value scores = possible - Log(-Log(RandomUniform(shape, DType::kFloat64)));
  return {Cast(ArgMax(scores, 2), op.ElementType("output_dtype", DType::kInt64))};
}

Values Shuffle(OpContext& op) {
  const Value x = op.Input(0);
  if (x.rank() == 0) return {x};
  const Value count = ShapeOf(x, 0, 1);
  return {Gather(x, TopK(RandomUniform(count, DType::kFloat64), count, 0)[1])};
}

constexpr std::string_view kLimits =
    "The distribution is TensorFlow's, but not the numbers. The runtime's seed takes the place of "
    "`seed` and `seed2`.";

constexpr Translator kTranslators[] = {
    {.ops = "RandomUniform", .translate = Uniform, .limits = kLimits},
    {.ops = "RandomUniformInt", .translate = UniformInt, .limits = kLimits},
    {.ops = "RandomStandardNormal", .translate = Normal, .limits = kLimits},
    {.ops = "TruncatedNormal", .translate = TruncatedNormal, .limits = kLimits},
    {.ops = "Multinomial", .translate = Multinomial, .limits = kLimits},
    {.ops = "RandomShuffle", .translate = Shuffle, .limits = kLimits},
};

}  // namespace

Translators RandomTranslators() { return kTranslators; }

}  // namespace thaw::tf
