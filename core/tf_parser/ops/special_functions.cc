// Functions that no target has, from formulas that hold over the whole range.
#include <array>
#include <numbers>

#include "core/ir/formulas.h"
#include "core/ir/ops/complex.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

using std::numbers::pi;

template <Value (*Formula)(Value)>
Values Function(OpContext& op) {
  const Value x = op.Input(0);
  return {Cast(Formula(Widened(x)), x.dtype())};
}

// The terms of the gamma functions cancel, and float32 has no digits to spare for that.
template <Value (*Formula)(Value)>
Values InFloat64(OpContext& op) {
  const Value x = op.Input(0);
  return {Cast(Formula(Cast(x, DType::kFloat64)), x.dtype())};
}

Value AnyExpm1(Value z) {
  if (!IsComplex(z.dtype())) return Expm1(z);
  const Value x = Real(z);
  const Value y = Imag(z);
  const Value half_sine = Sin(y * 0.5);
  return Complex(Expm1(x) * Cos(y) - half_sine * half_sine * 2, Exp(x) * Sin(y));
}

Value AnyLog1p(Value z) {
  if (!IsComplex(z.dtype())) return Log1p(z);
  const Value x = Real(z);
  const Value y = Imag(z);
  const Value small = Log1p(x * (x + 2) + y * y) * 0.5;
  return Complex(Select(Less(Abs(x) + Abs(y), 0.5), small, Log(Hypot(x + 1, y))), Atan2(y, x + 1));
}

template <Value (*Logarithm)(Value)>
Values TimesLogarithm(OpContext& op) {
  const Value x = Widened(op.Input(0));
  return {Cast(Select(Equal(x, 0), 0, x * Logarithm(Widened(op.Input(1)))), op.Input(0).dtype())};
}

Values ArcTangent(OpContext& op) {
  const Value y = Widened(op.Input(0));
  return {Cast(Atan2(y, Widened(op.Input(1))), op.Input(0).dtype())};
}

Value Erfinv(Value x) { return NormalQuantile(x * 0.5, (1 - Abs(x)) * 0.5) / std::numbers::sqrt2; }
Value Ndtri(Value p) { return NormalQuantile(p - 0.5, Min(p, 1 - p)); }

// The asymptotic series hold from here on; a smaller argument is stepped up by as much.
constexpr int kLarge = 10;

// z, z + 1, ... along a new last axis.
Value StepsFrom(Value z) { return Unsqueeze(z, {-1}) + Range(ScalarLike(z, 0), kLarge); }

Value Lgamma(Value x) {
  constexpr std::array kStirling = {1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                                    1.0 / 1260, -1.0 / 360,      1.0 / 12};
  constexpr double kLogRootOfTwoPi = 0.91893853320467274178;
  const Value z = Abs(x);
  const Value small = Less(z, kLarge);
  const Value w = Select(small, z + kLarge, z);
  const Value series =
      (w - 0.5) * (Log(w) - 1) + (kLogRootOfTwoPi - 0.5) + Polynomial(1 / (w * w), kStirling) / w;
  const Value positive = series - Log(Select(small, ReduceProd(StepsFrom(z), {-1}), 1));
  const Value reflected = -Log(Sin(Abs(z - Round(z)) * pi) / pi) - Log(z) - positive;
  return Select(IsInf(x), kInfinity, Select(Less(x, 0), reflected, positive));
}

Value Digamma(Value x) {
  constexpr std::array kBernoulli = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                     1.0 / 252, -1.0 / 120,     1.0 / 12};
  const Value positive = Greater(x, 0);
  const Value z = Select(positive, x, 1 - x);
  const Value w = z + kLarge;
  const Value inverse_square = 1 / (w * w);
  const Value psi = Log(w) - 0.5 / w - inverse_square * Polynomial(inverse_square, kBernoulli) -
                    ReduceSum(1 / StepsFrom(z), {-1});
  const Value angle = (x - Round(x)) * pi;
  return Select(positive, psi,
                Select(Equal(angle, 0), kNotANumber, psi - Cos(angle) / Sin(angle) * pi));
}

constexpr Translator kTranslators[] = {
    {"Expm1", Function<AnyExpm1>},   {"Log1p", Function<AnyLog1p>},
    {"Xlogy", TimesLogarithm<Log>},  {"Xlog1py", TimesLogarithm<AnyLog1p>},
    {"Atan2", ArcTangent},           {"Erfinv", Function<Erfinv>},
    {"Ndtri", Function<Ndtri>},      {"Lgamma", InFloat64<Lgamma>},
    {"Digamma", InFloat64<Digamma>},
};

}  // namespace

Translators SpecialFunctionsTranslators() { return kTranslators; }

}  // namespace thaw::tf
