#include "core/passes/layout.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/ir/ops.h"
#include "core/passes/matching.h"
#include "core/passes/permutation.h"

namespace thaw {
namespace {

// In elements: what any node costs.
constexpr double kNodeCost = 16;

double CostOfTranspose(const Shape& shape, const Ints& perm) {
  if (std::is_sorted(perm.begin(), perm.end())) return 0;
  if (IsOrderKept(shape, perm)) return kNodeCost;
  double elements = 1;
  for (int axis = 0; shape.has_rank() && axis < shape.rank(); ++axis) {
    const auto size = static_cast<double>(shape[axis].size());
    // An open batch is taken as small.
    elements *= shape[axis].is_static() || axis == 0 ? size : double{kAssumedOpenSize};
  }
  return 2 * kNodeCost + elements;
}

// Connected nodes that can all work on values permuted by one `perm`.
class Group {
 public:
  // `position` orders the nodes by id; newer ones stay out. `tried` has the nodes and values of
  // earlier groups with this permutation, and gets those of this one.
  Group(Value seed, Ints perm, const Graph& graph, const std::vector<uint32_t>& position,
        absl::flat_hash_set<uint64_t>& tried)
      : perm_(std::move(perm)), graph_(graph), position_(position), tried_(tried) {
    // Each value is walked once for each permutation, however many transposes it has.
    if (tried_.contains(ValueKey(seed))) return;
    Add(seed);
    for (size_t i = 0; i < values_.size(); ++i) {
      const Value value = values_[i];
      if (value.node().op().axes != AxisUse::kReducesAxes ||
          value.node().attrs().Bool("keep_dims")) {
        Join(value.node());
      }
      for (const Use& use : value.uses()) {
        if (!Holds(*use.user) && use.operand < LaidOutOperands(*use.user)) Join(*use.user);
      }
    }
  }

  // The elements that moving the group saves from being transposed.
  double Saving() const {
    double saving = nodes_.empty() ? 0 : -fringe_cost_;
    for (size_t i = 0; !nodes_.empty() && i < values_.size(); ++i)
      saving += SavingAt(values_[i], perm_);
    for (const auto& [value, perm] : reduced_) saving += SavingAt(value, perm);
    return saving;
  }

  void Move() {
    std::sort(nodes_.begin(), nodes_.end(), [&](const Node* a, const Node* b) {
      return position_[a->id()] < position_[b->id()];
    });
    absl::flat_hash_map<uint64_t, Value> permuted;
    for (Node* node : nodes_) {
      const BuildScope scope(*node);
      Values operands;
      for (int i = 0; i < members_.at(node->id()); ++i) {
        Value& operand = permuted[node->input(i).id()];
        if (!operand) operand = PermuteOperand(node->input(i), perm_);
        operands.push_back(operand);
      }
      const Values results = RebuildPermuted(*node, operands, perm_);
      const Ints undo = Inverse(ResultPermutation(*node, perm_));
      for (int i = 0; i < node->output_count(); ++i) {
        const Value restored = Transpose(results[i], undo);
        restored.Refine(node->output(i).type());
        if (undo.size() == perm_.size()) permuted[restored.id()] = results[i];
        node->output(i).ReplaceUsesWith(restored);
      }
      node->Erase();
    }
  }

 private:
  // Unlike any node's id.
  static uint64_t ValueKey(Value value) { return ~value.id(); }

  bool Holds(const Node& node) const { return members_.contains(node.id()); }

  void Add(Value value) {
    if (value.constant() != nullptr || !seen_.insert(value.id()).second) return;
    tried_.insert(ValueKey(value));
    values_.push_back(value);
  }

  void Join(Node& node) {
    if (Holds(node)) return;
    const int operands = LaidOutOperands(node);
    if (operands == 0 || &node.graph() != &graph_ || node.id() >= position_.size()) return;
    const Value widest = node.op().axes == AxisUse::kElementwise ? node.output() : node.input(0);
    if (widest.rank() != std::ssize(perm_) || !tried_.insert(node.id()).second) return;
    members_[node.id()] = operands;
    nodes_.push_back(&node);
    for (int i = 0; i < operands; ++i) {
      const Value operand = node.input(i);
      if (operand.rank() == std::ssize(perm_)) {
        Add(operand);
      } else if (operand.constant() == nullptr && operand.shape().elements() != 1) {
        Dims raised = operand.shape().dims();
        raised.insert(raised.begin(), perm_.size() - raised.size(), 1);
        fringe_cost_ += CostOfTranspose(raised, perm_);
      }
    }
    for (const Value result : node.outputs()) {
      if (result.rank() == std::ssize(perm_)) {
        Add(result);
      } else {
        reduced_.emplace_back(result, ResultPermutation(node, perm_));
      }
    }
  }

  double SavingAt(Value value, const Ints& perm) const {
    const bool is_inside = Holds(value.node());
    bool is_needed_as_it_is = false;
    bool is_needed_inside = false;
    double saving = 0;
    for (const Use& use : value.uses()) {
      const Node& user = *use.user;
      if (Holds(user) && perm.size() == perm_.size() && use.operand < members_.at(user.id())) {
        is_needed_inside = true;
      } else if (user.Is(op::kTranspose) && is_inside) {
        saving += CostOfTranspose(value.shape(), PermOf(user)) -
                  CostOfTranspose(Permuted(value.shape().dims(), perm),
                                  Permuted(Inverse(perm), PermOf(user)));
      } else if (user.Is(op::kTranspose) && PermOf(user) == perm) {
        // The group will share it.
        saving = CostOfTranspose(value.shape(), perm);
      } else if (!user.Is(op::kShape) && !user.Is(op::kTranspose)) {
        is_needed_as_it_is = true;
      }
    }
    if (is_inside) return saving - (is_needed_as_it_is ? CostOfTranspose(value.shape(), perm) : 0);
    if (!is_needed_inside) return 0;
    const Node* transpose = value.producer(op::kTranspose);
    if (transpose == nullptr) return saving - CostOfTranspose(value.shape(), perm);
    const Shape& source = transpose->input(0).shape();
    return (is_needed_as_it_is ? 0 : CostOfTranspose(source, PermOf(*transpose))) -
           CostOfTranspose(source, Permuted(PermOf(*transpose), perm));
  }

  Ints perm_;
  const Graph& graph_;
  const std::vector<uint32_t>& position_;
  absl::flat_hash_set<uint64_t>& tried_;
  std::vector<Node*> nodes_;
  // By id: how many operands are laid out.
  absl::flat_hash_map<uint32_t, int> members_;
  // Of the group's rank, within it and on its border.
  Values values_;
  absl::flat_hash_set<uint64_t> seen_;
  // Results that have lost axes, each with the permutation that it would have.
  std::vector<std::pair<Value, Ints>> reduced_;
  // Of laying out the operands that broadcast from a lower rank.
  double fringe_cost_ = 0;
};

}  // namespace

int64_t PropagateLayouts(Module& module) {
  const std::vector<Node*> order = module.main().OrderedWithBodies();
  std::vector<uint32_t> position(module.node_count());
  for (uint32_t i = 0; i < order.size(); ++i) position[order[i]->id()] = i;
  std::map<Ints, absl::flat_hash_set<uint64_t>> tried;
  int64_t moved = 0;
  for (const Node* node : order) {
    if (!node->Is(op::kTranspose)) continue;
    for (const bool is_after : {true, false}) {
      const Value seed = is_after ? node->output() : node->input(0);
      const Ints perm = is_after ? Inverse(PermOf(*node)) : PermOf(*node);
      if (!seed.has_rank()) continue;
      Group group(seed, perm, node->graph(), position, tried[perm]);
      if (group.Saving() <= 0) continue;
      group.Move();
      ++moved;
    }
  }
  return moved;
}

}  // namespace thaw
