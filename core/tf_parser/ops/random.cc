// Ops that draw new numbers at each run. They have TensorFlow's distributions, not its streams.
#include "core/ir/ops/random.h"

#include <array>
#include <cmath>
#include <random>

#include "core/ir/formulas.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// The node's draw number `draw`. Seeded, it repeats in each new session, as in TensorFlow.
Value Drawn(const OpContext& op, const OpDef& distribution, Value shape, DType dtype,
            int draw = 0) {
  Attributes attributes = {{"dtype", dtype}};
  if (op.Int("seed", 0) != 0 || op.Int("seed2", 0) != 0) {
    // Simple generators give related numbers for neighbouring seeds, so these are mixed.
    std::seed_seq mixer = {op.Int("seed", 0), op.Int("seed", 0) >> 32, op.Int("seed2", 0),
                           op.Int("seed2", 0) >> 32, int64_t{draw}};
    std::array<uint32_t, 1> mixed{};
    mixer.generate(mixed.begin(), mixed.end());
    attributes = attributes.With({"seed", int64_t{mixed[0] >> 8}});
  }
  return Make(distribution, {Cast(shape, DType::kInt64)}, attributes);
}

DType DrawnAs(DType dtype) { return SizeOf(dtype) == 2 ? DType::kFloat32 : dtype; }

Values Uniform(OpContext& op) {
  const DType dtype = op.ElementType("dtype");
  const Value drawn = Drawn(op, op::kRandomUniform, op.Input(0, 1), DrawnAs(dtype));
  if (drawn.dtype() == dtype) return {drawn};
  // Rounding to nearest could give 1.
  const double steps = std::ldexp(1.0, FormatOf(dtype).fraction_bits);
  return {Cast(Floor(drawn * steps) / steps, dtype)};
}

Values Normal(OpContext& op) {
  const DType dtype = op.ElementType("dtype");
  return {Cast(Drawn(op, op::kRandomNormal, op.Input(0, 1), DrawnAs(dtype)), dtype)};
}

Values TruncatedNormal(OpContext& op) {
  constexpr double kWithinTwoDeviations = 0.9544997361036416;
  const DType dtype = op.ElementType("dtype");
  const Value p =
      (Drawn(op, op::kRandomUniform, op.Input(0, 1), DrawnAs(dtype)) - 0.5) * kWithinTwoDeviations;
  return {Cast(Clip(NormalQuantile(p, 0.5 - Abs(p)), -2, 2), dtype)};
}

Values UniformInt(OpContext& op) {
  constexpr int64_t kWords = int64_t{1} << 32;
  const auto word = [&](int draw) {
    return Cast(Drawn(op, op::kRandomUniform, op.Input(0, 1), DType::kFloat64, draw) * kWords,
                DType::kUInt64);
  };
  const Value low = Cast(op.Input(1, 0), DType::kInt64);
  const Value range = Cast(Cast(op.Input(2, 0), DType::kInt64) - low, DType::kUInt64);
  const Value upper = word(0) * kWords;
  return {Cast(low + Cast(Mod(upper + word(1), range), DType::kInt64), op.Input(1).dtype())};
}

// The largest of the logits with Gumbel noise. One that is not finite is never drawn.
Values Multinomial(OpContext& op) {
  const Value logits = Unsqueeze(Cast(op.Input(0, 2), DType::kFloat64), {1});
  const Value shape = op.Vector({DimOf(logits, 0), op.Input(1, 0), DimOf(logits, 2)});
  const Value possible = Select(Less(logits, kInfinity), logits, -kInfinity);
  const Value scores = possible - Log(-Log(Drawn(op, op::kRandomUniform, shape, DType::kFloat64)));
  return {Cast(ArgMax(scores, 2), op.ElementType("output_dtype", DType::kInt64))};
}

Values Shuffle(OpContext& op) {
  const Value x = op.Input(0);
  if (x.rank() == 0) return {x};
  const Value count = ShapeOf(x, 0, 1);
  return {Gather(x, TopK(Drawn(op, op::kRandomUniform, count, DType::kFloat64), count, 0)[1])};
}

constexpr std::string_view kLimits =
    "The distribution is TensorFlow's, but not the numbers. A seeded op gives the same sequence "
    "in each new session.";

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
