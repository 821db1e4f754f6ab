#include "core/ir/formulas.h"

#include <array>
#include <cmath>
#include <numbers>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/ops/complex.h"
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

// 1 - erf(x) has no digits left in the tail. As Shepherd and Laframboise do, this interpolates
// (1 + 2 a) exp(a^2) erfc(a), which is nearly flat, at Chebyshev points of (a - 4) / (a + 4).
Value Erfc(Value x) {
  static constexpr std::array kShort = {0.00460351455, -0.0177349035, 0.0367247768, -0.0658296064,
                                        0.0939315055,  -0.101099101,  0.0680748151, 0.0153825096,
                                        -0.139620528,  1.23299509};
  static constexpr std::array kLong = {
      -8.827824139476267e-09, -9.229782964906572e-09,  1.018155763923159e-07,
      5.829586025103652e-08,  -8.190803148450041e-07,  3.1046088701816407e-07,
      5.70728322848927e-06,   -1.12323425606321e-05,   -2.4398917153665706e-05,
      0.00015062573837285406, -0.00019925657847632148, -0.0007577743135517262,
      0.005031969925454691,   -0.01619773389628393,    0.03716751554600587,
      -0.0663303658271374,    0.09373283499772478,     -0.10103906603559304,
      0.06809705425471074,    0.015379652102606434,    -0.13962111684056264,
      1.2329951186255526};
  constexpr double kVanishes = 28;
  const Value wide = Widened(x);
  const Value a = Min(Abs(wide), kVanishes);
  const Value u = (a - 4) / (a + 4);
  const Value flat = x.dtype() == DType::kFloat64 ? Polynomial(u, kLong) : Polynomial(u, kShort);
  const Value tail = flat / (a * 2 + 1) * Exp(-(a * a));
  return Cast(Select(Less(wide, 0), 2 - tail, tail), x.dtype());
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

Value Polynomial(Value x, std::span<const double> coefficients) {
  Value sum = x * coefficients[0] + coefficients[1];
  for (double coefficient : coefficients.subspan(2)) sum = sum * x + coefficient;
  return sum;
}

// Wichura's algorithm AS 241, good to 16 digits.
Value NormalQuantile(Value from_middle, Value tail) {
  struct Ratio {
    std::array<double, 8> above;
    std::array<double, 8> below;
    Value At(Value x) const { return Polynomial(x, above) / Polynomial(x, below); }
  };
  static constexpr Ratio kMiddle = {
      {2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
       13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665},
      {5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
       5394.196021424751, 687.1870074920579, 42.31333070160091, 1}};
  static constexpr Ratio kNearTail = {
      {0.0007745450142783414, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
       3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835},
      {1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457, 0.14810397642748008,
       0.6897673349851, 1.6763848301838038, 2.053191626637759, 1}};
  static constexpr Ratio kFarTail = {
      {2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784, 0.026532189526576124,
       0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103},
      {2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05, 0.0007868691311456133,
       0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1}};
  const Value depth = Sqrt(-Log(tail));
  const Value outer =
      Select(Equal(tail, 0), kInfinity,
             Select(Less(depth, 5), kNearTail.At(depth - 1.6), kFarTail.At(depth - 5)));
  return Select(LessEqual(Abs(from_middle), 0.425),
                from_middle * kMiddle.At(0.180625 - from_middle * from_middle),
                Sign(from_middle) * outer);
}

Value Magnitude(Value x) { return IsComplex(x.dtype()) ? Hypot(Real(x), Imag(x)) : Abs(x); }

}  // namespace thaw
