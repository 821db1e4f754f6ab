#include "core/passes/complex_arithmetic.h"

#include <array>

#include "core/ir/formulas.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

using Parts = ComplexParts;

Parts Times(Parts a, Parts b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

// Scaled, so that the divisor's square neither overflows nor vanishes.
Parts Over(Parts a, Parts b) {
  const Value scale = Abs(b.real) + Abs(b.imag);
  const Parts unit = {b.real / scale, b.imag / scale};
  const Value divisor = unit.real * b.real + unit.imag * b.imag;
  const Parts product = Times(a, {unit.real, -unit.imag});
  return {product.real / divisor, product.imag / divisor};
}

Parts TimesI(Parts z) { return {-z.imag, z.real}; }
Parts OverI(Parts z) { return {z.imag, -z.real}; }
Parts OnePlus(Parts z) { return {1 + z.real, z.imag}; }
Parts OneMinus(Parts z) { return {1 - z.real, -z.imag}; }
Value IsZero(Parts z) { return And(Equal(z.real, 0), Equal(z.imag, 0)); }
Value Sinh(Value x) { return Make(op::kSinh, {x}); }
Value Cosh(Value x) { return Make(op::kCosh, {x}); }
Value Asinh(Value x) { return Make(op::kAsinh, {x}); }

Parts ExpOf(Parts z) {
  const Value radius = Exp(z.real);
  return {radius * Cos(z.imag), radius * Sin(z.imag)};
}

Parts LogOf(Parts z) { return {Log(Hypot(z.real, z.imag)), Atan2(z.imag, z.real)}; }

Parts SqrtOf(Parts z) {
  const Value larger = Sqrt((Hypot(z.real, z.imag) + Abs(z.real)) * 0.5);
  const Value smaller = Abs(z.imag) / Select(Equal(larger, 0), 1, larger * 2);
  const Value left = Less(z.real, 0);
  const Value height = Select(left, larger, smaller);
  return {Select(left, smaller, larger), Select(SignBit(z.imag), -height, height)};
}

Parts SignOf(Parts z) {
  const Value radius = Select(IsZero(z), 1, Hypot(z.real, z.imag));
  return {z.real / radius, z.imag / radius};
}

Parts SinhOf(Parts z) { return {Sinh(z.real) * Cos(z.imag), Cosh(z.real) * Sin(z.imag)}; }
Parts CoshOf(Parts z) { return {Cosh(z.real) * Cos(z.imag), Sinh(z.real) * Sin(z.imag)}; }

Parts TanhOf(Parts z) {
  // Further out the result is 1 or -1 to the last digit, and the squares would overflow.
  const Value x = Clip(z.real, -40, 40);
  const Value sinh = Sinh(x);
  const Value cos = Cos(z.imag);
  const Value divisor = sinh * sinh + cos * cos;
  return {sinh * Cosh(x) / divisor, Sin(z.imag) * cos / divisor};
}

Parts SigmoidOf(Parts z) {
  const Parts tanh = TanhOf({z.real * 0.5, z.imag * 0.5});
  return {tanh.real * 0.5 + 0.5, tanh.imag * 0.5};
}

// The inverse functions are Kahan's, from "Branch Cuts for Complex Elementary Functions".
Parts AsinOf(Parts z) {
  const Parts a = SqrtOf(OneMinus(z));
  const Parts b = SqrtOf(OnePlus(z));
  return {Atan2(z.real, a.real * b.real - a.imag * b.imag),
          Asinh(a.real * b.imag - a.imag * b.real)};
}

Parts AcosOf(Parts z) {
  const Parts a = SqrtOf(OneMinus(z));
  const Parts b = SqrtOf(OnePlus(z));
  return {Atan2(a.real, b.real) * 2, Asinh(b.real * a.imag - b.imag * a.real)};
}

Parts AcoshOf(Parts z) {
  const Parts a = SqrtOf({z.real - 1, z.imag});
  const Parts b = SqrtOf(OnePlus(z));
  return {Asinh(a.real * b.real + a.imag * b.imag), Atan2(a.imag, b.real) * 2};
}

Parts AtanhOf(Parts z) {
  const Parts above = LogOf(OnePlus(z));
  const Parts below = LogOf(OneMinus(z));
  return {(above.real - below.real) * 0.5, (above.imag - below.imag) * 0.5};
}

Parts PowOf(Parts base, Parts exponent) {
  const Parts power = ExpOf(Times(LogOf(base), exponent));
  const Value vanishes = And(IsZero(base), Greater(exponent.real, 0));
  return {Select(vanishes, 0, power.real), Select(vanishes, 0, power.imag)};
}

// Multiplies the radii and adds the angles. Float64 keeps the sum of many angles accurate.
Parts ProductOver(const Node& node, Parts z) {
  const Value x = Cast(z.real, DType::kFloat64);
  const Value y = Cast(z.imag, DType::kFloat64);
  const Value radius = Make(op::kReduceProd, {Hypot(x, y)}, node.attrs());
  const Value angle = Make(op::kReduceSum, {Atan2(y, x)}, node.attrs());
  return {Cast(radius * Cos(angle), z.real.dtype()), Cast(radius * Sin(angle), z.real.dtype())};
}

Parts MatrixProduct(const Node& node, Parts a, Parts b) {
  const auto times = [&](Value x, Value y) { return Make(op::kMatMul, {x, y}, node.attrs()); };
  const Value real = times(a.real, b.real);
  const Value imag = times(a.real, b.imag);
  return {real - times(a.imag, b.imag), imag + times(a.imag, b.real)};
}

struct Function {
  const OpDef* op;
  Parts (*of)(Parts z);
};

constexpr auto kFunctions = std::to_array<Function>({
    {&op::kExp, ExpOf},
    {&op::kLog, LogOf},
    {&op::kSqrt, SqrtOf},
    {&op::kSign, SignOf},
    {&op::kSigmoid, SigmoidOf},
    {&op::kSinh, SinhOf},
    {&op::kCosh, CoshOf},
    {&op::kTanh, TanhOf},
    {&op::kSin, [](Parts z) { return OverI(SinhOf(TimesI(z))); }},
    {&op::kCos, [](Parts z) { return CoshOf(TimesI(z)); }},
    {&op::kTan, [](Parts z) { return OverI(TanhOf(TimesI(z))); }},
    {&op::kAsin, AsinOf},
    {&op::kAcos, AcosOf},
    {&op::kAtan, [](Parts z) { return OverI(AtanhOf(TimesI(z))); }},
    {&op::kAsinh, [](Parts z) { return OverI(AsinOf(TimesI(z))); }},
    {&op::kAcosh, AcoshOf},
    {&op::kAtanh, AtanhOf},
});

}  // namespace

std::optional<Parts> ComputeOnParts(const Node& node, const std::vector<Parts>& operands) {
  if (node.Is(op::kMul)) return Times(operands[0], operands[1]);
  if (node.Is(op::kDiv)) return Over(operands[0], operands[1]);
  if (node.Is(op::kPow)) return PowOf(operands[0], operands[1]);
  if (node.Is(op::kMatMul)) return MatrixProduct(node, operands[0], operands[1]);
  if (node.Is(op::kReduceProd)) return ProductOver(node, operands[0]);
  for (const Function& function : kFunctions) {
    if (node.Is(*function.op)) return function.of(operands[0]);
  }
  return std::nullopt;
}

}  // namespace thaw
