#include "core/targets/onnx/lower_node.h"

#include <optional>

#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/ops/elementwise.h"
#include "core/targets/onnx/target.h"

namespace thaw::onnx {
namespace {

// The type in which a node of type `dtype` gives the same results.
std::optional<DType> StandIn(const Lowering& lowering, DType dtype) {
  if (dtype == DType::kString || IsComplex(dtype)) return std::nullopt;
  if (dtype == DType::kUInt32 && lowering.nature == Nature::kWraps &&
      lowering.types.Has(DType::kInt32)) {
    return DType::kInt32;
  }
  for (DType wider : {DType::kInt32, DType::kInt64, DType::kFloat32, DType::kFloat64}) {
    const bool same_kind = IsFloat(wider) == IsFloat(dtype);
    if (lowering.types.Has(wider) && HoldsAll(wider, dtype) &&
        (same_kind || lowering.nature == Nature::kOrders)) {
      return wider;
    }
  }
  if (dtype == DType::kUInt64 && lowering.nature != Nature::kComputes &&
      lowering.types.Has(DType::kInt64)) {
    return DType::kInt64;
  }
  return std::nullopt;
}

bool TakesType(const Lowering& lowering, DType dtype, const TargetOptions& options) {
  if (lowering.types.Has(dtype)) return true;
  return dtype == DType::kFloat16 && lowering.types.Has(DType::kFloat32) &&
         options.stays_float16 != nullptr && options.stays_float16(*lowering.op);
}

// The node again, with its operands cast to `stand_in` and its results cast back.
Values ComputeIn(DType stand_in, const Node& node, const Lowering& lowering) {
  const DType dtype = node.input(lowering.typed_operand).dtype();
  // Flipping the top bit maps uint64 onto int64 in order.
  const bool flip = dtype == DType::kUInt64 && lowering.nature == Nature::kOrders;
  Values inputs = node.inputs();
  for (size_t i = lowering.typed_operand; i < inputs.size(); ++i) {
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

}  // namespace

Values LowerNode(const Node& node, const Lowering* lowering, Emitter& onnx, bool allow_float32,
                 Diagnostics& warnings) {
  const OpDef& op = node.op();
  if (op.decompose != nullptr && (lowering == nullptr || onnx.opset() < lowering->since)) {
    return op.decompose(node);
  }
  if (lowering == nullptr) Refuse(Code::kUnsupportedByTarget, Cat("ONNX has no ", op.name));
  onnx.RequireOpset(lowering->since, op.name);

  const int typed = lowering->typed_operand;
  if (typed >= node.input_count() || node.input(typed).type().list ||
      TakesType(*lowering, node.input(typed).dtype(), onnx.options())) {
    return lowering->lower != nullptr ? lowering->lower(node, onnx)
                                      : onnx.As(lowering->same_as, node.inputs());
  }

  const DType dtype = node.input(typed).dtype();
  if (std::optional<DType> stand_in = StandIn(*lowering, dtype)) {
    return ComputeIn(*stand_in, node, *lowering);
  }
  if (lowering->otherwise != nullptr) {
    Values results = lowering->otherwise(node, onnx);
    if (!results.empty()) return results;
  }
  if (op.decompose != nullptr) return op.decompose(node);

  const std::string lack = Cat("ONNX Runtime has no ", op.name, " for ", dtype);
  if (dtype != DType::kFloat64 || !lowering->types.Has(DType::kFloat32)) {
    Refuse(Code::kUnsupportedByTarget, lack, "cast the operands to another type in the model");
  }
  if (!allow_float32) {
    Refuse(Code::kUnsupportedByTarget, lack, "pass --allow-float32 to compute it in float32");
  }
  warnings.push_back(node.module().About(node, {.severity = Severity::kWarning,
                                                .code = Code::kApproximated,
                                                .message = Cat(lack, "; computed in float32")}));
  return ComputeIn(DType::kFloat32, node, *lowering);
}

}  // namespace thaw::onnx
