#include "core/targets/lowering_walk.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/text.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

// Lowerings that lead to further lowerings this many times over go round in a circle.
constexpr int kMaxGenerations = 64;

}  // namespace

Value LoweringWalk::Visit(Value root) {
  struct Frame {
    Node* node;
    Values needs;
    size_t next = 0;
  };
  std::vector<Frame> stack;
  const auto enter = [&](Node& node) {
    const Stage stage = StateOf(node).stage;
    if (stage == Stage::kOpen) Refuse(Code::kInternal, "a lowering uses its own result");
    if (stage == Stage::kDone) return;
    Open(node);
    stack.push_back({&node, Needs(node)});
  };
  enter(root.node());
  while (!stack.empty()) {
    Node& node = *stack.back().node;
    const Values& needs = stack.back().needs;
    if (stack.back().next < needs.size()) {
      enter(needs[stack.back().next++].node());
    } else {
      Close(node);
      stack.pop_back();
    }
  }
  return Final(root);
}

Value LoweringWalk::Final(Value value) {
  const Values& replacements = StateOf(value.node()).replacements;
  return replacements.empty() ? value : replacements[value.index()];
}

bool LoweringWalk::Finish() {
  std::set<std::string> seen;
  for (Diagnostic& finding : findings_) {
    if (finding.severity == Severity::kError) complete_ = false;
    if (seen.insert(Cat(finding.node, "\n", finding.message)).second) {
      module_.diagnostics.push_back(std::move(finding));
    }
  }
  return complete_;
}

LoweringWalk::State& LoweringWalk::StateOf(const Node& node) {
  if (node.id() >= states_.size()) states_.resize(module_.node_count());
  return states_[node.id()];
}

// What must be lowered before an open node is closed. The results of its bodies are among them, so
// that a row of nodes whose bodies each use the one before does not deepen the call stack.
Values LoweringWalk::Needs(const Node& node) {
  if (!StateOf(node).replacements.empty()) return StateOf(node).replacements;
  Values needs = node.inputs();
  for (const Graph* body : OwnerOfBodies(node)->bodies()) {
    const Values& results = body->results();
    needs.insert(needs.end(), results.begin(), results.end());
  }
  return needs;
}

void LoweringWalk::Open(Node& node) {
  StateOf(node).stage = Stage::kOpen;
  if (node.Is(target_op_) || node.Is(op::kParameter)) return;
  const bool untyped = std::any_of(node.inputs().begin(), node.inputs().end(),
                                   [](Value input) { return input.dtype() == DType::kUnknown; });
  if (node.Is(op::kOpaque) || untyped) {
    complete_ = false;
    return;
  }
  const uint32_t first_new = module_.node_count();
  const int generation = StateOf(node).generation + 1;
  Values replacements;
  try {
    if (generation > kMaxGenerations) {
      Refuse(Code::kInternal, Cat("the lowering of ", node.op().name, " does not end"));
    }
    const BuildScope scope(node);
    Values made = Replacements(node);
    if (!made.empty() && std::cmp_not_equal(made.size(), node.output_count())) {
      Refuse(Code::kInternal, Cat("the lowering of ", node.op().name, " lost a result"));
    }
    replacements = std::move(made);
  } catch (const Refusal& refusal) {
    findings_.push_back(module_.About(node, refusal.diagnostic()));
  }
  states_.resize(module_.node_count());
  for (uint32_t id = first_new; id < states_.size(); ++id) states_[id].generation = generation;
  StateOf(node).replacements = std::move(replacements);
}

void LoweringWalk::Close(Node& node) {
  if (StateOf(node).replacements.empty()) Keep(node);
  for (Value& value : StateOf(node).replacements) value = Final(value);
  StateOf(node).stage = Stage::kDone;
}

}  // namespace thaw
