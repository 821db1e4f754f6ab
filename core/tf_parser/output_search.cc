#include "core/tf_parser/output_search.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/tf_parser/declared_type.h"

namespace thaw::tf {
namespace {

// Ops that work on the model rather than with it. What they give is no output, nor is what follows.
bool IsUpkeep(const NodeDef& node) {
  return HasAny(node.op, {"Save", "Restore", "Checkpoint", "ShardedFile", "Summary", "Apply",
                          "IsInitialized", "IsVariableInitialized", "IteratorToStringHandle"}) ||
         node.name.starts_with("gradients/") || HasAny(node.name, {"/AssertGuard/"});
}

// Ops that are run for their effect. Using a value in one does not make it less of an output.
bool IsEffect(const NodeDef& node) {
  return node.op == "NoOp" || node.op == "Assert" || node.op == "PrintV2" ||
         node.op == "WriteFile" ||
         HasAny(node.op, {"Assign", "Initialize", "TableImport", "TableInsert", "Enqueue", "Close",
                          "MakeIterator"});
}

// What TensorFlow's own layers, losses and conditionals make and then do not use.
bool IsByProduct(const NodeDef& node) {
  return node.name.ends_with("/pred_id") || (node.op == "Shape" && HasAny(node.name, {"/Shape"})) ||
         (node.op == "ReadVariableOp" && HasAny(node.name, {"/ReadVariableOp"}));
}

bool IsSource(const NodeDef& node) {
  return IsPlaceholder(node.op) || HasAny(node.op, {"Dequeue", "IteratorGetNext"});
}

class OutputSearch {
 public:
  explicit OutputSearch(const FlowGraph& graph)
      : graph_(graph), users_(graph.size()), awaited_(graph.size()) {
    for (int node = 0; node < graph.size(); ++node) {
      for (const std::string_view input : graph[node].def->inputs) {
        const std::optional<Edge> edge = graph.FindInput(input);
        if (!edge) continue;
        if (edge->output == Edge::kControl) {
          awaited_[edge->node] = true;
          if (HasAny(graph[edge->node].def->op, {"Save", "Checkpoint"})) upkeep_.push_back(node);
        } else {
          users_[edge->node].push_back(node);
        }
      }
      if (IsUpkeep(*graph[node].def)) upkeep_.push_back(node);
    }
  }

  std::vector<int> Find(std::vector<int> inputs) {
    const std::vector<bool> is_upkeep = Downstream(upkeep_);
    std::vector<int> ends;
    for (int node = 0; node < graph_.size(); ++node) {
      const NodeDef& def = *graph_[node].def;
      const bool is_used = std::any_of(users_[node].begin(), users_[node].end(),
                                       [&](int user) { return !is_upkeep[user]; });
      if (!is_used && !is_upkeep[node] && !IsEffect(def) && !IsPivot(node)) ends.push_back(node);
    }
    if (inputs.empty()) {
      for (int node = 0; node < graph_.size(); ++node) {
        if (IsSource(*graph_[node].def)) inputs.push_back(node);
      }
    }
    const std::vector<bool> follows_input = Downstream(inputs);
    Prefer(ends, [&](int node) { return !IsSource(*graph_[node].def); });
    Prefer(ends, [&](int node) { return follows_input[node]; });
    Prefer(ends, [&](int node) { return !graph_[node].def->inputs.empty(); });
    Prefer(ends, [&](int node) { return !awaited_[node]; });
    Prefer(ends, [&](int node) { return !IsByProduct(*graph_[node].def); });
    // What only a summary or a gradient uses is an output only for want of others.
    Prefer(ends, [&](int node) { return users_[node].empty(); });
    Prefer(ends, [&](int node) { return !IsSpareLoopResult(node); });
    return ends;
  }

 private:
  // Keeps only the nodes that are `preferred`, if any is.
  template <typename Predicate>
  static void Prefer(std::vector<int>& nodes, Predicate preferred) {
    if (std::any_of(nodes.begin(), nodes.end(), preferred))
      std::erase_if(nodes, std::not_fn(preferred));
  }

  std::vector<bool> Downstream(std::vector<int> stack) const {
    std::vector<bool> reached(graph_.size());
    while (!stack.empty()) {
      const int node = stack.back();
      stack.pop_back();
      if (reached[node]) continue;
      reached[node] = true;
      stack.insert(stack.end(), users_[node].begin(), users_[node].end());
    }
    return reached;
  }

  // The role of the node, or of the one that it copies.
  Role RoleBehind(int node) const {
    const NodeDef& def = *graph_[node].def;
    const std::optional<Edge> input = def.op == "Identity" && !def.inputs.empty()
                                          ? graph_.FindInput(def.inputs[0])
                                          : std::nullopt;
    return graph_[input ? input->node : node].role;
  }

  bool IsPivot(int node) const {
    const Role role = RoleBehind(node);
    return role != Role::kPlain && role != Role::kMerge && role != Role::kExit;
  }

  // Such as a counter's last value.
  bool IsSpareLoopResult(int node) const {
    return graph_[node].role == Role::kExit ||
           (RoleBehind(node) == Role::kExit &&
            graph_[node].def->name.find('/') != std::string_view::npos);
  }

  const FlowGraph& graph_;
  std::vector<std::vector<int>> users_;
  std::vector<bool> awaited_;
  std::vector<int> upkeep_;
};

}  // namespace

std::vector<int> LikelyOutputs(const FlowGraph& graph, const std::vector<int>& inputs) {
  return OutputSearch(graph).Find(inputs);
}

Edges TensorsAfter(const FlowGraph& graph, std::span<const int> ends) {
  std::set<Edge> tensors;
  for (int node = 0; node < graph.size(); ++node) {
    const FlowNode& user = graph[node];
    if (user.data_inputs == 0 || user.def->op == "Identity" ||
        user.def->op.starts_with("TensorArraySize")) {
      continue;
    }
    const bool stacks =
        user.def->op.starts_with("TensorArray") || user.def->op.starts_with("TensorList");
    for (const Edge input : std::span(user.inputs).first(user.data_inputs)) {
      const Edge source = graph.SkipIdentities(input);
      if (std::find(ends.begin(), ends.end(), source.node) != ends.end())
        tensors.insert(stacks ? Edge{node, 0} : source);
    }
  }
  if (tensors.empty()) return {{ends[0], 0}};
  return {tensors.begin(), tensors.end()};
}

}  // namespace thaw::tf
