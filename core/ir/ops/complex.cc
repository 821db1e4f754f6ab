#include "core/ir/ops/complex.h"

#include "core/ir/infer.h"
#include "core/ir/ops/elementwise.h"
#include "core/ir/ops/shaping.h"

namespace thaw {
namespace {

Types InferComplex(const Node& node) {
  const DType part = SharedDType(node, node.inputs());
  Expect(node, part == DType::kFloat32 || part == DType::kFloat64, "needs float32 or float64");
  return OneResult(part == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128,
                   Broadcast(node.input(0).shape(), node.input(1).shape()));
}

Types InferPart(const Node& node) {
  const Value x = node.input(0);
  Expect(node, IsComplex(x.dtype()), "needs complex numbers");
  return OneResult(PartType(x.dtype()), x.shape());
}

}  // namespace

namespace op {

const OpDef kComplex = {
    .name = "Complex", .min_inputs = 2, .infer = InferComplex, .axes = AxisUse::kElementwise};
const OpDef kReal = {.name = "Real", .infer = InferPart, .axes = AxisUse::kElementwise};
const OpDef kImag = {.name = "Imag", .infer = InferPart, .axes = AxisUse::kElementwise};

}  // namespace op

OpTable ComplexOps() {
  static constexpr const OpDef* kOps[] = {&op::kComplex, &op::kReal, &op::kImag};
  return kOps;
}

DType PartType(DType type) {
  if (!IsComplex(type)) return type;
  return type == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

Value Complex(Value real, Value imag) { return Make(op::kComplex, {real, imag}); }
Value AsType(Value x, DType type) {
  const Value real = Cast(x, PartType(type));
  return IsComplex(type) ? Complex(real, ScalarLike(real, 0)) : real;
}

Value Real(Value x) { return IsComplex(x.dtype()) ? Make(op::kReal, {x}) : x; }
Value Imag(Value x) { return IsComplex(x.dtype()) ? Make(op::kImag, {x}) : FullLike(x, 0); }
Value Conj(Value x) { return IsComplex(x.dtype()) ? Complex(Real(x), -Imag(x)) : x; }

}  // namespace thaw
