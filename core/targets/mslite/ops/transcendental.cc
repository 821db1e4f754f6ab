// Functions of one float. Many of the runtime's kernels are rough, saturate, or fail outside their
// domain, so each is used only where it is good to a few units in the last place.
#include <cmath>

#include "core/ir/formulas.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/compositions.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

// A NaN becomes any number within the bounds, or stays.
Value Held(Emitter& ms, Value x, double min, double max) {
  return Activation(ms, activation::kHardTanh, x, {{"min_val", min}, {"max_val", max}});
}

// The kernel fails on a negative number.
Values LowerSqrt(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  return {Unary(ms, "Sqrt", Select(Less(x, 0), kNotANumber, x))};
}

// The kernel is accurate only near 0, so a table gives the powers at whole quarters.
Values LowerExp(const Node& node, Emitter& ms) {
  constexpr int kSteps = 4;
  constexpr int kVanishes = -88;
  constexpr int kOverflows = 89;
  // Gather counts a negative index from the end.
  std::vector<double> powers;
  for (int i = 0; i < kOverflows * kSteps; ++i) powers.push_back(std::exp(1.0 * i / kSteps));
  powers.insert(powers.end(), {kInfinity, 0});
  for (int i = kVanishes * kSteps + 1; i < 0; ++i) powers.push_back(std::exp(1.0 * i / kSteps));

  const Value x = node.input(0);
  const Value table =
      Constant(node.module(), Tensor::FromDoubles(x.dtype(), {std::ssize(powers)}, powers));
  const Value held = Held(ms, x, kVanishes, kOverflows);
  const Value steps = Cast(held * kSteps, DType::kInt32);
  const Value rest = Unary(ms, "ExpFusion", held - Cast(steps, x.dtype()) * (1.0 / kSteps),
                           {{"base", -1.0}, {"scale", 1.0}, {"shift", 0.0}});
  return {WithNanOf(x, Gather(table, steps) * rest)};
}

// Log is rough near 1 and wrong at the ends of its range. Log1p is the C library's, but fails below
// -1. Under 1, this takes the logarithm of the reciprocal.
Values LowerLog(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const Value is_small = Less(x, 1);
  const Value excess = Select(is_small, (1 - x) / Abs(x), x - 1);
  const Value size = Unary(ms, "Log1p", Select(Less(x, 0), kNotANumber, excess));
  return {Select(is_small, -size, size)};
}

// Cos is rough, and Sin the C library's. sin(2 x) = 2 sin(x) cos(x) keeps every digit.
Values LowerCos(const Node& node, Emitter& /*ms*/) {
  constexpr double kCosineIsOne = 1e-10;
  const Value size = Max(Abs(node.input(0)), kCosineIsOne);
  return {Sin(size * 2) / Sin(size) * 0.5};
}

// The kernel is off by up to 1e-4 near 5, which the formula for the double angle flattens. It
// overflows on large numbers.
Values LowerTanh(const Node& node, Emitter& ms) {
  constexpr double kSaturation = 10;
  const Value x = node.input(0);
  const Value half =
      Activation(ms, activation::kTanh, Held(ms, x, -kSaturation, kSaturation) * 0.5);
  return {WithNanOf(x, (half + half) / (half * half + 1))};
}

// Halves the angle three times, after which a short Taylor series is enough.
Values LowerAtan(const Node& node, Emitter& ms) {
  constexpr double kSaturation = 1e9;
  constexpr double kSeriesTimesEight[] = {8.0 / 9, -8.0 / 7, 8.0 / 5, -8.0 / 3, 8};
  const Value x = node.input(0);
  Value slope = Held(ms, x, -kSaturation, kSaturation);
  for (int i = 0; i < 3; ++i) slope = slope / (Unary(ms, "Sqrt", slope * slope + 1) + 1);
  return {WithNanOf(x, slope * Polynomial(slope * slope, kSeriesTimesEight))};
}

Values LowerSigmoid(const Node& node, Emitter& ms) {
  return {WithNanOf(node.input(0), Activation(ms, activation::kSigmoid, node.input(0)))};
}

// The kernel stops at 88. Maximum also passes on a NaN in its second operand.
Values LowerSoftplus(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  return {Arithmetic(ms, "Maximum", Activation(ms, activation::kSoftplus, x), x)};
}

Values LowerElu(const Node& node, Emitter& ms) {
  return {Activation(ms, activation::kElu, node.input(0), {{"alpha", 1.0}})};
}

template <Value (*kFormula)(Value)>
Values By(const Node& node, Emitter& /*ms*/) {
  return {kFormula(node.input(0))};
}

constexpr Lowering kTable[] = {
    {.op = &op::kSqrt, .lower = LowerSqrt, .types = kF32},
    {.op = &op::kExp, .lower = LowerExp, .types = kF32},
    {.op = &op::kLog, .lower = LowerLog, .types = kF32},
    {.op = &op::kSin, .same_as = "Sin", .types = kF32},
    {.op = &op::kCos, .lower = LowerCos, .types = kF32},
    {.op = &op::kTan, .lower = By<Tan>, .types = kF32},
    {.op = &op::kAsin, .lower = By<Asin>, .types = kF32},
    {.op = &op::kAcos, .lower = By<Acos>, .types = kF32},
    {.op = &op::kAtan, .lower = LowerAtan, .types = kF32},
    {.op = &op::kSinh, .lower = By<Sinh>, .types = kF32},
    {.op = &op::kCosh, .lower = By<Cosh>, .types = kF32},
    {.op = &op::kTanh, .lower = LowerTanh, .types = kF32},
    {.op = &op::kAsinh, .lower = By<Asinh>, .types = kF32},
    {.op = &op::kAcosh, .lower = By<Acosh>, .types = kF32},
    {.op = &op::kAtanh, .lower = By<Atanh>, .types = kF32},
    {.op = &op::kErf, .same_as = "Erf", .types = kF32},
    {.op = &op::kSigmoid, .lower = LowerSigmoid, .types = kF32},
    {.op = &op::kSoftplus, .lower = LowerSoftplus, .types = kF32},
    {.op = &op::kElu, .lower = LowerElu, .types = kF32},
};

}  // namespace

Lowerings TranscendentalLowerings() { return kTable; }

}  // namespace thaw::mslite
