// Functions of one float. For many the runtime has only float32 kernels, and float64 is built from
// the functions that it does have, to within a few units in the last place.
#include <numbers>

#include "core/ir/formulas.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/compositions.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

// The float32 angle, plus the tangent of what it misses.
Value Atan(Value x) {
  x = Clip(x, -1e30, 1e30);
  const Value angle = Cast(Make(op::kAtan, {Cast(x, DType::kFloat32)}), x.dtype());
  const Value sine = Sin(angle);
  const Value cosine = Cos(angle);
  return angle + (x * cosine - sine) / (cosine + x * sine);
}

// 2 x exp(-x^2) / sqrt(pi) times the sum of (2 x^2)^n / (2 n + 1)!!, by Horner's rule.
Value Erf(Value x) {
  constexpr double kSaturation = 6;  // From here on the result rounds to 1.
  constexpr int kTerms = 120;        // Enough up to there.
  x = Clip(x, -kSaturation, kSaturation);
  const Value square = x * x;
  const Value sum = While(Scalar(x.module(), DType::kInt64, kTerms), {}, {FullLike(x, 1)},
                          [&](Value trip, const Values& carried) {
                            const Value divisor = (kTerms + 0.5) - Cast(trip, x.dtype());
                            return Trip{.carried = {carried[0] * square / divisor + 1}};
                          })[0];
  const Value series = x * (2 * std::numbers::inv_sqrtpi) * Exp(-square) * sum;
  return Select(Equal(Abs(x), kSaturation), Sign(x), Clip(series, -1, 1));
}

Value SoftplusByLog(Value x) { return Relu(x) + Log1p(Exp(-Abs(x))); }

template <Value (*kFormula)(Value)>
Values InFloat64(const Node& node, Emitter& /*onnx*/) {
  if (node.input(0).dtype() != DType::kFloat64) return {};
  return {kFormula(node.input(0))};
}

Values LowerLeakyRelu(const Node& node, Emitter& onnx) {
  return onnx.As("LeakyRelu", node.inputs(), {{"alpha", node.attrs().Float("alpha")}});
}

constexpr Lowering kTable[] = {
    {.op = &op::kSqrt, .same_as = "Sqrt", .types = kF32F64},
    {.op = &op::kExp, .same_as = "Exp", .types = kF32F64},
    {.op = &op::kLog, .same_as = "Log", .types = kF32F64},
    {.op = &op::kSin, .same_as = "Sin", .types = kF32F64},
    {.op = &op::kCos, .same_as = "Cos", .types = kF32F64},
    {.op = &op::kTanh, .same_as = "Tanh", .types = kF32F64},
    {.op = &op::kSigmoid, .same_as = "Sigmoid", .types = kF32F64},
    {.op = &op::kTan, .same_as = "Tan", .types = kF32, .otherwise = InFloat64<Tan>},
    {.op = &op::kAsin, .same_as = "Asin", .types = kF32, .otherwise = InFloat64<Asin>},
    {.op = &op::kAcos, .same_as = "Acos", .types = kF32, .otherwise = InFloat64<Acos>},
    {.op = &op::kAtan, .same_as = "Atan", .types = kF32, .otherwise = InFloat64<Atan>},
    {.op = &op::kSinh, .same_as = "Sinh", .types = kF32, .otherwise = InFloat64<Sinh>},
    {.op = &op::kCosh, .same_as = "Cosh", .types = kF32, .otherwise = InFloat64<Cosh>},
    {.op = &op::kAsinh, .same_as = "Asinh", .types = kF32, .otherwise = InFloat64<Asinh>},
    {.op = &op::kAcosh, .same_as = "Acosh", .types = kF32, .otherwise = InFloat64<Acosh>},
    {.op = &op::kAtanh, .same_as = "Atanh", .types = kF32, .otherwise = InFloat64<Atanh>},
    {.op = &op::kErf, .same_as = "Erf", .types = kF32, .otherwise = InFloat64<Erf>},
    {.op = &op::kSoftplus,
     .same_as = "Softplus",
     .types = kF32,
     .otherwise = InFloat64<SoftplusByLog>},
    {.op = &op::kLeakyRelu, .lower = LowerLeakyRelu, .types = kF32},
    {.op = &op::kElu, .same_as = "Elu", .types = kF32},
    {.op = &op::kSelu, .same_as = "Selu", .types = kF32},
};

}  // namespace

Lowerings TranscendentalLowerings() { return kTable; }

}  // namespace thaw::onnx
