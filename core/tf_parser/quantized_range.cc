#include "core/tf_parser/quantized_range.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/ir/formulas.h"
#include "core/ir/ops/image.h"
#include "core/tf_parser/elements.h"

namespace thaw::tf {
namespace {

// The range, stretched by one step.
Value Span(const FloatRange& range, const Codes& codes) {
  return Float64(range.max - range.min) * ((codes.steps() + 1) / codes.steps());
}

}  // namespace

Codes Codes::Of(int bits, bool is_signed) {
  const double count = std::ldexp(1.0, bits);
  return is_signed ? Codes{-count / 2, count / 2 - 1} : Codes{0, count - 1};
}

Codes Codes::Of(DType dtype) {
  if (!IsInteger(dtype) || SizeOf(dtype) > 4) {
    Refuse(Code::kMalformedModel, Cat(dtype, " is not a quantised type"));
  }
  return Of(8 * SizeOf(dtype), IsSigned(dtype));
}

FloatRange ScalarRange(const OpContext& op, int first) {
  return {Reshape(op.Input(first), Ints()), Reshape(op.Input(first + 1), Ints())};
}

FloatRange RangeAlongAxis(const OpContext& op, int first) {
  const int64_t axis = op.Int("axis", -1);
  if (axis == -1) return ScalarRange(op, first);
  const Value x = op.Input(0);
  const Ints later_axes = Iota(1, x.rank() - x.shape().Axis(axis));
  return {Unsqueeze(op.Input(first, 1), later_axes), Unsqueeze(op.Input(first + 1, 1), later_axes)};
}

Value Clamp(Value x, const Operand& min, const Operand& max) {
  const Value low = min.Beside(x);
  const Value high = max.Beside(x);
  if (IsFloat(x.dtype()) && low.shape() == Shape::Scalar() && high.shape() == Shape::Scalar()) {
    const double known_low = UniformValue(low).value_or(kNotANumber);
    const double known_high = UniformValue(high).value_or(kNotANumber);
    if (known_low <= known_high) return Clip(x, known_low, known_high);
  }
  return Max(Min(x, high), low);
}

FloatRange StepsPerUnit(const FloatRange& range, const FloatRange& codes) {
  const double largest = Highest(range.min.dtype());
  const auto side = [&](Value bound, Value code) {
    return Select(Greater(code * bound, 0), code / bound, largest);
  };
  return {side(range.min, codes.min), side(range.max, codes.max)};
}

Value MinFirstCodes(Value x, const FloatRange& range, DType dtype) {
  // The last float32 that an int32 holds.
  constexpr double kHighestFloat = 0x1p31 - 0x1p7;
  const Codes codes = Codes::Of(dtype);
  const Value scale = Select(Equal(range.min, range.max), 0,
                             Cast(codes.steps() / Float64(range.max - range.min), x.dtype()));
  const Value level = RoundAway(x * scale) - (RoundAway(range.min * scale) - codes.lowest);
  return Cast(Clip(level, codes.lowest, std::min(codes.highest, kHighestFloat)), dtype);
}

Value MinFirstFloats(Value codes, const FloatRange& range) {
  const Codes all = Codes::Of(codes.dtype());
  const Value step = (range.max - range.min) / all.steps();
  const Value first =
      Select(Equal(range.min, range.max), range.min, RoundAway(range.min / step) * step);
  return Cast(codes, DType::kFloat32) * step + (first - all.lowest * step);
}

Value MinFirstCode(double number, const FloatRange& range, DType dtype) {
  const Codes codes = Codes::Of(dtype);
  const Value scale = (codes.steps() + 1) / Span(range, codes);
  Value level = -RoundAway(Float64(range.min) * scale);
  if (number != 0) level = RoundAway(number * scale) + level;
  return Select(Equal(range.min, range.max), 0, level) + codes.lowest;
}

Value MinFirstFloat(Value code, const FloatRange& range) {
  const Codes codes = Codes::Of(code.dtype());
  const Value step = Span(range, codes) / (codes.steps() + 1);
  const Value rough_step = Cast(step, DType::kFloat32);
  const Value first = Float64(RoundAway(range.min / rough_step) * rough_step);
  return Select(Equal(range.min, range.max), range.min,
                Cast(first + (Float64(code) - codes.lowest) * step, DType::kFloat32));
}

}  // namespace thaw::tf
