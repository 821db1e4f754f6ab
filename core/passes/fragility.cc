#include "core/passes/fragility.h"

#include <algorithm>

#include "core/ir/ops.h"
#include "core/ir/ops/blocks.h"
#include "core/ir/ops/image.h"
#include "core/ir/ops/quantization.h"

namespace thaw {

bool IsAmong(const OpDef& op, std::initializer_list<const OpDef*> ops) {
  return std::ranges::find(ops, &op) != ops.end();
}

bool OnlyMovesElements(const OpDef& op) {
  return IsAmong(op, {&op::kReshape, &op::kSqueeze, &op::kUnsqueeze, &op::kTranspose, &op::kExpand,
                      &op::kConcat, &op::kSplit, &op::kSlice, &op::kPad, &op::kTile, &op::kGather,
                      &op::kGatherElements, &op::kGatherNd, &op::kSpaceToBatch, &op::kBatchToSpace,
                      &op::kSpaceToDepth, &op::kDepthToSpace});
}

bool IsCarried(Value value) {
  return value.node().Is(op::kParameter) && value.node().graph().owner() != nullptr;
}

Value InitialValueOf(Value variable) {
  const Graph& body = variable.node().graph();
  const auto position = std::ranges::find(body.parameters(), variable) - body.parameters().begin();
  return body.owner()->input(static_cast<int>(position) + 1);
}

Fragility::Fragility(const Module& module) : needs_(module.node_count()) {
  const std::vector<Node*> order = module.main().OrderedWithBodies();
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const Node& node = **next;
    for (const Graph* body : node.bodies()) {
      for (const Value result : body->results()) Raise(result, needs_[node.id()]);
    }
    for (int i = 0; i < node.input_count(); ++i) Raise(node.input(i), NeedOfOperand(node, i));
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as bodies nest, which is limited.
void Fragility::Raise(Value value, Need need) {
  if (!IsFloat(value.dtype())) return;
  Need& known = needs_[value.node().id()];
  if (need <= known) return;
  known = need;
  if (IsCarried(value)) Raise(InitialValueOf(value), need);
}

Need Fragility::NeedOfOperand(const Node& node, int operand) const {
  const OpDef& op = node.op();
  if (IsAmong(op, {&op::kFloor, &op::kCeil, &op::kRound, &op::kMod, &op::kEqual, &op::kRange,
                   &op::kQuantize}) ||
      (node.Is(op::kCast) && IsInteger(node.output().dtype()))) {
    return Need::kExactValues;
  }
  const bool magnifies =
      IsAmong(op, {&op::kLog, &op::kExp, &op::kPow, &op::kSqrt, &op::kSin, &op::kCos, &op::kTan,
                   &op::kAsin, &op::kAcos, &op::kSinh, &op::kCosh, &op::kAcosh, &op::kAtanh,
                   &op::kCumSum, &op::kReduceProd, &op::kNonMaxSuppression}) ||
      (node.Is(op::kDiv) && operand == 1);
  const bool passes_on =
      op.axes == AxisUse::kElementwise || OnlyMovesElements(op) || node.Is(op::kWhile);
  return std::max(magnifies ? Need::kPrecision : Need::kNothing,
                  passes_on ? needs_[node.id()] : Need::kNothing);
}

}  // namespace thaw
