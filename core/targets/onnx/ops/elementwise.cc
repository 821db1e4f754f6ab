// Arithmetic, comparisons, logic and casts.
#include <cmath>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/compositions.h"
#include "core/targets/onnx/emitter.h"
#include "core/targets/onnx/gemm.h"

namespace thaw::onnx {
namespace {

constexpr TypeSet kWideUnsigned = {DType::kUInt32, DType::kUInt64};

Values LowerRelu(const Node& node, Emitter& onnx) {
  if (IsFloat(node.input(0).dtype())) return onnx.As("Relu", node.inputs());
  return {Max(node.input(0), 0)};
}

Values LowerClip(const Node& node, Emitter& onnx) {
  // A bound that is left out would be the largest finite number, not infinity.
  const Value x = node.input(0);
  return onnx.As("Clip", {x, ScalarLike(x, node.attrs().Float("min")),
                          ScalarLike(x, node.attrs().Float("max"))});
}

// The runtime drops adding 0 and multiplying by 1, and looks for those after rounding to float32.
bool PassesFor(float neutral, Value x) {
  if (x.dtype() != DType::kFloat64 || !(x.shape().elements() == 1)) return false;
  const double value = UniformValue(x).value_or(neutral);
  return value != neutral && std::abs(value) < 2 && static_cast<float>(value) == neutral;
}

Values LowerAdd(const Node& node, Emitter& onnx) {
  for (int side : {0, 1}) {
    const Node* product = node.input(side).producer(op::kMatMul);
    const Value bias = node.input(1 - side);
    if (product != nullptr && &product->graph() == &node.graph() && FitsGemm(*product) &&
        product->output().HasOneUse() && IsGemmBias(*product, bias)) {
      return AsGemm(*product, bias, onnx);
    }
  }
  const bool is_tiny = PassesFor(0, node.input(0)) || PassesFor(0, node.input(1));
  return onnx.As(is_tiny ? "Sum" : "Add", node.inputs());
}

Values LowerSub(const Node& node, Emitter& onnx) {
  if (PassesFor(0, node.input(1))) return {node.input(0) + -node.input(1)};
  return onnx.As("Sub", node.inputs());
}

Values LowerMul(const Node& node, Emitter& onnx) {
  if (PassesFor(1, node.input(0)) || PassesFor(1, node.input(1))) {
    return {-node.input(0) * -node.input(1)};
  }
  return onnx.As("Mul", node.inputs());
}

Values LowerDiv(const Node& node, Emitter& onnx) {
  const Value dividend = node.input(0);
  if (PassesFor(1, node.input(1))) return {-dividend / -node.input(1)};
  if (IsFloat(dividend.dtype()) || UniformValue(dividend) != 1) {
    return onnx.As("Div", node.inputs());
  }
  // The runtime would turn (1 / x) * y into y / x, for integers too.
  return {onnx.Barrier(onnx.As("Div", node.inputs())[0])};
}

Values LowerMod(const Node& node, Emitter& onnx) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (IsFloat(a.dtype())) return onnx.As("Mod", {a, b}, {{"fmod", 1}});
  if (IsUnsigned(a.dtype())) return onnx.As("Mod", {a, b});
  // With "fmod" the runtime goes through float64.
  return {a - a / b * b};
}

// The runtime's integer Pow goes through float64, so integers are squared and multiplied.
Values LowerPow(const Node& node, Emitter& onnx) {
  Value base = node.input(0);
  const Value exponent = node.input(1);
  if (IsFloat(base.dtype())) return onnx.As("Pow", node.inputs());
  if (!(base.shape() == node.output().shape())) base = Expand(base, ShapeOf(exponent));

  const double known = UniformValue(exponent).value_or(0);
  if (known >= 1 && known <= INT32_MAX) return {WholePower(base, static_cast<int64_t>(known))};
  const Value bits = Scalar(node.module(), DType::kInt64, 8 * SizeOf(base.dtype()));
  const Values initial = {FullLike(base, 1), base, exponent};
  return {While(bits, {}, initial, [](Value /*trip*/, const Values& carried) {
    const Value power = carried[0];
    const Value square = carried[1];
    const Value half = carried[2] / 2;
    return Trip{.carried = {Select(Equal(half * 2, carried[2]), power, power * square),
                            square * square, half}};
  })[0]};
}

Values LowerEqual(const Node& node, Emitter& onnx) {
  if (node.input(0).dtype() != DType::kString) return onnx.As("Equal", node.inputs());
  if (onnx.opset() < 19) {
    for (int side : {0, 1}) {
      const Tensor* word = node.input(side).constant();
      if (word == nullptr || word->rank() != 0) continue;
      const Value x = node.input(1 - side);
      const Attributes table = {
          {"keys_strings", word->Strings()}, {"values_int64s", Ints{1}}, {"default_int64", 0}};
      const Types found = {{DType::kInt64, x.shape()}};
      return {Cast(onnx.EmitIn(kMlDomain, 2, "LabelEncoder", {x}, table, found)[0], DType::kBool)};
    }
  }
  onnx.RequireOpset(19, "comparing strings");
  return onnx.As("Equal", node.inputs());
}

Values LowerSelect(const Node& node, Emitter& onnx) {
  if (node.output().dtype() != DType::kBool) return onnx.As("Where", node.inputs());
  const Value condition = node.input(0);
  return {Or(And(condition, node.input(1)), And(Not(condition), node.input(2)))};
}

Values LowerCast(const Node& node, Emitter& onnx) {
  return onnx.As("Cast", node.inputs(), {{"to", node.output().dtype()}});
}

constexpr Lowering kTable[] = {
    {.op = &op::kNeg, .same_as = "Neg", .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kAbs, .same_as = "Abs", .types = kF32F64 | kIntegers},
    {.op = &op::kSign, .same_as = "Sign", .types = kF32F64 | kIntegers},
    {.op = &op::kRelu, .lower = LowerRelu, .types = kF32F64 | kIntegers},
    {.op = &op::kFloor, .same_as = "Floor", .types = kF32F64},
    {.op = &op::kCeil, .same_as = "Ceil", .types = kF32F64},
    {.op = &op::kRound, .same_as = "Round", .types = kF32F64},
    {.op = &op::kIsNan, .same_as = "IsNaN", .types = kF32F64},
    {.op = &op::kIsInf, .same_as = "IsInf", .types = kF32F64},
    {.op = &op::kClip, .lower = LowerClip, .types = kF32F64},
    {.op = &op::kAdd, .lower = LowerAdd, .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kSub, .lower = LowerSub, .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kMul, .lower = LowerMul, .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kDiv, .lower = LowerDiv, .types = kWideNumbers | kWideUnsigned},
    {.op = &op::kMod, .lower = LowerMod, .types = kWideNumbers | kWideUnsigned},
    {.op = &op::kPow, .lower = LowerPow, .types = kWideNumbers | kWideUnsigned},
    {.op = &op::kMax, .same_as = "Max", .types = kWideNumbers | kWideUnsigned},
    {.op = &op::kMin, .same_as = "Min", .types = kWideNumbers | kWideUnsigned},
    {.op = &op::kEqual,
     .lower = LowerEqual,
     .types = kWideNumbers | TypeSet{DType::kBool, DType::kString},
     .nature = Nature::kWraps},
    {.op = &op::kLess, .same_as = "Less", .types = kWideNumbers, .nature = Nature::kOrders},
    {.op = &op::kLessEqual,
     .same_as = "LessOrEqual",
     .types = kWideNumbers,
     .nature = Nature::kOrders},
    {.op = &op::kNot, .same_as = "Not"},
    {.op = &op::kAnd, .same_as = "And"},
    {.op = &op::kOr, .same_as = "Or"},
    {.op = &op::kSelect,
     .lower = LowerSelect,
     .types = kWideNumbers | TypeSet{DType::kBool, DType::kUInt8, DType::kString},
     .nature = Nature::kWraps,
     .typed_operand = 1},
    {.op = &op::kCast, .lower = LowerCast},
};

}  // namespace

Lowerings ElementwiseLowerings() { return kTable; }

}  // namespace thaw::onnx
