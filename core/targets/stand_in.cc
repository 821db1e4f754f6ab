#include "core/targets/stand_in.h"

#include "core/ir/ops/elementwise.h"

namespace thaw {

std::optional<DType> StandIn(TypeSet kernels, Nature nature, DType dtype) {
  if (dtype == DType::kString || IsComplex(dtype)) return std::nullopt;
  if (dtype == DType::kUInt32 && nature == Nature::kWraps && kernels.Has(DType::kInt32)) {
    return DType::kInt32;
  }
  for (DType wider : {DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64}) {
    const bool same_kind = IsFloat(wider) == IsFloat(dtype);
    if (kernels.Has(wider) && HoldsAll(wider, dtype) && (same_kind || nature == Nature::kOrders)) {
      return wider;
    }
  }
  if (dtype == DType::kUInt64 && nature != Nature::kComputes && kernels.Has(DType::kInt64)) {
    return DType::kInt64;
  }
  return std::nullopt;
}

Values ComputeIn(DType stand_in, const Node& node, int typed_operand, Nature nature) {
  const DType dtype = node.input(typed_operand).dtype();
  // Flipping the top bit maps uint64 onto int64 in order.
  const bool flip = dtype == DType::kUInt64 && nature == Nature::kOrders;
  Values inputs = node.inputs();
  for (size_t i = typed_operand; i < inputs.size(); ++i) {
    if (inputs[i].dtype() != dtype) continue;
    inputs[i] = Cast(inputs[i], stand_in);
    if (flip) inputs[i] = inputs[i] + INT64_MIN;
  }
  Values results = MakeAll(node.op(), inputs, node.attrs());
  for (int i = 0; i < node.output_count(); ++i) {
    const DType wanted = node.output(i).dtype();
    if (results[i].dtype() == wanted) continue;
    results[i] = Cast(flip ? results[i] + INT64_MIN : results[i], wanted);
  }
  return results;
}

}  // namespace thaw
