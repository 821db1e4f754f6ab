// Activation functions, their gradients, and the losses built on softmax.
#include "core/ir/ops/complex.h"
#include "core/tf_parser/direct.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

constexpr double kDefaultLeak = 0.2F;

Values Relu6(OpContext& op) {
  const Value x = op.Input(0);
  return {IsFloat(x.dtype()) ? Clip(x, 0, 6) : Min(Relu(x), 6)};
}

Values LeakyRelu(OpContext& op) {
  return {Make(op::kLeakyRelu, {op.Input(0)}, {{"alpha", op.Float("alpha", kDefaultLeak)}})};
}

Values Softsign(OpContext& op) {
  const Value x = op.Input(0);
  return {x / (Abs(x) + 1)};
}

Values SoftmaxOfRows(OpContext& op) { return {Softmax(op.Input(0), -1)}; }
Values LogSoftmaxOfRows(OpContext& op) { return {LogSoftmax(op.Input(0), -1)}; }

Values CrossEntropy(OpContext& op) {
  Value logits = op.Input(0);
  const Value labels = op.Input(1);
  if (logits.shape() != labels.shape()) logits = Expand(logits, ShapeOf(labels));
  return {-ReduceSum(labels * LogSoftmax(logits, -1), {-1}),
          op.IsUsed(1) ? Softmax(logits, -1) - labels : Value()};
}

Values SparseCrossEntropy(OpContext& op) {
  const Value logits = op.Input(0, 2);
  const Value labels = Unsqueeze(Cast(op.Input(1, 1), DType::kInt64), {1});
  const Value loss = -Squeeze(GatherElements(LogSoftmax(logits, 1), labels, 1), {1});
  if (!op.IsUsed(1)) return {loss};
  return {loss,
          Softmax(logits, 1) - Cast(Equal(labels, Range(0, DimOf(logits, 1))), logits.dtype())};
}

// Models that explain themselves, or that solve differential equations, take gradients as they run.
// These get the incoming gradient, and then the activation's operand or result.
Values ReluGrad(OpContext& op) {
  return {op.Input(0) * Cast(Greater(op.Input(1), 0), op.Input(0).dtype())};
}

Values Relu6Grad(OpContext& op) {
  const Value x = op.Input(1);
  return {op.Input(0) * Cast(And(Greater(x, 0), Less(x, 6)), x.dtype())};
}

Values LeakyReluGrad(OpContext& op) {
  const Value gradient = op.Input(0);
  return {Select(Greater(op.Input(1), 0), gradient, gradient * op.Float("alpha", kDefaultLeak))};
}

Values EluGrad(OpContext& op) {
  const Value y = op.Input(1);
  return {op.Input(0) * Select(Less(y, 0), y + 1, 1)};
}

Values SeluGrad(OpContext& op) {
  constexpr double kScale = 1.0507009873554805;
  constexpr double kScaledAlpha = 1.7580993408473768;
  const Value y = op.Input(1);
  return {op.Input(0) * Select(Less(y, 0), y + kScaledAlpha, kScale)};
}

Values SoftplusGrad(OpContext& op) { return {op.Input(0) * Sigmoid(op.Input(1))}; }

Values SoftsignGrad(OpContext& op) {
  const Value divisor = Abs(op.Input(1)) + 1;
  return {op.Input(0) / (divisor * divisor)};
}

// These get the result first, and then the incoming gradient.
Values TanhGrad(OpContext& op) {
  const Value y = op.Input(0);
  return {op.Input(1) * (1 - y * y)};
}

Values SigmoidGrad(OpContext& op) {
  const Value y = op.Input(0);
  return {op.Input(1) * y * (1 - y)};
}

// Where the slope may be infinite, a gradient of 0 stays 0.
Value UnlessZero(Value gradient, Value scaled) { return Select(Equal(gradient, 0), 0, scaled); }

Values SqrtGrad(OpContext& op) {
  return {UnlessZero(op.Input(1), op.Input(1) * 0.5 / Conj(op.Input(0)))};
}

Values RsqrtGrad(OpContext& op) {
  const Value y = Conj(op.Input(0));
  return {UnlessZero(op.Input(1), op.Input(1) * y * (y * y) * -0.5)};
}

Values ReciprocalGrad(OpContext& op) {
  const Value y = Conj(op.Input(0));
  return {UnlessZero(op.Input(1), -op.Input(1) * y * y)};
}

constexpr Translator kTranslators[] = {
    {"Relu", Unary<op::kRelu>},
    {"Relu6", Relu6},
    {"LeakyRelu", LeakyRelu},
    {"Elu", Unary<op::kElu>},
    {"Selu", Unary<op::kSelu>},
    {"Softplus", Unary<op::kSoftplus>},
    {"Softsign", Softsign},
    {"Softmax", SoftmaxOfRows},
    {"LogSoftmax", LogSoftmaxOfRows},
    {"SoftmaxCrossEntropyWithLogits", CrossEntropy, "loss backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropy, "loss backprop"},
    {"ReluGrad", ReluGrad},
    {"Relu6Grad", Relu6Grad},
    {"LeakyReluGrad", LeakyReluGrad},
    {"EluGrad", EluGrad},
    {"SeluGrad", SeluGrad},
    {"SoftplusGrad", SoftplusGrad},
    {"SoftsignGrad", SoftsignGrad},
    {"TanhGrad", TanhGrad},
    {"SigmoidGrad", SigmoidGrad},
    {"SqrtGrad", SqrtGrad},
    {"RsqrtGrad", RsqrtGrad},
    {"ReciprocalGrad InvGrad", ReciprocalGrad},
};

}  // namespace

Translators ActivationsTranslators() { return kTranslators; }

}  // namespace thaw::tf
