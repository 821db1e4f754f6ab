// Following a saver's restore op.

#include <charconv>
#include <optional>
#include <unordered_set>

#include "core/tf_parser/forms/references.h"
#include "core/tf_parser/forms/saved_keys.h"

namespace thaw::tf {
namespace {

// Of each argument of a function, the node in the main graph that it stands for.
using Arguments = std::unordered_map<std::string_view, std::string_view>;

size_t OutputIndexOf(std::string_view input) {
  size_t index = 0;
  if (const size_t colon = input.rfind(':'); colon != std::string_view::npos) {
    std::from_chars(input.data() + colon + 1, input.data() + input.size(), index);
  }
  return index;
}

// The main graph, or a function as it is called.
class Scope {
 public:
  Scope(const std::vector<NodeDef>& nodes, std::optional<Arguments> arguments)
      : arguments_(std::move(arguments)) {
    nodes_.reserve(nodes.size());
    for (const NodeDef& node : nodes) nodes_.emplace(node.name, &node);
  }

  const NodeDef* Find(std::string_view input) const {
    const auto found = nodes_.find(NodeNameOf(input));
    return found == nodes_.end() ? nullptr : found->second;
  }

  // The main graph's node behind a handle or a reference; empty if there is none.
  std::string_view Owner(std::string_view input) const {
    const std::string_view name = NodeNameOf(Origin(input));
    if (!arguments_) return name;
    const auto found = arguments_->find(name);
    return found == arguments_->end() ? std::string_view() : found->second;
  }

  // Where in the checkpoint `input` comes from, if it does.
  std::optional<SavedKey> Restored(std::string_view input) {
    input = Origin(input);
    const NodeDef* node = Find(input);
    if (node == nullptr || node->op != "RestoreV2" || node->inputs.size() < 3) return std::nullopt;
    const std::vector<std::string>& keys = Strings(node->inputs[1]);
    const std::vector<std::string>& slices = Strings(node->inputs[2]);
    const size_t index = OutputIndexOf(input);
    if (index >= keys.size() || index >= slices.size()) return std::nullopt;
    return SavedKey{keys[index], slices[index]};
  }

 private:
  // Looks through copies. A saver makes only a few in a row, and a damaged graph may hold a cycle.
  std::string_view Origin(std::string_view input) const {
    constexpr int kMaxCopies = 16;
    for (int i = 0; i < kMaxCopies; ++i) {
      const NodeDef* node = Find(input);
      if (node == nullptr || node->op != "Identity" || node->inputs.empty()) break;
      input = node->inputs[0];
    }
    return input;
  }

  const std::vector<std::string>& Strings(std::string_view input) {
    const NodeDef* node = Find(Origin(input));
    const auto [entry, is_new] = strings_.try_emplace(node);
    if (is_new && node != nullptr && node->op == "Const") {
      if (const AttrValue* value = FindAttr(node->attrs, "value")) {
        const Tensor tensor = value->TensorValue();
        // There is one string for each variable, and so for each few nodes.
        if (tensor.dtype() == DType::kString && tensor.size() <= 2 * std::ssize(nodes_)) {
          entry->second = tensor.Strings();
        }
      }
    }
    return entry->second;
  }

  std::unordered_map<std::string_view, const NodeDef*> nodes_;
  std::optional<Arguments> arguments_;
  std::unordered_map<const NodeDef*, std::vector<std::string>> strings_;
};

// How many restored tensors an op takes after its variable or table.
size_t RestoredInputCount(std::string_view op) {
  if (op == "Assign" || op == "AssignVariableOp") return 1;
  return op == "LookupTableImport" || op == "LookupTableImportV2" ? 2 : 0;
}

class SaverWalk {
 public:
  explicit SaverWalk(const GraphDef& graph) : graph_(graph) {
    for (const FunctionDef& function : graph.functions) unvisited_[function.name] = &function;
  }

  SavedKeys Run(std::string_view restore_op) {
    Scope main(graph_.nodes, std::nullopt);
    std::unordered_set<const NodeDef*> seen = {nullptr};
    for (std::vector<std::string_view> pending = {restore_op}; !pending.empty();) {
      const NodeDef* node = main.Find(pending.back());
      pending.pop_back();
      if (!seen.insert(node).second) continue;
      Visit(*node, main);
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    }
    while (!calls_.empty()) {
      auto [function, arguments] = std::move(calls_.back());
      calls_.pop_back();
      Scope scope(function->nodes, std::move(arguments));
      for (const NodeDef& node : function->nodes) Visit(node, scope);
    }
    return std::move(keys_);
  }

 private:
  void Visit(const NodeDef& node, Scope& scope) {
    if (const auto callee = unvisited_.find(CalleeOf(node)); callee != unvisited_.end()) {
      const FunctionDef* function = callee->second;
      unvisited_.erase(callee);
      Arguments arguments;
      for (size_t i = 0; i < function->arguments.size() && i < node.inputs.size(); ++i) {
        arguments[function->arguments[i]] = scope.Owner(node.inputs[i]);
      }
      calls_.emplace_back(function, std::move(arguments));
      return;
    }
    const size_t count = RestoredInputCount(node.op);
    if (count == 0 || node.inputs.size() <= count) return;
    std::vector<SavedKey> keys;
    for (size_t i = 1; i <= count; ++i) {
      std::optional<SavedKey> key = scope.Restored(node.inputs[i]);
      if (!key) return;
      keys.push_back(std::move(*key));
    }
    keys_[scope.Owner(node.inputs[0])] = std::move(keys);
  }

  const GraphDef& graph_;
  std::unordered_map<std::string_view, const FunctionDef*> unvisited_;
  std::vector<std::pair<const FunctionDef*, Arguments>> calls_;
  SavedKeys keys_;
};

}  // namespace

SavedKeys KeysFromSaver(const GraphDef& graph, std::string_view restore_op) {
  return SaverWalk(graph).Run(restore_op);
}

}  // namespace thaw::tf
