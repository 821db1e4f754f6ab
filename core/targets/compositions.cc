#include "core/targets/compositions.h"

#include <numbers>

#include "core/ir/formulas.h"
#include "core/ir/ops/elementwise.h"

namespace thaw {
namespace {

// From here on, x * x + 1 rounds to x * x.
constexpr double kLarge = 1e8;

}  // namespace

Value Tan(Value x) { return Sin(x) / Cos(x); }

Value Cosh(Value x) {
  // Squaring the root overflows only where the result does.
  const Value root = Exp(Abs(x) * 0.5);
  return root * 0.5 * root + Exp(-Abs(x)) * 0.5;
}

Value Sinh(Value x) { return Tanh(x) * Cosh(x); }

Value Asinh(Value x) {
  const Value size = Abs(x);
  const Value square = x * x;
  return Sign(x) * Select(Greater(size, kLarge), Log(size) + std::numbers::ln2,
                          Log1p(size + square / (Sqrt(square + 1) + 1)));
}

Value Acosh(Value x) {
  const Value excess = x - 1;
  return Select(Greater(x, kLarge), Log(x) + std::numbers::ln2,
                Log1p(excess + Sqrt(excess) * Sqrt(x + 1)));
}

Value Atanh(Value x) { return (Log1p(x) - Log1p(-x)) * 0.5; }

Value Asin(Value x) { return Make(op::kAtan, {x / Sqrt((1 - x) * (1 + x))}); }

Value Acos(Value x) { return Make(op::kAtan, {Sqrt((1 - x) / (1 + x))}) * 2; }

Value WholePower(Value base, int64_t exponent) {
  Value power;
  for (; exponent > 0; exponent /= 2, base = base * base) {
    if (exponent % 2 == 1) power = power ? power * base : base;
  }
  return power;
}

}  // namespace thaw
