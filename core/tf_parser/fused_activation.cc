#include "core/tf_parser/fused_activation.h"

#include <numbers>

#include "core/base/text.h"
#include "core/ir/ops/layers.h"

namespace thaw::tf {

Value FusedActivation(const OpContext& op, std::string_view step, Value x) {
  if (step == "Relu") return Relu(x);
  if (step == "Relu6") return Clip(x, 0, 6);
  if (step == "Elu") return Make(op::kElu, {x});
  if (step == "Tanh") return Tanh(x);
  if (step == "Sigmoid") return Sigmoid(x);
  if (step == "LeakyRelu") {
    return Make(op::kLeakyRelu, {x}, {{"alpha", op.Float("leakyrelu_alpha", 0.2)}});
  }
  if (step == "_FusedHardSwish") return x * (Clip(x + 3, 0, 6) / 6);
  if (step == "GeluExact") return x * 0.5 * (Make(op::kErf, {x / std::numbers::sqrt2}) + 1);
  op.Require(step == "GeluApproximate", Cat("has the unknown fused op '", step, "'"),
             "export the graph before Grappler optimises it");
  return x * 0.5 * (Tanh((x + Pow(x, 3) * kGeluCubic) * kGeluSlope) + 1);
}

}  // namespace thaw::tf
