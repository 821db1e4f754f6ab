#include "core/passes/matching.h"

#include <algorithm>
#include <cmath>

#include "core/ir/builder.h"
#include "core/passes/axis_groups.h"

namespace thaw {

std::vector<const OpDef*> ElementwiseOpDefs() {
  std::vector<const OpDef*> ops;
  for (const OpDef* op : AllOps()) {
    if (op->axes == AxisUse::kElementwise && !op->has_effects) ops.push_back(op);
  }
  return ops;
}

bool IsFormula(const Node& node) {
  return node.op().infer != nullptr && !node.op().has_effects && node.bodies().empty();
}

void AppendNeeds(const Node& node, Values& values) {
  const Values captures = node.Captures();
  values.insert(values.end(), node.inputs().begin(), node.inputs().end());
  values.insert(values.end(), captures.begin(), captures.end());
}

bool IsPrivateTo(Value value, const Node& user) {
  const std::vector<Use>& uses = value.uses();
  return &value.node().graph() == &user.graph() && std::ssize(uses) <= user.input_count() &&
         std::all_of(uses.begin(), uses.end(), [&](const Use& use) { return use.user == &user; });
}

Value OnlyVariableOperand(const Node& node) {
  Value variable;
  for (const Value input : node.inputs()) {
    if (input.constant() != nullptr || input == variable) continue;
    if (variable) return {};
    variable = input;
  }
  if (!variable || node.output_count() != 1) return {};
  const auto is_scalar = [&](Value input) {
    return input == variable || input.shape() == Shape::Scalar();
  };
  const bool keeps_shape = variable.shape() == node.output().shape() ||
                           std::all_of(node.inputs().begin(), node.inputs().end(), is_scalar);
  return keeps_shape ? variable : Value();
}

std::optional<WithConstant> SplitConstant(const Node& node) {
  if (node.input_count() != 2 || node.input(0) == node.input(1)) return std::nullopt;
  const Value variable = OnlyVariableOperand(node);
  if (!variable) return std::nullopt;
  const bool constant_is_first = variable == node.input(1);
  return WithConstant{variable, node.input(constant_is_first ? 0 : 1), constant_is_first};
}

bool IsFiniteConstant(Value value) {
  constexpr int64_t kMostChecked = 1 << 20;
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || tensor->size() > kMostChecked) return false;
  const std::vector<double> elements = tensor->Doubles();
  return std::all_of(elements.begin(), elements.end(), [](double x) { return std::isfinite(x); });
}

std::optional<Tensor> PerChannel(Value constant, Value x, int axis) {
  if (!x.has_rank() || !x.dim(axis).is_static() || !IsFiniteConstant(constant)) return std::nullopt;
  const Tensor raised = Raised(*constant.constant(), x.rank());
  if (raised.dims()[x.shape().Axis(axis)] != raised.size()) return std::nullopt;
  return raised.Reshaped({raised.size()}).BroadcastTo({x.dim(axis).size()});
}

Values Rebuild(const Node& node, const Values& inputs) {
  return MakeAll(node.op(), inputs, node.attrs());
}

}  // namespace thaw
