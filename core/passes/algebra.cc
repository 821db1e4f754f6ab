// Identities of elementwise ops. Each holds for NaN, infinities and signed zeros too.
#include <algorithm>
#include <cmath>

#include "core/ir/ops.h"
#include "core/ir/ops/random.h"
#include "core/passes/axis_groups.h"
#include "core/passes/matching.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

bool IsNeutral(const Node& node, const WithConstant& operands, double value) {
  if (node.Is(op::kMul) || node.Is(op::kAnd)) return value == 1;
  if (node.Is(op::kOr)) return value == 0;
  const bool is_float = IsFloat(operands.constant.dtype());
  // -0 + 0 is 0, so among floats only -0 adds nothing.
  const bool may_be_minus_zero = is_float && !operands.variable.node().Is(op::kRandomUniform);
  if (node.Is(op::kAdd)) return value == 0 && (!may_be_minus_zero || std::signbit(value));
  if (operands.constant_is_first) return false;
  return node.Is(op::kSub) ? value == 0 && !std::signbit(value) : value == 1;
}

bool DropNeutralOperand(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = SplitConstant(node);
  const std::optional<double> value = operands ? UniformValue(operands->constant) : std::nullopt;
  if (!operands || !value || !IsNeutral(node, *operands, *value))
    return rewriter.Decline("no neutral operand");
  return rewriter.Replace(node, operands->variable);
}

// x AND false, x OR true.
bool DecideLogic(Node& node, Rewriter& rewriter) {
  const std::optional<WithConstant> operands = SplitConstant(node);
  const double deciding = node.Is(op::kOr) ? 1 : 0;
  if (!operands || UniformValue(operands->constant) != deciding)
    return rewriter.Decline("undecided");
  return rewriter.Replace(node, FullLike(operands->variable, deciding));
}

bool DecideSelect(Node& node, Rewriter& rewriter) {
  const Node* fill = node.input(0).producer(op::kExpand);
  const std::optional<double> condition =
      UniformValue(fill != nullptr ? fill->input(0) : node.input(0));
  if (!condition && node.input(1) != node.input(2)) return rewriter.Decline("undecided");
  const Value chosen = node.input(condition == 0 ? 2 : 1);
  if (chosen.shape() != node.output().shape()) return rewriter.Decline("it also broadcasts");
  return rewriter.Replace(node, chosen);
}

bool SwapNegatedSelect(Node& node, Rewriter& rewriter) {
  const Node* negation = node.input(0).producer(op::kNot);
  if (negation == nullptr) return rewriter.Decline("the condition is not negated");
  return rewriter.Replace(node, Select(negation->input(0), node.input(2), node.input(1)));
}

bool CancelInvolution(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0).producer(node.op());
  return inner != nullptr && rewriter.Replace(node, inner->input(0));
}

bool MergeCasts(Node& node, Rewriter& rewriter) {
  const DType to = node.output().dtype();
  if (node.input(0).dtype() == to) return rewriter.Replace(node, node.input(0));
  const Node* inner = node.input(0).producer(op::kCast);
  if (inner == nullptr) return rewriter.Decline("no cast before it");
  const Value x = inner->input(0);
  const DType between = node.input(0).dtype();
  if (!HoldsAll(between, x.dtype())) return rewriter.Decline("the first cast loses something");
  if (IsFloat(between) && IsInteger(x.dtype()) && IsInteger(to) && !HoldsAll(to, x.dtype())) {
    return rewriter.Decline("an integer wraps where a float does not");
  }
  return rewriter.Replace(node, Cast(x, to));
}

struct Clamp {
  Value x;
  double min = -INFINITY;
  double max = INFINITY;
};

std::optional<Clamp> AsClamp(const Node& node) {
  if (node.output_count() != 1 || !IsFloat(node.output().dtype())) return std::nullopt;
  if (node.Is(op::kRelu)) return Clamp{node.input(0), 0};
  if (node.Is(op::kClip))
    return Clamp{node.input(0), node.attrs().Float("min"), node.attrs().Float("max")};
  if (!node.Is(op::kMax) && !node.Is(op::kMin)) return std::nullopt;
  const std::optional<WithConstant> operands = SplitConstant(node);
  const std::optional<double> bound = operands ? UniformValue(operands->constant) : std::nullopt;
  if (!operands || !bound || std::isnan(*bound)) return std::nullopt;
  return node.Is(op::kMax) ? Clamp{operands->variable, *bound}
                           : Clamp{operands->variable, -INFINITY, *bound};
}

bool MergeClamps(Node& node, Rewriter& rewriter) {
  std::optional<Clamp> clamp = AsClamp(node);
  if (!clamp) return rewriter.Decline("no clamp");
  const std::optional<Clamp> inner = AsClamp(clamp->x.node());
  if (inner && IsPrivateTo(clamp->x, node)) {
    clamp = {inner->x, std::max(inner->min, clamp->min), std::min(inner->max, clamp->max)};
  } else if (!node.Is(op::kMax) || clamp->min != 0) {
    return rewriter.Decline("it stands alone");
  }
  if (clamp->min > clamp->max) return rewriter.Decline("the ranges do not meet");
  const bool is_relu = clamp->min == 0 && std::isinf(clamp->max);
  return rewriter.Replace(node, is_relu ? Relu(clamp->x) : Clip(clamp->x, clamp->min, clamp->max));
}

// An elementwise op broadcasts by itself, where its other operands give it the same shape.
bool DropExpand(Node& node, Rewriter& rewriter) {
  for (int i = 0; i < node.input_count(); ++i) {
    // A fill is one still when it is reshaped.
    const bool is_reshaped = IsReshape(node.input(i).node());
    const Node* expand =
        (is_reshaped ? node.input(i).node().input(0) : node.input(i)).producer(op::kExpand);
    if (expand == nullptr || (is_reshaped && expand->input(0).shape() != Shape::Scalar())) continue;
    Shape shape = expand->input(0).shape();
    for (int k = 0; k < node.input_count(); ++k) {
      if (k != i) shape = Broadcast(shape, node.input(k).shape());
    }
    if (shape == node.output().shape()) return rewriter.SetInput(node, i, expand->input(0));
  }
  return rewriter.Decline("every Expand is needed");
}

// What is done to each element of a fill is done once, to its value.
bool ComputeBeforeFill(Node& node, Rewriter& rewriter) {
  const Value variable = OnlyVariableOperand(node);
  const Node* fill = variable ? variable.producer(op::kExpand) : nullptr;
  if (fill == nullptr || fill->input(0).shape().elements() != 1) return rewriter.Decline("no fill");
  Values inputs = node.inputs();
  std::replace(inputs.begin(), inputs.end(), variable, fill->input(0));
  return rewriter.Replace(node, Expand(Rebuild(node, inputs)[0], fill->input(1)));
}

// Keras wraps negative indices around itself, as Gather does anyway.
bool DropIndexWrapping(Node& node, Rewriter& rewriter) {
  const Node* select = node.input(1).producer(op::kSelect);
  if (select == nullptr) return rewriter.Decline("the indices are plain");
  const Value indices = select->input(2);
  const Node* is_negative = select->input(0).producer(op::kLess);
  const Node* wrapped = select->input(1).producer(op::kAdd);
  const Dim size = node.input(0).dim(node.attrs().Int("axis"));
  if (is_negative == nullptr || wrapped == nullptr || !size.is_static() ||
      is_negative->input(0) != indices || wrapped->input(0) != indices ||
      UniformValue(is_negative->input(1)) != 0 ||
      UniformValue(wrapped->input(1)) != static_cast<double>(size.size()) ||
      indices.shape() != node.input(1).shape()) {
    return rewriter.Decline("they are chosen otherwise");
  }
  return rewriter.SetInput(node, 1, indices);
}

}  // namespace

Rules AlgebraRules() {
  return {
      {"drop-neutral-operand",
       {&op::kAdd, &op::kSub, &op::kMul, &op::kDiv, &op::kPow, &op::kAnd, &op::kOr},
       DropNeutralOperand},
      {"decide-logic", {&op::kAnd, &op::kOr}, DecideLogic},
      {"decide-select", {&op::kSelect}, DecideSelect},
      {"swap-negated-select", {&op::kSelect}, SwapNegatedSelect},
      {"cancel-involution", {&op::kNeg, &op::kNot}, CancelInvolution},
      {"merge-casts", {&op::kCast}, MergeCasts},
      {"merge-clamps", {&op::kRelu, &op::kClip, &op::kMax, &op::kMin}, MergeClamps},
      {"drop-index-wrapping", {&op::kGather}, DropIndexWrapping},
      {"drop-expand", ElementwiseOpDefs(), DropExpand},
      {"compute-before-fill", ElementwiseOpDefs(), ComputeBeforeFill},
  };
}

}  // namespace thaw
