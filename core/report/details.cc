#include "core/report/details.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <string_view>
#include <unordered_map>

#include "core/ir/ops/control.h"
#include "core/tf_parser/flow_graph.h"

namespace thaw {
namespace {

constexpr size_t kMaxWeights = 10;
constexpr int kMaxOpsOfScope = 40;
constexpr size_t kMaxSourcesOfWeight = 100;
constexpr int kNone = -1;

// TensorFlow's own ops for the two ends of a graph.
constexpr const char* kInputOp = "Placeholder";
constexpr const char* kOutputOp = "_Retval";

// For each node id, the id of the node that gives its value: itself, or for the parameter of a
// loop's body, whatever gives its first value.
std::vector<uint32_t> Givers(const Module& module, const std::vector<Node*>& order) {
  std::vector<uint32_t> givers(module.node_count());
  std::iota(givers.begin(), givers.end(), 0);
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (!(*node)->Is(op::kWhile)) continue;
    const Values& parameters = (*node)->bodies().front()->parameters();
    for (int i = 1; i < std::ssize(parameters); ++i) {
      givers[parameters[i].node().id()] = givers[(*node)->input(i + 1).node().id()];
    }
  }
  return givers;
}

std::vector<NamedNode> NodesOf(const Module& module) {
  const Graph& main = module.main();
  const std::vector<Node*> order = main.OrderedWithBodies();
  const std::vector<uint32_t> givers = Givers(module, order);
  std::vector<NamedNode> nodes;
  // By the id of a node of the module, and by name.
  std::vector<int> positions(module.node_count(), kNone);
  std::unordered_map<std::string_view, int> named;
  const auto add_sources = [&](int position, const Values& values) {
    for (const Value value : values) {
      const int source = positions[givers[value.node().id()]];
      if (source != kNone) nodes[position].sources.push_back(source);
    }
  };
  for (size_t i = 0; i < main.parameters().size(); ++i) {
    const Node& parameter = main.parameters()[i].node();
    if (!parameter.IsUsed()) continue;
    positions[parameter.id()] = static_cast<int>(nodes.size());
    nodes.push_back({.name = module.input_names[i], .op = kInputOp, .is_end = true});
  }
  for (const Node* node : order) {
    if (node->Is(op::kConstant)) continue;
    const std::vector<const Source*> origin = module.SourcesOf(node->origin(), 1);
    if (origin.empty()) {
      if (node->input_count() > 0) {
        positions[node->id()] = positions[givers[node->input(0).node().id()]];
      }
      continue;
    }
    const auto [found, is_new] = named.emplace(origin[0]->name, static_cast<int>(nodes.size()));
    if (is_new) nodes.push_back({.name = origin[0]->name, .op = origin[0]->op});
    positions[node->id()] = found->second;
    add_sources(found->second, node->inputs());
    for (const Graph* body : node->bodies()) add_sources(found->second, body->results());
  }
  for (size_t i = 0; i < main.results().size(); ++i) {
    nodes.push_back({.name = module.output_names[i], .op = kOutputOp, .is_end = true});
    add_sources(static_cast<int>(nodes.size()) - 1, {main.results()[i]});
  }
  return nodes;
}

// The main graph as it stands in the file, but for its constants and their readers.
std::vector<NamedNode> NodesOf(const tf::GraphDef& graph) {
  std::vector<NamedNode> nodes;
  std::vector<const tf::NodeDef*> defs;
  std::unordered_map<std::string_view, int> named;
  for (const tf::NodeDef& def : graph.nodes) {
    if (def.op == "Const" || (def.op == "Identity" && def.name.ends_with("/read"))) continue;
    if (!named.emplace(def.name, static_cast<int>(nodes.size())).second) continue;
    nodes.push_back(
        {.name = std::string(def.name), .op = std::string(def.op), .is_end = def.op == kInputOp});
    defs.push_back(&def);
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view input : defs[i]->inputs) {
      const auto source = named.find(tf::ParseTensorName(input).node);
      if (source != named.end()) nodes[i].sources.push_back(source->second);
    }
  }
  return nodes;
}

void MarkRefused(std::vector<NamedNode>& nodes, const Diagnostics& diagnostics) {
  std::set<std::string_view> refused;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::kError && !diagnostic.node.empty()) {
      refused.insert(diagnostic.node);
    }
  }
  for (NamedNode& node : nodes) {
    // An input is named as a tensor, and an output may have the name of a node.
    node.is_refused =
        node.op != kOutputOp && refused.contains(node.is_end ? tf::ParseTensorName(node.name).node
                                                             : std::string_view(node.name));
  }
}

Repeated<v1::Scope> ScopeMessages(const std::vector<NamedNode>& nodes) {
  const std::vector<ScopeGroup> groups = GroupByScope(nodes);
  std::vector<int> group_of(nodes.size());
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (const int node : groups[group].nodes) group_of[node] = group;
  }
  Repeated<v1::Scope> messages;
  for (const ScopeGroup& group : groups) {
    v1::Scope& message = *messages.Add();
    message.set_name(Shown(group.name));
    std::map<std::string, int64_t> ops;
    std::set<int> sources;
    for (const int node : group.nodes) {
      ++ops[nodes[node].op];
      message.set_refused_nodes(message.refused_nodes() + (nodes[node].is_refused ? 1 : 0));
      for (const int source : nodes[node].sources) sources.insert(group_of[source]);
    }
    sources.erase(messages.size() - 1);
    message.mutable_sources()->Add(sources.begin(), sources.end());
    Repeated<v1::Count>& counts = *message.mutable_ops() = CountMessages({ops.begin(), ops.end()});
    counts.erase(counts.begin() + std::min(counts.size(), kMaxOpsOfScope), counts.end());
  }
  return messages;
}

// The first of a node's sources whose op has one of `words` in its name; null if there is none.
const Source* SourceWith(const Node& node, std::initializer_list<std::string_view> words) {
  for (const Source* source : node.module().SourcesOf(node.origin(), kMaxSourcesOfWeight)) {
    if (tf::HasAny(source->op, words)) return source;
  }
  return nullptr;
}

// A weight that other ops were folded into has lost its own name, and gets that of its layer.
std::string NameOfWeight(const Node& constant) {
  const Source* source = SourceWith(constant, {"Const", "Var"});
  if (source == nullptr) {
    source = SourceWith(*constant.output().uses().front().user, {"Conv", "MatMul", "Einsum"});
  }
  if (source == nullptr) source = SourceWith(constant, {""});
  return source == nullptr ? "" : source->name;
}

}  // namespace

void ReportDetails::NoteTranslated(const Module& module) {
  nodes_ = NodesOf(module);
  inputs_ = InputMessages(module);
  outputs_ = OutputMessages(module);
}

void ReportDetails::NoteOptimized(const Module& module) {
  std::vector<Node*> constants = module.main().OrderedWithBodies();
  std::erase_if(constants, [](const Node* node) {
    return !node->Is(op::kConstant) || node->output().constant()->size() < 2;
  });
  const auto bytes_of = [](const Node* node) { return node->output().constant()->byte_size(); };
  std::ranges::stable_sort(constants, std::greater(), bytes_of);
  constants.resize(std::min(constants.size(), kMaxWeights));
  weights_.Clear();
  for (const Node* constant : constants) {
    v1::Weight& weight = *weights_.Add();
    *weight.mutable_tensor() = TensorMessage(NameOfWeight(*constant), constant->output().type());
    weight.set_bytes(bytes_of(constant));
  }
}

void ReportDetails::AddTo(v1::Report& report, const tf::Model* model,
                          const Diagnostics& diagnostics) {
  if (nodes_.empty() && model != nullptr) nodes_ = NodesOf(model->graph);
  MarkRefused(nodes_, diagnostics);
  *report.mutable_scopes() = ScopeMessages(nodes_);
  *report.mutable_largest_weights() = weights_;
  if (report.outputs().empty()) {
    *report.mutable_inputs() = inputs_;
    *report.mutable_outputs() = outputs_;
  }
}

}  // namespace thaw
