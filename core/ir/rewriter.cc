#include "core/ir/rewriter.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/ir/opaque.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

constexpr uint8_t kQueued = 1;
// An operand was replaced, or its type refined.
constexpr uint8_t kStale = 2;

bool IsRemovable(const Node& node) {
  return !node.erased() && !node.IsUsed() && !node.Is(op::kParameter) && !node.Is(op::kReturn);
}

}  // namespace

void Rewriter::Run(Module& module, std::span<const Rule> rules, RuleCounts& counts) {
  absl::flat_hash_map<const OpDef*, std::vector<const Rule*>> rules_by_op;
  for (const Rule& rule : rules) {
    for (const OpDef* op : rule.ops.empty() ? AllOps() : OpTable(rule.ops)) {
      rules_by_op[op].push_back(&rule);
    }
  }

  module.main().Sweep();
  Rewriter rewriter(module);
  for (Node* node : module.main().OrderedWithBodies()) {
    if (rules_by_op.contains(&node->op())) rewriter.Push(*node);
  }
  while (rewriter.next_ < rewriter.worklist_.size()) {
    Node& node = *rewriter.worklist_[rewriter.next_++];
    const uint8_t flags = std::exchange(rewriter.flags_[node.id()], 0);
    rewriter.EraseIfUnused(node, nullptr);
    if (node.erased()) continue;

    rewriter.first_new_node_ = module.node_count();
    const BuildScope scope(node);
    bool changed = (flags & kStale) != 0 && rewriter.Refresh(node);
    const auto found = rules_by_op.find(&node.op());
    for (size_t i = 0; !changed && found != rules_by_op.end() && i < found->second.size(); ++i) {
      const Rule& rule = *found->second[i];
      try {
        changed = rule.apply(node, rewriter);
      } catch (const Refusal& refusal) {
        // What the rule built does not fit, and it has edited nothing yet.
        const Code code = refusal.diagnostic().code;
        if (code != Code::kShapeMismatch && code != Code::kUnknownRank) throw;
      }
      if (changed) ++counts[std::string(rule.name)];
      // Leftovers would count as uses in the eyes of the next rule.
      for (uint32_t id = module.node_count(); !changed && id-- > rewriter.first_new_node_;) {
        if (IsRemovable(module.node(id))) module.node(id).Erase();
      }
    }
    if (!changed) continue;

    for (uint32_t id = module.node_count(); id-- > rewriter.first_new_node_;) {
      rewriter.EraseIfUnused(module.node(id), nullptr);
    }
    for (uint32_t id = rewriter.first_new_node_; id < module.node_count(); ++id) {
      rewriter.Push(module.node(id));
    }
    rewriter.Push(node);
    // What a loop or branch can drop depends on all of its body.
    if (Node* owner = node.graph().owner()) rewriter.Push(*owner);
  }
}

void Rewriter::Push(Node& node) {
  if (node.erased()) return;
  if (node.Is(op::kReturn) || node.Is(op::kParameter)) {
    if (Node* owner = node.graph().owner()) Push(*owner);
    return;
  }
  if (node.id() >= flags_.size()) flags_.resize(module_.node_count());
  if ((flags_[node.id()] & kQueued) == 0) worklist_.push_back(&node);
  flags_[node.id()] |= kQueued;
}

void Rewriter::PushUsers(Value value) {
  for (const Use& use : value.uses()) PushStale(*use.user);
}

void Rewriter::PushStale(Node& node) {
  Node* user = node.Is(op::kReturn) ? node.graph().owner() : &node;
  if (user == nullptr || user->erased()) return;
  Push(*user);
  flags_[user->id()] |= kStale;
}

void Rewriter::EraseIfUnused(Node& root, Node* heir) {
  if (!IsRemovable(root)) return;
  std::vector<Node*> unused = {&root};
  while (!unused.empty()) {
    Node& node = *unused.back();
    unused.pop_back();
    if (!IsRemovable(node)) continue;
    if (heir != nullptr && !node.Is(op::kConstant)) {
      heir->set_origin(module_.Merge(heir->origin(), node.origin()));
    }
    Values operands = node.Captures();
    operands.insert(operands.end(), node.inputs().begin(), node.inputs().end());
    node.Erase();
    for (const Value operand : operands) {
      if (IsRemovable(operand.node())) {
        unused.push_back(&operand.node());
      } else if (!operand.node().Is(op::kConstant) && operand.uses().size() <= 1) {
        // Many rules ask whether a value is unused, or used once.
        Push(operand.node());
        if (operand.HasOneUse()) Push(*operand.uses()[0].user);
      }
    }
  }
}

bool Rewriter::Refresh(Node& node) {
  if (node.op().infer == nullptr) return false;
  try {
    const Types types = node.op().infer(node);
    for (int i = 0; i < node.output_count(); ++i) {
      if (node.output(i).Refine(types[i])) PushUsers(node.output(i));
    }
  } catch (const Refusal& refusal) {
    // With what is known now, the node fails whenever it runs.
    Types types;
    for (const Value output : node.outputs()) types.push_back(output.type());
    return Replace(node, MakeOpaque(module_, refusal.diagnostic(), node.inputs(), types).outputs());
  }
  const std::optional<Values> constants = module_.Fold(node);
  return constants && Replace(node, *constants);
}

bool Rewriter::Replace(Node& node, const Values& replacements) {
  if (std::cmp_not_equal(replacements.size(), node.output_count())) {
    Refuse(Code::kInternal, "a rule gave the wrong number of results");
  }
  // Nothing may be erased before all are in use.
  Node* heir = nullptr;
  for (int i = 0; i < node.output_count(); ++i) {
    const Value replacement = replacements[i];
    if (!replacement || node.output(i).uses().empty()) continue;
    Redirect(node.output(i), replacement);
    if (heir == nullptr && replacement.node().id() >= first_new_node_) heir = &replacement.node();
  }
  EraseIfUnused(node, heir);
  return true;
}

bool Rewriter::Replace(Node& node, Value replacement) { return Replace(node, Values{replacement}); }

bool Rewriter::Replace(Value value, Value replacement) {
  Values replacements(value.node().output_count());
  replacements[value.index()] = replacement;
  return Replace(value.node(), replacements);
}

void Rewriter::Redirect(Value value, Value replacement) {
  if (value == replacement) return;
  // What holds within a branch need not hold outside it.
  if (&replacement.node().graph() == &value.node().graph() && replacement.Refine(value.type())) {
    PushUsers(replacement);
    Push(replacement.node());
  }
  PushUsers(value);
  value.ReplaceUsesWith(replacement);
}

bool Rewriter::SetInput(Node& node, int index, Value value) {
  const Value before = node.input(index);
  node.SetInput(index, value);
  PushStale(node);
  EraseIfUnused(before.node(), nullptr);
  if (!before.node().Is(op::kConstant)) Push(before.node());
  if (before.HasOneUse()) Push(*before.uses()[0].user);
  return true;
}

}  // namespace thaw
