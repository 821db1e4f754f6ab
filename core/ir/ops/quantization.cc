#include "core/ir/ops/quantization.h"

#include <memory>

#include "core/ir/infer.h"
#include "core/ir/ops/elementwise.h"

namespace thaw {
namespace {

Shape CheckedShape(const Node& node) {
  const Value scale = node.input(1);
  const Value zero_point = node.input(2);
  Expect(node, scale.dtype() == DType::kFloat32, "takes a float32 scale");
  const bool is_signed = node.Is(op::kDequantize) && zero_point.dtype() == DType::kInt8;
  Expect(node, is_signed || zero_point.dtype() == DType::kUInt8, "takes a uint8 zero point");
  return Broadcast(node.input(0).shape(), Broadcast(scale.shape(), zero_point.shape()));
}

Types InferQuantize(const Node& node) {
  Expect(node, node.input(0).dtype() == DType::kFloat32, "takes float32");
  Type type = {node.input(2).dtype(), CheckedShape(node)};
  const Tensor* scale = node.input(1).constant();
  const Tensor* zero_point = node.input(2).constant();
  if (scale != nullptr && zero_point != nullptr && type.shape.has_rank()) {
    const int64_t axis = ScaledAxis(node);
    type.quantization = std::make_shared<const Quantization>(Quantization{
        scale->Doubles(), zero_point->Integers(), axis == 0 ? 0 : type.shape.Axis(axis)});
  }
  return {type};
}

Types InferDequantize(const Node& node) {
  SharedDType(node, {node.input(0), node.input(2)});
  return OneResult(DType::kFloat32, CheckedShape(node));
}

Values DecomposeQuantize(const Node& node) {
  const Value level = Round(node.input(0) / node.input(1)) + Cast(node.input(2), DType::kFloat32);
  return {Cast(Clip(level, 0, UINT8_MAX), DType::kUInt8)};
}

Values DecomposeDequantize(const Node& node) {
  return {(Cast(node.input(0), DType::kFloat32) - Cast(node.input(2), DType::kFloat32)) *
          node.input(1)};
}

}  // namespace

const OpDef op::kQuantize = {.name = "Quantize",
                             .min_inputs = 3,
                             .infer = InferQuantize,
                             .axes = AxisUse::kElementwise,
                             .decompose = DecomposeQuantize};
const OpDef op::kDequantize = {.name = "Dequantize",
                               .min_inputs = 3,
                               .infer = InferDequantize,
                               .axes = AxisUse::kElementwise,
                               .decompose = DecomposeDequantize};

OpTable QuantizationOps() {
  static constexpr const OpDef* kOps[] = {&op::kQuantize, &op::kDequantize};
  return kOps;
}

Value Quantize(Value x, Value scale, Value zero_point) {
  return Make(op::kQuantize, {x, scale, zero_point});
}

Value Dequantize(Value codes, Value scale, Value zero_point) {
  return Make(op::kDequantize, {codes, scale, zero_point});
}

int64_t ScaledAxis(const Node& node) {
  const Value scale = node.input(1);
  for (int64_t axis = -scale.rank(); axis < 0; ++axis) {
    if (!(scale.dim(axis) == 1)) return axis;
  }
  return 0;
}

}  // namespace thaw
