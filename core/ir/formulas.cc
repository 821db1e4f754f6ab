#include "core/ir/formulas.h"

#include <cmath>
#include <numbers>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/ops/elementwise.h"

namespace thaw {

FloatFormat FormatOf(DType type) {
  switch (type) {
    case DType::kFloat16:
      return {.fraction_bits = 10, .bias = 15};
    case DType::kBFloat16:
      return {.fraction_bits = 7, .bias = 127};
    case DType::kFloat32:
      return {.fraction_bits = 23, .bias = 127};
    case DType::kFloat64:
      return {.fraction_bits = 52, .bias = 1023};
    default:
      Refuse(Code::kUnsupportedForm, Cat("needs floats, not ", ToString(type)));
  }
}

Value Widened(Value x) {
  return IsFloat(x.dtype()) && SizeOf(x.dtype()) == 2 ? Cast(x, DType::kFloat32) : x;
}

// The reciprocal tells the sign of a zero, and x that of an infinity.
Value SignBit(Value x) { return Less(x + 1 / x, 0); }

Value Trunc(Value x) { return Select(Less(x, 0), Ceil(x), Floor(x)); }

Value ExponentOf(Value magnitude, FloatFormat format) {
  // The logarithm is not exact, so it only picks the nearest power of two.
  const Value nearest = Round(Log(magnitude) * std::numbers::log2e);
  const Value exponent = nearest - Cast(Less(magnitude, Pow(2, nearest)), DType::kFloat64);
  return Clip(exponent, 1 - format.bias, format.bias);
}

// Both scale the plain result by the error that rounding made in its argument, as Kahan does.
Value Expm1(Value x) {
  const Value power = Exp(x);
  const Value plain = power - 1;
  return Select(Equal(power, 1), x, Select(Less(Abs(x), 1), plain * (x / Log(power)), plain));
}

Value Log1p(Value x) {
  const Value sum = x + 1;
  const Value plain = Log(sum);
  return Select(Equal(sum, 1), x, Select(Less(x, 1), plain * (x / (sum - 1)), plain));
}

Value Atan2(Value y, Value x) {
  const Value rise = Abs(y);
  const Value run = Abs(x);
  const Value slope = Select(Equal(rise, run), Sign(rise), rise / run);  // 0/0 and inf/inf.
  const Value acute = Make(op::kAtan, {slope});
  const Value angle = Select(SignBit(x), std::numbers::pi - acute, acute);
  return Select(SignBit(y), -angle, angle);
}

Value Hypot(Value a, Value b) {
  // Scaled, so that the squares neither overflow nor vanish.
  const double bound = std::ldexp(1.0, FormatOf(a.dtype()).bias - 2);
  const Value scale = Clip(Abs(a) + Abs(b), 1 / bound, bound);
  const Value p = a / scale;
  const Value q = b / scale;
  return Sqrt(p * p + q * q) * scale;
}

}  // namespace thaw
