#include "core/targets/onnx/lower_node.h"

#include <optional>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/targets/onnx/target.h"

namespace thaw::onnx {
namespace {

bool TakesType(const Lowering& lowering, DType dtype, const TargetOptions& options) {
  if (lowering.types.Has(dtype)) return true;
  return dtype == DType::kFloat16 && lowering.types.Has(DType::kFloat32) &&
         options.stays_float16 != nullptr && options.stays_float16(*lowering.op);
}

}  // namespace

Values LowerNode(const Node& node, const Lowering* lowering, Emitter& onnx) {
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
  if (std::optional<DType> stand_in = StandIn(lowering->types, lowering->nature, dtype)) {
    return ComputeIn(*stand_in, node, typed, lowering->nature);
  }
  if (lowering->otherwise != nullptr) {
    Values results = lowering->otherwise(node, onnx);
    if (!results.empty()) return results;
  }
  if (op.decompose != nullptr) return op.decompose(node);

  Refuse(Code::kUnsupportedByTarget, Cat("ONNX Runtime has no ", op.name, " for ", dtype),
         "cast the operands to another type in the model");
}

}  // namespace thaw::onnx
