#include "core/targets/onnx/target.h"

#include "core/targets/onnx/model_files.h"

namespace thaw::onnx {

Plan Lower(Module& module, const TargetOptions& options) {
  Plan plan;
  try {
    const LoweredModel model = LowerModel(module, options);
    plan.opset = model.opset;
    for (const auto& [source, graph] : model.graphs) {
      for (const Node* node : graph.nodes) ++plan.op_counts[node->attrs().String("_op")];
    }
    for (Value constant : model.constants) plan.parameters += constant.constant()->size();
    if (model.complete) plan.files = LayOut(module, model, options);
  } catch (const Refusal& refusal) {
    module.diagnostics.push_back(refusal.diagnostic());
  }
  return plan;
}

}  // namespace thaw::onnx
