#include "core/ir/ops/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/formulas.h"
#include "core/ir/infer.h"

namespace thaw {
namespace {

// Complex values pass here too; SplitComplex rewrites them, or refuses.
bool IsFractional(DType type) { return IsFloat(type) || IsComplex(type); }
bool IsNumber(DType type) { return IsInteger(type) || IsFractional(type); }
bool IsBool(DType type) { return type == DType::kBool; }
bool IsAnything(DType /*type*/) { return true; }

Shape BroadcastOperands(const Node& node) {
  Shape shape = node.input(0).shape();
  for (int i = 1; i < node.input_count(); ++i) shape = Broadcast(shape, node.input(i).shape());
  return shape;
}

// Whether a < b, or a <= b, where that is certain.
Dim CompareElements(const Dim& a, const Dim& b, bool or_equal) {
  if (a.is_static() && b.is_static()) return or_equal ? a.size() <= b.size() : a.size() < b.size();
  if (a == b) return or_equal;
  if (a.is_static() && b.is_size() && a.size() < (or_equal ? 1 : 0)) return 1;
  if (b.is_static() && a.is_size() && b.size() < (or_equal ? 0 : 1)) return 0;
  return {};
}

// One element of the result, from what is known of the operands' elements.
Dim ElementOf(const OpDef& def, const Dims& x) {
  if (&def == &op::kAdd) return x[0] + x[1];
  if (&def == &op::kSub) return x[0] - x[1];
  if (&def == &op::kMul) return x[0] * x[1];
  if (&def == &op::kDiv) return x[0] / x[1];
  if (&def == &op::kNeg) return x[0] * -1;
  if (&def == &op::kMod) return (x[0] / x[1]).is_unknown() ? Dim() : 0;
  if (&def == &op::kAbs) return x[0].is_size() ? x[0] : Dim();
  if (&def == &op::kLess) return CompareElements(x[0], x[1], false);
  if (&def == &op::kLessEqual) return CompareElements(x[0], x[1], true);
  if (&def == &op::kNot) return Dim(1) - x[0];
  if (&def == &op::kAnd) return x[0] * x[1];
  if (&def == &op::kOr) return Dim(1) - (Dim(1) - x[0]) * (Dim(1) - x[1]);
  if (&def == &op::kSelect && x[0].is_static()) return x[0] == 1 ? x[1] : x[2];
  if (&def == &op::kEqual) {
    if (x[0] == x[1]) return 1;
    const bool differ =
        CompareElements(x[0], x[1], false) == 1 || CompareElements(x[1], x[0], false) == 1;
    return differ ? 0 : Dim();
  }
  if (&def == &op::kMax || &def == &op::kMin) {
    const bool is_max = &def == &op::kMax;
    if (CompareElements(x[0], x[1], true) == 1) return x[is_max ? 1 : 0];
    if (CompareElements(x[1], x[0], true) == 1) return x[is_max ? 0 : 1];
  }
  return {};
}

Types ElementwiseResult(const Node& node, DType dtype) {
  Types types = OneResult(dtype, BroadcastOperands(node));
  const Dim count = types[0].shape.elements();
  if (IsFractional(dtype) || !count.is_static() || count.size() > kMaxContents) return types;
  std::vector<Dims> operands;
  for (const Value input : node.inputs()) {
    std::optional<Dims> contents = Contents(input);
    if (!contents || (contents->size() != 1 && count != static_cast<int64_t>(contents->size()))) {
      return types;
    }
    operands.push_back(*std::move(contents));
  }
  Dims contents(count.size());
  Dims elements(operands.size());
  for (size_t i = 0; i < contents.size(); ++i) {
    for (size_t k = 0; k < operands.size(); ++k) elements[k] = operands[k][i % operands[k].size()];
    contents[i] = ElementOf(node.op(), elements);
  }
  return WithContents(std::move(types), std::move(contents));
}

// kUnknown for `kResult` is the operands' type.
template <bool (*kAccepts)(DType), DType kResult = DType::kUnknown>
Types Infer(const Node& node) {
  const DType dtype = SharedDType(node, node.inputs());
  if (!kAccepts(dtype)) Refuse(Code::kUnsupportedForm, Cat(node.op().name, " cannot take ", dtype));
  return ElementwiseResult(node, kResult == DType::kUnknown ? dtype : kResult);
}

Types InferSelect(const Node& node) {
  Expect(node, node.input(0).dtype() == DType::kBool, "the condition is not bool");
  return ElementwiseResult(node, SharedDType(node, {node.input(1), node.input(2)}));
}

Types InferCast(const Node& node) {
  const DType from = SharedDType(node, node.inputs());
  const DType to = node.attrs().ElementType("to");
  if (SizeOf(from) == 0 || SizeOf(to) == 0) {
    Refuse(Code::kUnsupportedForm, Cat("there is no cast from ", from, " to ", to));
  }
  return WithContents(OneResult(to, node.input(0).shape()),
                      IsInteger(to) ? Contents(node.input(0)) : std::nullopt);
}

Values DecomposeLeakyRelu(const Node& node) {
  const Value x = node.input(0);
  return {Select(Greater(x, 0), x, x * node.attrs().Float("alpha"))};
}

Values DecomposeElu(const Node& node) {
  const Value x = node.input(0);
  return {Select(Greater(x, 0), x, Exp(x) - 1)};
}

Values DecomposeSelu(const Node& node) {
  // The constants of Klambauer et al., "Self-Normalizing Neural Networks".
  constexpr double kScale = 1.0507009873554805;
  constexpr double kAlpha = 1.6732632423543772;
  const Value x = node.input(0);
  return {Select(Greater(x, 0), x * kScale, (Exp(x) - 1) * (kScale * kAlpha))};
}

Values DecomposeErfc(const Node& node) { return {Erfc(node.input(0))}; }

Values DecomposeClip(const Node& node) {
  return {Min(Max(node.input(0), node.attrs().Float("min")), node.attrs().Float("max"))};
}

constexpr OpDef Unary(std::string_view name, Types (*infer)(const Node&),
                      Values (*decompose)(const Node&) = nullptr) {
  return {.name = name, .infer = infer, .axes = AxisUse::kElementwise, .decompose = decompose};
}

constexpr OpDef WithOperands(int count, std::string_view name, Types (*infer)(const Node&)) {
  return {.name = name, .min_inputs = count, .infer = infer, .axes = AxisUse::kElementwise};
}

// Whether the remainder of a truncating division lies on the other side of 0 from the divisor.
Value OvershootsFloor(Value remainder, Value divisor) {
  const std::optional<double> known = UniformValue(divisor);
  if (known) return *known > 0 ? Less(remainder, 0) : Greater(remainder, 0);
  return And(NotEqual(remainder, 0), NotEqual(Less(remainder, 0), Less(divisor, 0)));
}

// Whether truncating and flooring division of the two are certain to agree.
bool NeverNegative(Value a, Value b) {
  const auto is_never_negative = [](Value value) {
    const std::optional<Dims> contents = Contents(value);
    return contents && std::all_of(contents->begin(), contents->end(),
                                   [](const Dim& dim) { return dim.is_size(); });
  };
  return IsUnsigned(a.dtype()) || (is_never_negative(a) && is_never_negative(b));
}

}  // namespace

namespace op {
constexpr OpDef kNeg = Unary("Neg", Infer<IsNumber>);
constexpr OpDef kAbs = Unary("Abs", Infer<IsNumber>);
constexpr OpDef kSign = Unary("Sign", Infer<IsNumber>);
constexpr OpDef kRelu = Unary("Relu", Infer<IsNumber>);
constexpr OpDef kFloor = Unary("Floor", Infer<IsFractional>);
constexpr OpDef kCeil = Unary("Ceil", Infer<IsFractional>);
constexpr OpDef kRound = Unary("Round", Infer<IsFractional>);
constexpr OpDef kSqrt = Unary("Sqrt", Infer<IsFractional>);
constexpr OpDef kExp = Unary("Exp", Infer<IsFractional>);
constexpr OpDef kLog = Unary("Log", Infer<IsFractional>);
constexpr OpDef kSin = Unary("Sin", Infer<IsFractional>);
constexpr OpDef kCos = Unary("Cos", Infer<IsFractional>);
constexpr OpDef kTan = Unary("Tan", Infer<IsFractional>);
constexpr OpDef kAsin = Unary("Asin", Infer<IsFractional>);
constexpr OpDef kAcos = Unary("Acos", Infer<IsFractional>);
constexpr OpDef kAtan = Unary("Atan", Infer<IsFractional>);
constexpr OpDef kSinh = Unary("Sinh", Infer<IsFractional>);
constexpr OpDef kCosh = Unary("Cosh", Infer<IsFractional>);
constexpr OpDef kTanh = Unary("Tanh", Infer<IsFractional>);
constexpr OpDef kAsinh = Unary("Asinh", Infer<IsFractional>);
constexpr OpDef kAcosh = Unary("Acosh", Infer<IsFractional>);
constexpr OpDef kAtanh = Unary("Atanh", Infer<IsFractional>);
constexpr OpDef kErf = Unary("Erf", Infer<IsFractional>);
constexpr OpDef kSigmoid = Unary("Sigmoid", Infer<IsFractional>);
constexpr OpDef kSoftplus = Unary("Softplus", Infer<IsFractional>);
constexpr OpDef kIsNan = Unary("IsNan", Infer<IsFloat, DType::kBool>);
constexpr OpDef kIsInf = Unary("IsInf", Infer<IsFloat, DType::kBool>);
constexpr OpDef kNot = Unary("Not", Infer<IsBool>);
constexpr OpDef kLeakyRelu = Unary("LeakyRelu", Infer<IsFloat>, DecomposeLeakyRelu);
constexpr OpDef kElu = Unary("Elu", Infer<IsFloat>, DecomposeElu);
constexpr OpDef kSelu = Unary("Selu", Infer<IsFloat>, DecomposeSelu);
constexpr OpDef kErfc = Unary("Erfc", Infer<IsFloat>, DecomposeErfc);
constexpr OpDef kClip = Unary("Clip", Infer<IsFloat>, DecomposeClip);
constexpr OpDef kAdd = WithOperands(2, "Add", Infer<IsNumber>);
constexpr OpDef kSub = WithOperands(2, "Sub", Infer<IsNumber>);
constexpr OpDef kMul = WithOperands(2, "Mul", Infer<IsNumber>);
constexpr OpDef kDiv = WithOperands(2, "Div", Infer<IsNumber>);
constexpr OpDef kMod = WithOperands(2, "Mod", Infer<IsNumber>);
constexpr OpDef kPow = WithOperands(2, "Pow", Infer<IsNumber>);
constexpr OpDef kMax = WithOperands(2, "Max", Infer<IsNumber>);
constexpr OpDef kMin = WithOperands(2, "Min", Infer<IsNumber>);
constexpr OpDef kEqual = WithOperands(2, "Equal", Infer<IsAnything, DType::kBool>);
constexpr OpDef kLess = WithOperands(2, "Less", Infer<IsNumber, DType::kBool>);
constexpr OpDef kLessEqual = WithOperands(2, "LessEqual", Infer<IsNumber, DType::kBool>);
constexpr OpDef kAnd = WithOperands(2, "And", Infer<IsBool>);
constexpr OpDef kOr = WithOperands(2, "Or", Infer<IsBool>);
constexpr OpDef kBitAnd = WithOperands(2, "BitAnd", Infer<IsInteger>);
constexpr OpDef kBitOr = WithOperands(2, "BitOr", Infer<IsInteger>);
constexpr OpDef kBitXor = WithOperands(2, "BitXor", Infer<IsInteger>);
constexpr OpDef kShiftLeft = WithOperands(2, "ShiftLeft", Infer<IsInteger>);
constexpr OpDef kShiftRight = WithOperands(2, "ShiftRight", Infer<IsInteger>);
constexpr OpDef kSelect = WithOperands(3, "Select", InferSelect);
constexpr OpDef kCast = Unary("Cast", InferCast);
}  // namespace op

OpTable ElementwiseOps() {
  static constexpr std::array kOps = {
      &op::kNeg,        &op::kAbs,    &op::kSign,  &op::kRelu,      &op::kFloor,
      &op::kCeil,       &op::kRound,  &op::kSqrt,  &op::kExp,       &op::kLog,
      &op::kSin,        &op::kCos,    &op::kTan,   &op::kAsin,      &op::kAcos,
      &op::kAtan,       &op::kSinh,   &op::kCosh,  &op::kTanh,      &op::kAsinh,
      &op::kAcosh,      &op::kAtanh,  &op::kErf,   &op::kSigmoid,   &op::kSoftplus,
      &op::kIsNan,      &op::kIsInf,  &op::kNot,   &op::kLeakyRelu, &op::kElu,
      &op::kSelu,       &op::kErfc,   &op::kClip,  &op::kAdd,       &op::kSub,
      &op::kMul,        &op::kDiv,    &op::kMod,   &op::kPow,       &op::kMax,
      &op::kMin,        &op::kEqual,  &op::kLess,  &op::kLessEqual, &op::kAnd,
      &op::kOr,         &op::kBitAnd, &op::kBitOr, &op::kBitXor,    &op::kShiftLeft,
      &op::kShiftRight, &op::kSelect, &op::kCast};
  return kOps;
}

Value Abs(Value x) { return Make(op::kAbs, {x}); }
Value Sign(Value x) { return Make(op::kSign, {x}); }
Value Relu(Value x) { return Make(op::kRelu, {x}); }
Value Floor(Value x) { return Make(op::kFloor, {x}); }
Value Ceil(Value x) { return Make(op::kCeil, {x}); }
Value Round(Value x) { return Make(op::kRound, {x}); }
Value Sqrt(Value x) { return Make(op::kSqrt, {x}); }
Value Exp(Value x) { return Make(op::kExp, {x}); }
Value Log(Value x) { return Make(op::kLog, {x}); }
Value Sin(Value x) { return Make(op::kSin, {x}); }
Value Cos(Value x) { return Make(op::kCos, {x}); }
Value Tanh(Value x) { return Make(op::kTanh, {x}); }
Value Sigmoid(Value x) { return Make(op::kSigmoid, {x}); }
Value Softplus(Value x) { return Make(op::kSoftplus, {x}); }
Value IsNan(Value x) { return Make(op::kIsNan, {x}); }
Value IsInf(Value x) { return Make(op::kIsInf, {x}); }
Value Not(Value x) { return Make(op::kNot, {x}); }
Value operator-(Value x) { return Make(op::kNeg, {x}); }

Value Clip(Value x, double min, double max) {
  if (!IsFloat(x.dtype())) return Min(Max(x, min), max);
  return Make(op::kClip, {x}, {{"min", min}, {"max", max}});
}

Value Binary(const OpDef& op, const Operand& a, const Operand& b) {
  const Value left = a.Beside(b.value());
  return Make(op, {left, b.Beside(left)});
}

Value operator+(const Operand& a, const Operand& b) { return Binary(op::kAdd, a, b); }
Value operator-(const Operand& a, const Operand& b) { return Binary(op::kSub, a, b); }
Value operator*(const Operand& a, const Operand& b) { return Binary(op::kMul, a, b); }
Value operator/(const Operand& a, const Operand& b) { return Binary(op::kDiv, a, b); }
Value Mod(const Operand& a, const Operand& b) { return Binary(op::kMod, a, b); }
Value Pow(const Operand& a, const Operand& b) { return Binary(op::kPow, a, b); }
Value Max(const Operand& a, const Operand& b) { return Binary(op::kMax, a, b); }
Value Min(const Operand& a, const Operand& b) { return Binary(op::kMin, a, b); }
Value Equal(const Operand& a, const Operand& b) { return Binary(op::kEqual, a, b); }
Value Less(const Operand& a, const Operand& b) { return Binary(op::kLess, a, b); }
Value LessEqual(const Operand& a, const Operand& b) { return Binary(op::kLessEqual, a, b); }
Value NotEqual(const Operand& a, const Operand& b) { return Not(Equal(a, b)); }
Value Greater(const Operand& a, const Operand& b) { return Less(b, a); }
Value GreaterEqual(const Operand& a, const Operand& b) { return LessEqual(b, a); }
Value And(Value a, Value b) { return Make(op::kAnd, {a, b}); }
Value Or(Value a, Value b) { return Make(op::kOr, {a, b}); }

Value FloorDiv(const Operand& a, const Operand& b) {
  const Value dividend = a.Beside(b.value());
  const Value divisor = b.Beside(dividend);
  const Value quotient = dividend / divisor;
  if (!IsInteger(quotient.dtype())) return Floor(quotient);
  if (NeverNegative(dividend, divisor)) return quotient;
  return quotient - Cast(OvershootsFloor(dividend - quotient * divisor, divisor), quotient.dtype());
}

Value FloorMod(const Operand& a, const Operand& b) {
  const Value dividend = a.Beside(b.value());
  const Value divisor = b.Beside(dividend);
  const Value remainder = Mod(dividend, divisor);
  if (NeverNegative(dividend, divisor)) return remainder;
  return Select(OvershootsFloor(remainder, divisor), remainder + divisor, remainder);
}

Value Select(Value condition, const Operand& a, const Operand& b) {
  const Value when_true = a.Beside(b.value());
  return Make(op::kSelect, {condition, when_true, b.Beside(when_true)});
}

Value Cast(Value x, DType to) { return x.dtype() == to ? x : Make(op::kCast, {x}, {{"to", to}}); }

}  // namespace thaw
