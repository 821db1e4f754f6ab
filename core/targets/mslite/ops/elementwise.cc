// Arithmetic, comparisons and logic.
#include <cmath>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/compositions.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

Values LowerSign(const Node& node, Emitter& /*ms*/) {
  const Value x = node.input(0);
  if (!IsFloat(x.dtype())) return {Max(Min(x, 1), -1)};
  return {WithNanOf(x, Cast(Greater(x, 0), x.dtype()) - Cast(Less(x, 0), x.dtype()))};
}

Values LowerRelu(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  if (!IsFloat(x.dtype()) || NanMatters(x)) return {Max(x, 0)};
  return {Activation(ms, activation::kRelu, x)};
}

Values LowerClip(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const double min = node.attrs().Float("min");
  const double max = node.attrs().Float("max");
  if (NanMatters(x) || !(static_cast<float>(min) < static_cast<float>(max))) return {};
  if (min == 0 && max == 6) return {Activation(ms, activation::kRelu6, x)};
  return {Activation(ms, activation::kHardTanh, x, {{"min_val", min}, {"max_val", max}})};
}

Values LowerLeakyRelu(const Node& node, Emitter& ms) {
  return {Activation(ms, activation::kLeakyRelu, node.input(0),
                     {{"alpha", node.attrs().Float("alpha")}})};
}

// The kernel rounds some ties away from zero. Adding 2^23 rounds to even.
Values LowerRound(const Node& node, Emitter& /*ms*/) {
  constexpr double kWhole = 1 << 23;
  const Value x = node.input(0);
  const Value shift = Select(Less(x, 0), ScalarLike(x, -kWhole), kWhole);
  return {Select(Less(Abs(x), kWhole), x + shift - shift, x)};
}

Values LowerIsNan(const Node& node, Emitter& ms) {
  return {Comparison(ms, "NotEqual", node.input(0), node.input(0))};
}

Values LowerIsInf(const Node& node, Emitter& /*ms*/) {
  return {Equal(Abs(node.input(0)), HUGE_VAL)};
}

Values LowerArithmetic(const Node& node, Emitter& ms) {
  const std::pair<const OpDef*, std::string_view> primitives[] = {
      {&op::kAdd, "AddFusion"},  {&op::kSub, "SubFusion"}, {&op::kMul, "MulFusion"},
      {&op::kAnd, "LogicalAnd"}, {&op::kOr, "LogicalOr"},  {&op::kMod, "Mod"}};
  for (const auto& [op, primitive] : primitives) {
    if (node.Is(*op)) return {Arithmetic(ms, primitive, node.input(0), node.input(1))};
  }
  return {};
}

// The kernels divide integers in float32, unless there are too few to fill a vector register.
Values LowerDiv(const Node& node, Emitter& ms) {
  constexpr int64_t kFewestInRegister = 4;
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (IsFloat(a.dtype())) return {Arithmetic(ms, "DivFusion", a, b)};
  const Value multiple = a - Mod(a, b);
  const Dim count = node.output().shape().elements();
  if (count.is_static() && count.size() < kFewestInRegister) {
    return {Arithmetic(ms, "FloorDiv", multiple, b)};
  }
  // The estimate misses by a few hundred at most, which float32 then finds exactly.
  const Value divisor = Cast(b, DType::kFloat32);
  const Value estimate = Cast(Cast(multiple, DType::kFloat32) / divisor, a.dtype());
  const Value missed = Cast(multiple - estimate * b, DType::kFloat32) / divisor;
  return {estimate + Cast(Floor(missed + 0.5), a.dtype())};
}

// 2^0 to 2^31 in int32, where the last wraps.
Value PowersOfTwo(Module& module) {
  Ints powers;
  for (int bit = 0; bit < 32; ++bit) powers.push_back(int64_t{1} << bit);
  return Constant(module, Tensor::FromInts(DType::kInt32, {32}, powers));
}

// The bits of x as bools along a new last axis, the lowest first. Each is shifted into the sign.
Value Bits(Value x) {
  return Less(Unsqueeze(Cast(x, DType::kInt32), {-1}) * Reverse(PowersOfTwo(x.module()), {0}), 0);
}

Value IntegerPower(Value base, Value exponent) {
  const Value bits = Cast(Bits(exponent), base.dtype());
  Value power = ScalarLike(base, 1);
  for (int bit = 0; bit < 31; ++bit, base = base * base) {
    power = power * (At(bits, bit, -1) * (base - 1) + 1);
  }
  return power;
}

Values LowerPow(const Node& node, Emitter& ms) {
  Value base = node.input(0);
  Value exponent = node.input(1);
  if (!(base.shape() == node.output().shape())) base = Expand(base, ShapeOf(exponent));
  const std::optional<double> known = UniformValue(exponent);
  if (!IsFloat(base.dtype())) {
    if (known >= 1 && known <= INT32_MAX) return {WholePower(base, static_cast<int64_t>(*known))};
    return {IntegerPower(base, exponent)};
  }
  // The kernel first computes scale * base + shift, and only this shift keeps a negative zero.
  const auto power = [&](Value of) {
    return ms.As("PowFusion", {base, of}, {{"scale", 1.0}, {"shift", -0.0}})[0];
  };
  if (known) return {power(ScalarLike(base, *known))};
  // It takes the sign of each whole exponent from the first one.
  exponent = Expand(exponent, ShapeOf(base));
  const Value plain = power(Abs(exponent));
  return {Select(Less(exponent, 0), 1 / plain, plain)};
}

// Of a NaN and a number, Maximum gives its second operand.
Values LowerMax(const Node& node, Emitter& ms) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (!NanMatters(a)) return {Arithmetic(ms, "Maximum", a, b)};
  const Value nan_of_a = Arithmetic(ms, "Maximum", b, a);
  if (!NanMatters(b)) return {nan_of_a};
  return {Select(IsNan(nan_of_a), nan_of_a, Arithmetic(ms, "Maximum", a, b))};
}

// What Minimum makes of a NaN depends on the element's position.
Values LowerMin(const Node& node, Emitter& ms) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (NanMatters(a) || NanMatters(b)) return {-Max(-a, -b)};
  return {Arithmetic(ms, "Minimum", a, b)};
}

Values LowerComparison(const Node& node, Emitter& ms) {
  return {Comparison(ms, node.op().name, node.input(0), node.input(1))};
}

Values LowerNot(const Node& node, Emitter& ms) {
  const Node* equal = node.input(0).producer(op::kEqual);
  if (equal != nullptr && kF32I32.Has(Stored(equal->input(0).dtype()))) {
    return {Comparison(ms, "NotEqual", equal->input(0), equal->input(1))};
  }
  return ms.As("LogicalNot", node.inputs());
}

Values LowerBitwise(const Node& node, Emitter& /*ms*/) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const Value shared = Cast(And(Bits(a), Bits(b)), DType::kInt32) * PowersOfTwo(node.module());
  const Value both = Cast(ReduceSum(shared, {-1}), a.dtype());
  if (node.Is(op::kBitAnd)) return {both};
  return {node.Is(op::kBitOr) ? a - both + b : (a - both) + (b - both)};
}

Values LowerShiftLeft(const Node& node, Emitter& /*ms*/) {
  const Value x = node.input(0);
  return {
      Cast(Cast(x, DType::kInt32) * Gather(PowersOfTwo(node.module()), node.input(1)), x.dtype())};
}

Values LowerShiftRight(const Node& node, Emitter& /*ms*/) {
  constexpr int kLargestPositivePower = 30;
  const Value x = node.input(0);
  const Value count = node.input(1);
  const Value power = Gather(PowersOfTwo(node.module()), Min(count, kLargestPositivePower));
  return {Select(Greater(count, kLargestPositivePower), -Cast(Less(x, 0), x.dtype()),
                 FloorDiv(x, Cast(power, x.dtype())))};
}

// The kernel broadcasts only scalars, and not the condition.
Values LowerSelect(const Node& node, Emitter& ms) {
  const Shape& shape = node.output().shape();
  const auto is_scalar = [](Value x) { return x.has_rank() && x.rank() == 0; };
  if (const std::optional<double> known = UniformValue(node.input(0))) {
    const Value chosen = node.input(*known != 0 ? 1 : 2);
    if (chosen.shape() == shape) return {chosen};
  }
  Values inputs = node.inputs();
  for (const Value side : {node.input(1), node.input(2)}) {
    if (is_scalar(side) || inputs[0].shape() == shape || inputs[0].shape() == side.shape())
      continue;
    inputs[0] = Expand(inputs[0], ShapeOf(side));
  }
  for (Value& side : std::span(inputs).subspan(1)) {
    if (is_scalar(side) || side.shape() == shape || side.shape() == inputs[0].shape()) continue;
    side = Expand(side, ShapeOf(inputs[0]));
  }
  return ms.As("Where", inputs);
}

constexpr Lowering kTable[] = {
    {.op = &op::kNeg, .same_as = "Neg", .types = kF32I32},
    {.op = &op::kAbs, .same_as = "Abs", .types = kF32I32},
    {.op = &op::kSign, .lower = LowerSign, .types = kF32I32},
    {.op = &op::kRelu, .lower = LowerRelu, .types = kF32I32},
    {.op = &op::kClip, .lower = LowerClip, .types = kF32},
    {.op = &op::kLeakyRelu, .lower = LowerLeakyRelu, .types = kF32},
    {.op = &op::kFloor, .same_as = "Floor", .types = kF32},
    {.op = &op::kCeil, .same_as = "Ceil", .types = kF32},
    {.op = &op::kRound, .lower = LowerRound, .types = kF32},
    {.op = &op::kIsNan, .lower = LowerIsNan, .types = kF32},
    {.op = &op::kIsInf, .lower = LowerIsInf, .types = kF32},
    {.op = &op::kAdd, .lower = LowerArithmetic, .types = kF32I32},
    {.op = &op::kSub, .lower = LowerArithmetic, .types = kF32I32},
    {.op = &op::kMul, .lower = LowerArithmetic, .types = kF32I32},
    {.op = &op::kMod, .lower = LowerArithmetic, .types = kF32I32},
    {.op = &op::kDiv, .lower = LowerDiv, .types = kF32I32},
    {.op = &op::kPow, .lower = LowerPow, .types = kF32I32},
    {.op = &op::kMax, .lower = LowerMax, .types = kF32I32},
    {.op = &op::kMin, .lower = LowerMin, .types = kF32I32},
    {.op = &op::kEqual, .lower = LowerComparison, .types = kF32I32, .nature = Nature::kOrders},
    {.op = &op::kLess, .lower = LowerComparison, .types = kF32I32},
    {.op = &op::kLessEqual, .lower = LowerComparison, .types = kF32I32},
    {.op = &op::kNot, .lower = LowerNot},
    {.op = &op::kAnd, .lower = LowerArithmetic},
    {.op = &op::kOr, .lower = LowerArithmetic},
    {.op = &op::kBitAnd, .lower = LowerBitwise, .types = kI32},
    {.op = &op::kBitOr, .lower = LowerBitwise, .types = kI32},
    {.op = &op::kBitXor, .lower = LowerBitwise, .types = kI32},
    {.op = &op::kShiftLeft, .lower = LowerShiftLeft, .types = kI32},
    {.op = &op::kShiftRight, .lower = LowerShiftRight, .types = kI32},
    {.op = &op::kSelect, .lower = LowerSelect, .types = kF32I32, .typed_operand = 1},
};

}  // namespace

Lowerings ElementwiseLowerings() { return kTable; }

}  // namespace thaw::mslite
