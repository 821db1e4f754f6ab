// Functions of floats that are composed of core ops, with care for their whole range.
#pragma once

#include <limits>
#include <span>

#include "core/ir/builder.h"

namespace thaw {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

// The layout of a float type. Its normal numbers have exponents from 1 - bias to bias.
struct FloatFormat {
  int fraction_bits;
  int bias;
};
FloatFormat FormatOf(DType type);

// A 16-bit float as float32, so that the steps of a formula are not rounded; all else as it is.
Value Widened(Value x);

// Whether the sign is set, as it is in -0.
Value SignBit(Value x);
// Rounds towards zero.
Value Trunc(Value x);
// The exponent that `format` stores for the float64 `magnitude`, without the bias, as float64.
Value ExponentOf(Value magnitude, FloatFormat format);

// As in the C library.
Value Expm1(Value x);
Value Log1p(Value x);
Value Erfc(Value x);
Value Atan2(Value y, Value x);
Value Hypot(Value a, Value b);

// The coefficients go from the highest power down, and are at least two.
Value Polynomial(Value x, std::span<const double> coefficients);

// The standard normal quantile of the probability p, given as p - 1/2 and as min(p, 1 - p), so that
// neither the middle nor the tails lose digits.
Value NormalQuantile(Value from_middle, Value tail);

// The absolute value of real or complex numbers, as a real number.
Value Magnitude(Value x);

}  // namespace thaw
