#include "core/tf_parser/implied_ranks.h"

#include <algorithm>
#include <set>

#include "core/ir/ops.h"

namespace thaw::tf {
namespace {

// The one operand that can give an elementwise result its rank, if only one can.
Values WidestOperand(const Node& node, int rank) {
  Value widest;
  for (const Value input : node.inputs()) {
    if (input.has_rank() && input.rank() < rank) continue;
    if (widest && widest != input) return {};
    widest = input;
  }
  return widest ? Values{widest} : Values();
}

}  // namespace

std::vector<std::pair<Value, int>> ImpliedInputRanks(Value x, int rank) {
  std::vector<std::pair<Value, int>> found;
  std::vector<std::pair<Value, int>> stack = {{x, rank}};
  std::set<uint64_t> seen;
  while (!stack.empty()) {
    auto [value, known] = stack.back();
    stack.pop_back();
    if (value.has_rank() || known < 0 || !seen.insert(value.id()).second) continue;
    const Node& node = value.node();
    const AxisUse axes = node.op().axes;
    Values operands;
    if (node.Is(op::kParameter)) {
      found.emplace_back(value, known);
    } else if (axes == AxisUse::kElementwise) {
      operands = WidestOperand(node, known);
    } else if (axes == AxisUse::kAlongAxesOfAll) {
      operands = node.inputs();
    } else if (axes == AxisUse::kAlongAxes ||
               (axes == AxisUse::kReducesAxes && node.attrs().Bool("keep_dims"))) {
      operands = {node.input(0)};
    } else if (node.Is(op::kSqueeze) || node.Is(op::kUnsqueeze)) {
      const auto count = static_cast<int>(node.attrs().IntList("axes").size());
      known += node.Is(op::kSqueeze) ? count : -count;
      operands = {node.input(0)};
    }
    for (const Value operand : operands) stack.emplace_back(operand, known);
  }
  return found;
}

}  // namespace thaw::tf
