// Arithmetic and elementary functions, element by element.
#include "core/ir/formulas.h"
#include "core/ir/ops/complex.h"
#include "core/tf_parser/direct.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

template <const OpDef& Op>
Values Rounding(OpContext& op) {
  const Value x = op.Input(0);
  return {IsInteger(x.dtype()) ? x : Make(Op, {x})};
}

Values RoundFloats(OpContext& op) {
  op.Require(!IsInteger(op.Input(0).dtype()),
             "rounds integers, for which TensorFlow's kernel gives zeros and XLA has none",
             "use tf.round, which leaves integers as they are");
  return {Round(op.Input(0))};
}

Values Reciprocal(OpContext& op) { return {1 / op.Input(0)}; }
Values Rsqrt(OpContext& op) { return {1 / Sqrt(op.Input(0))}; }
Values Square(OpContext& op) { return {op.Input(0) * op.Input(0)}; }
Values FlooredQuotient(OpContext& op) { return {FloorDiv(op.Input(0), op.Input(1))}; }
Values FlooredRemainder(OpContext& op) { return {FloorMod(op.Input(0), op.Input(1))}; }

Values TruncateDiv(OpContext& op) {
  const Value quotient = op.Input(0) / op.Input(1);
  return {IsFloat(quotient.dtype()) ? Trunc(quotient) : quotient};
}

Values SquaredDifference(OpContext& op) {
  const Value difference = op.Input(0) - op.Input(1);
  return {Conj(difference) * difference};
}

Values DivNoNan(OpContext& op) {
  const Value y = op.Input(1);
  return {Select(Equal(y, 0), 0, op.Input(0) / y)};
}

Values MulNoNan(OpContext& op) {
  const Value y = op.Input(1);
  return {Select(Equal(y, 0), 0, op.Input(0) * y)};
}

Values Xdivy(OpContext& op) {
  const Value x = op.Input(0);
  return {Select(Equal(x, 0), 0, x / op.Input(1))};
}

Values AddN(OpContext& op) {
  Value sum = op.Input(0);
  for (Value term : op.Inputs(1)) sum = sum + term;
  return {sum};
}

Values BiasAdd(OpContext& op) {
  const Value x = op.Input(0);
  const Value bias = op.Input(1, 1);
  if (op.String("data_format", "NHWC") != "NCHW") return {x + bias};
  return {x + Unsqueeze(bias, Iota(1, x.rank() - 1))};
}

Values ClipByValue(OpContext& op) {
  const Value x = op.Input(0);
  const std::optional<double> low = UniformValue(op.Input(1));
  const std::optional<double> high = UniformValue(op.Input(2));
  if (IsFloat(x.dtype()) && low && high && *low <= *high) return {Clip(x, *low, *high)};
  return {Max(Min(x, op.Input(2)), op.Input(1))};
}

Values Cross(OpContext& op) {
  const Value a = op.Input(0);
  const Value b = op.Input(1);
  const Value next = op.Vector({1, 2, 0});
  const Value previous = op.Vector({2, 0, 1});
  return {Gather(a, next, -1) * Gather(b, previous, -1) -
          Gather(a, previous, -1) * Gather(b, next, -1)};
}

constexpr Translator kTranslators[] = {
    {"Neg", Unary<op::kNeg>},
    {"Abs", Unary<op::kAbs>},
    {"Sign", Unary<op::kSign>},
    {"Floor", Rounding<op::kFloor>},
    {"Ceil", Rounding<op::kCeil>},
    {"Rint", Rounding<op::kRound>},
    {.ops = "Round",
     .translate = RoundFloats,
     .limits = "Not for integers, of which TensorFlow's kernel makes zeros."},
    {"Sqrt", Unary<op::kSqrt>},
    {"Exp", Unary<op::kExp>},
    {"Log", Unary<op::kLog>},
    {"Sin", Unary<op::kSin>},
    {"Cos", Unary<op::kCos>},
    {"Tan", Unary<op::kTan>},
    {"Asin", Unary<op::kAsin>},
    {"Acos", Unary<op::kAcos>},
    {"Atan", Unary<op::kAtan>},
    {"Sinh", Unary<op::kSinh>},
    {"Cosh", Unary<op::kCosh>},
    {"Tanh", Unary<op::kTanh>},
    {"Asinh", Unary<op::kAsinh>},
    {"Acosh", Unary<op::kAcosh>},
    {"Atanh", Unary<op::kAtanh>},
    {"Erf", Unary<op::kErf>},
    {"Erfc", Unary<op::kErfc>},
    {"Sigmoid", Unary<op::kSigmoid>},
    {"Reciprocal Inv", Reciprocal},
    {"Rsqrt", Rsqrt},
    {"Square", Square},
    {"Add AddV2", Pairwise<op::kAdd>},
    {"Sub", Pairwise<op::kSub>},
    {"Mul", Pairwise<op::kMul>},
    {"Div RealDiv", Pairwise<op::kDiv>},
    {"Mod TruncateMod", Pairwise<op::kMod>},
    {"Pow", Pairwise<op::kPow>},
    {"Maximum", Pairwise<op::kMax>},
    {"Minimum", Pairwise<op::kMin>},
    {"FloorDiv", FlooredQuotient},
    {"FloorMod", FlooredRemainder},
    {"TruncateDiv", TruncateDiv},
    {"SquaredDifference", SquaredDifference},
    {"DivNoNan", DivNoNan},
    {"MulNoNan", MulNoNan},
    {"Xdivy", Xdivy},
    {"AddN AccumulateNV2", AddN},
    {"BiasAdd BiasAddV1", BiasAdd},
    {"ClipByValue", ClipByValue},
    {"Cross", Cross},
};

}  // namespace

Translators ArithmeticTranslators() { return kTranslators; }

}  // namespace thaw::tf
