// Between floats and codes, and from one range of codes to another.
#include <algorithm>
#include <cfloat>

#include "core/base/text.h"
#include "core/ir/ops/image.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/quantized_range.h"

namespace thaw::tf {
namespace {

enum class Mode : uint8_t { kMinCombined, kMinFirst, kScaled };

Mode ModeOf(const OpContext& op) {
  const std::string_view mode = op.String("mode", "MIN_COMBINED");
  if (mode == "MIN_FIRST") return Mode::kMinFirst;
  if (mode == "SCALED") return Mode::kScaled;
  op.Require(mode == "MIN_COMBINED", Cat("has the unknown mode '", mode, "'"));
  return Mode::kMinCombined;
}

double LowestScaledCode(const OpContext& op, const Codes& codes) {
  return codes.lowest + (op.Bool("narrow_range", false) ? 1 : 0);
}

// Whether x is normalised by statistics of its own: the root of a sum lies a few steps before it.
bool IsNormalized(Value x) {
  constexpr size_t kReach = 256;
  std::vector<std::pair<Value, bool>> reached = {{x, false}};
  for (size_t i = 0; i < std::min(reached.size(), kReach); ++i) {
    const auto [value, is_under_root] = reached[i];
    const Node& node = value.node();
    if (is_under_root && (node.Is(op::kReduceSum) || node.Is(op::kReduceMean))) return true;
    if (node.op().axes != AxisUse::kElementwise || node.Is(op::kCast)) continue;
    for (const Value input : node.inputs()) {
      const std::pair next(input, is_under_root || node.Is(op::kSqrt));
      if (input.constant() == nullptr &&
          std::find(reached.begin(), reached.end(), next) == reached.end())
        reached.push_back(next);
    }
  }
  return false;
}

Values QuantizeV2(OpContext& op) {
  const Value x = op.Input(0);
  op.Require(
      op.Input(1).constant() != nullptr || !IsNormalized(x),
      "its range is measured after a normalisation, so the last bit of a sum moves every code; "
      "TensorFlow's own kernels give very different answers for such a graph",
      "convert the float model that this one was quantised from");
  const DType dtype = op.ElementType("T");
  const Codes codes = Codes::Of(dtype);
  const FloatRange asked = RangeAlongAxis(op, 1);
  // The range is widened to hold 0, and not to be tiny.
  const Value size = Max(Max(Abs(asked.min), Abs(asked.max)), 1);
  FloatRange range = {.min = Min(asked.min, 0)};
  range.max = Max(Max(asked.max, range.min + size * op.Float("ensure_minimum_range", 0.01)), 0);

  Value result;
  const Mode mode = ModeOf(op);
  if (mode == Mode::kMinFirst) {
    result = MinFirstCodes(x, range, dtype);
  } else if (mode == Mode::kMinCombined) {
    const Value scale =
        Cast(codes.steps() / Cast(range.max - range.min, DType::kFloat64), x.dtype());
    const Value level = (Clamp(x, range.min, range.max) - range.min) * scale;
    result = Cast(IsSigned(dtype) ? RoundAway(level + codes.lowest) : level + 0.5, dtype);
  } else {
    const FloatRange ends = {ScalarLike(x, LowestScaledCode(op, codes)),
                             ScalarLike(x, codes.highest)};
    const FloatRange sides = StepsPerUnit(range, ends);
    const Value scale = Min(sides.min, sides.max);
    range = {ends.min / scale, ends.max / scale};
    // A lowest code of 1 over the largest scale is subnormal, which TensorFlow flushes to 0.
    if (LowestScaledCode(op, codes) > 0) range.min = Select(Less(range.min, FLT_MIN), 0, range.min);
    const Value level = Clamp(x, range.min, range.max) * scale;
    const bool to_even = op.String("round_mode", "HALF_AWAY_FROM_ZERO") == "HALF_TO_EVEN";
    result = Cast(to_even ? Round(level) : RoundAway(level), dtype);
  }
  // A single range comes back as scalars, even along an axis.
  const Ints shape = range.min.shape().elements() == 1 ? Ints() : Ints{-1};
  return {result, Reshape(range.min, shape), Reshape(range.max, shape)};
}

Value Floats(const OpContext& op) {
  const Value x = op.Input(0);
  const Codes codes = Codes::Of(x.dtype());
  const FloatRange range = RangeAlongAxis(op, 1);
  const Mode mode = ModeOf(op);
  if (mode == Mode::kMinFirst) return MinFirstFloats(x, range);
  Value level = Cast(x, DType::kFloat32);
  if (mode == Mode::kMinCombined) {
    if (codes.lowest != 0) level = level - codes.lowest;
    return level * ((range.max - range.min) / codes.steps()) + range.min;
  }
  const Value step = range.max / codes.highest;
  return level * (codes.lowest == 0 ? step : Max(range.min / LowestScaledCode(op, codes), step));
}

Values Dequantize(OpContext& op) {
  return {Cast(Floats(op), op.ElementType("dtype", DType::kFloat32))};
}

// The part of its range that input 0 uses, reaching down to 0 at least.
FloatRange UsedRange(const OpContext& op) {
  const FloatRange range = ScalarRange(op, 1);
  return {Min(MinFirstFloat(ReduceAll(op::kReduceMin, op.Input(0)), range), 0),
          MinFirstFloat(ReduceAll(op::kReduceMax, op.Input(0)), range)};
}

// From 32 bits to 8, in fixed point with 16 bits of fraction.
Values RequantizeTo(const OpContext& op, const FloatRange& to) {
  constexpr double kOne = 1 << 16;
  op.Require(op.Input(0).dtype() == DType::kInt32 && op.ElementType("out_type") == DType::kUInt8,
             "needs qint32 in and quint8 out");
  const FloatRange from = ScalarRange(op, 1);
  const Value width = Float64(to.max - to.min);
  const auto over_width = [&](Value x) { return Select(Equal(width, 0), 0, x / width); };

  const Value scale = Cast(over_width(Float64(from.max - from.min) * (255 * kOne)), DType::kInt64);
  const Value inverse = Cast(over_width(ScalarLike(width, 255)), DType::kFloat32);
  const Value from_offset = Cast((from.min + from.max) / 2 * inverse * kOne, DType::kInt64);
  const Value to_offset =
      Cast(RoundAway(over_width(Float64(to.min) * (255 * kOne))), DType::kInt64);
  // The product wraps in 64 bits. Its upper half is found as unsigned, and cast to keep the sign.
  const Value product = Cast(Cast(op.Input(0), DType::kInt64) * scale, DType::kUInt64);
  const Value upper = Cast(Binary(op::kShiftRight, product, 32), DType::kInt32);
  const Value fixed = Float64(upper) + Float64(from_offset - to_offset + kOne / 2);
  return {Cast(Clip(fixed / kOne, 0, 255), DType::kUInt8), to.min, to.max};
}

Values RequantizationRange(OpContext& op) {
  const FloatRange used = UsedRange(op);
  return {used.min, used.max};
}

Values Requantize(OpContext& op) { return RequantizeTo(op, ScalarRange(op, 3)); }

Values QuantizeDownAndShrinkRange(OpContext& op) { return RequantizeTo(op, UsedRange(op)); }

constexpr std::string_view kWithRange = "output output_min output_max";

constexpr Translator kTranslators[] = {
    {.ops = "QuantizeV2",
     .translate = QuantizeV2,
     .outputs = kWithRange,
     .limits = "Not with a range that is measured at run time from the result of a normalisation."},
    {.ops = "Dequantize", .translate = Dequantize},
    {.ops = "RequantizationRange",
     .translate = RequantizationRange,
     .outputs = "output_min output_max"},
    {.ops = "Requantize", .translate = Requantize, .outputs = kWithRange},
    {.ops = "QuantizeDownAndShrinkRange",
     .translate = QuantizeDownAndShrinkRange,
     .outputs = kWithRange},
};

}  // namespace

Translators QuantizationTranslators() { return kTranslators; }

}  // namespace thaw::tf
