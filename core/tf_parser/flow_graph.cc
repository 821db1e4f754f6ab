#include "core/tf_parser/flow_graph.h"

#include <algorithm>
#include <charconv>

#include "absl/container/flat_hash_map.h"
#include "core/base/nearest_name.h"
#include "core/base/text.h"
#include "core/tf_parser/foreign_ops.h"
#include "core/tf_parser/registry.h"

namespace thaw::tf {
namespace {

constexpr int kMaxOutputs = 1 << 20;

Role RoleOf(std::string_view op) {
  if (op.starts_with("Ref")) op.remove_prefix(3);
  if (op == "Switch" || op == "_SwitchN") return Role::kSwitch;
  if (op == "Merge") return Role::kMerge;
  if (op == "Enter") return Role::kEnter;
  if (op == "Exit") return Role::kExit;
  if (op == "NextIteration") return Role::kNextIteration;
  return op == "LoopCond" ? Role::kLoopCond : Role::kPlain;
}

// The position among all of a node's outputs of the first tensor of its output argument `name`.
std::optional<int64_t> FirstOutputOf(const FlowNode& node, std::string_view name) {
  if (node.def == nullptr) return 0;
  const bool is_translated = node.translator != nullptr && node.translator->translate != nullptr;
  const std::string_view names =
      is_translated ? node.translator->outputs : ForeignOutputNames(node.def->op);
  if (names.empty()) return 0;
  int64_t first = 0;
  for (const std::string_view argument : Words(names)) {
    const size_t star = argument.find('*');
    if (argument.substr(0, star) == name) return first;
    if (star == std::string_view::npos) {
      ++first;
    } else if (const AttrValue* count = FindAttr(node.def->attrs, argument.substr(star + 1))) {
      first += count->is_list() ? std::ssize(count->TypeList())
                                : std::clamp<int64_t>(count->Int(), 0, kMaxOutputs);
    }
  }
  return std::nullopt;
}

// Those of the node's data inputs that are sure to have the type of its attribute "T".
std::span<const std::string_view> InputsOfTypeT(const NodeDef& node) {
  static const std::vector<std::string_view> kAlike = Words(
      "Add AddN AddV2 BatchMatMul BatchMatMulV2 BiasAdd Conv2D Div Einsum Equal Greater "
      "GreaterEqual Less LessEqual MatMul Maximum Merge Minimum Mul NotEqual Pack Pow RealDiv "
      "SquaredDifference Sub");
  const std::string_view op = node.op;
  std::span<const std::string_view> inputs = node.inputs;
  while (!inputs.empty() && inputs.back().starts_with('^'))
    inputs = inputs.first(inputs.size() - 1);
  if (inputs.empty() || std::find(kAlike.begin(), kAlike.end(), op) != kAlike.end()) return inputs;
  if (op == "ConcatV2") return inputs.first(inputs.size() - 1);
  // These take something else first, and their "T" after it.
  if (op == "Split" || op == "Concat" || op == "Fill" || op.starts_with("Select") ||
      HasAny(op, {"Backprop"})) {
    return inputs.last(1);
  }
  const bool takes_indices_first =
      op == "OneHot" || op == "ScatterNd" || op.starts_with("TensorArray") ||
      HasAny(op, {"Bincount", "Stitch", "Ragged", "Grad", "Quantize", "Resource"}) ||
      (HasAny(op, {"Sparse"}) && !op.starts_with("SparseSegment") &&
       !op.starts_with("SparseSoftmaxCross"));
  return inputs.first(takes_indices_first ? 0 : 1);
}

}  // namespace

bool HasAny(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return text.find(word) != std::string_view::npos;
  });
}

TensorName ParseTensorName(std::string_view name) {
  const size_t colon = name.rfind(':');
  if (colon == std::string_view::npos) return {name};
  int output = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, output);
  if (error != std::errc() || stop != end || output < 0 || output >= kMaxOutputs) return {name};
  return {name.substr(0, colon), output};
}

struct FlowGraph::Index {
  absl::flat_hash_map<std::string_view, int> by_name;
  // By Identity node: what SkipIdentities has found behind it.
  absl::flat_hash_map<int, Edge> copied;
  // Filled on the first request: few graphs need it.
  std::optional<absl::flat_hash_map<std::pair<int, int>, DType>> expected_types;
};

FlowGraph::FlowGraph(std::span<const NodeDef> nodes, const FunctionDef* function,
                     std::span<const Translator* const> preferred_translators)
    : index_(std::make_unique<Index>()), is_function_(function != nullptr) {
  const size_t arguments = is_function_ ? function->arguments.size() : 0;
  nodes_.reserve(arguments + nodes.size());
  index_->by_name.reserve(arguments + nodes.size());
  for (size_t i = 0; i < arguments; ++i) {
    index_->by_name.emplace(function->arguments[i], size());
    nodes_.push_back({.resolved = true});
  }
  absl::flat_hash_map<std::string_view, FlowNode> by_op;
  for (const NodeDef& def : nodes) {
    const auto [kind, is_new] = by_op.try_emplace(def.op);
    if (is_new) {
      kind->second = {.translator = FindTranslator(def.op, preferred_translators),
                      .role = RoleOf(def.op)};
      has_control_flow_ |= kind->second.role != Role::kPlain;
    }
    nodes_.push_back(
        {.def = &def, .translator = kind->second.translator, .role = kind->second.role});
    if (!index_->by_name.emplace(def.name, size() - 1).second) {
      Reject(size() - 1, "two nodes have this name");
    }
  }
}

FlowGraph::~FlowGraph() = default;

std::optional<int> FlowGraph::Find(std::string_view node_name) const {
  const auto found = index_->by_name.find(node_name);
  if (found == index_->by_name.end()) return std::nullopt;
  return found->second;
}

std::vector<std::string_view> FlowGraph::names() const {
  std::vector<std::string_view> names;
  for (const FlowNode& node : nodes_) {
    if (node.def != nullptr) names.push_back(node.def->name);
  }
  return names;
}

std::optional<Edge> FlowGraph::FindInput(std::string_view input) const {
  if (input.starts_with('^')) {
    const std::optional<int> node = Find(input.substr(1));
    return node ? std::optional(Edge{*node, Edge::kControl}) : std::nullopt;
  }
  const TensorName name = ParseTensorName(input);
  // In a function: "node:argument:index", or "node:argument".
  const size_t colon = is_function_ ? name.node.find(':') : std::string_view::npos;
  const std::optional<int> node = Find(name.node.substr(0, colon));
  if (!node) return std::nullopt;
  if (colon == std::string_view::npos) return Edge{*node, name.output};
  const std::optional<int64_t> first = FirstOutputOf(nodes_[*node], name.node.substr(colon + 1));
  if (!first || *first >= kMaxOutputs) return std::nullopt;
  return Edge{*node, static_cast<int>(*first) + name.output};
}

const FlowNode& FlowGraph::Resolve(int index) {
  FlowNode& node = nodes_[index];
  if (node.resolved) return node;
  Edges inputs;
  inputs.reserve(node.def->inputs.size());
  for (const std::string_view input : node.def->inputs) {
    const std::optional<Edge> edge = FindInput(input);
    if (!edge) {
      Reject(index, Cat("its input '", input, "' is not in the graph; ",
                        SuggestNearest(ParseTensorName(input).node, names())));
    }
    MarkUsed(*edge);
    inputs.push_back(*edge);
  }
  // Control inputs go last, wherever the file has them.
  const auto is_data = [](Edge edge) { return edge.output != Edge::kControl; };
  if (!std::is_partitioned(inputs.begin(), inputs.end(), is_data))
    std::stable_partition(inputs.begin(), inputs.end(), is_data);
  const auto data_inputs = static_cast<int>(std::count_if(inputs.begin(), inputs.end(), is_data));
  if (node.role != Role::kPlain && data_inputs < (node.role == Role::kSwitch ? 2 : 1))
    Reject(index, "it lacks an input");
  // A node that is refused stays as it was, since its function may be called again.
  node.inputs = std::move(inputs);
  node.data_inputs = data_inputs;
  node.resolved = true;
  return node;
}

void FlowGraph::MarkUsed(Edge edge) {
  if (edge.output == Edge::kControl) return;
  FlowNode& node = nodes_[edge.node];
  node.output_count = std::max(node.output_count, edge.output + 1);
  node.used_outputs |= uint64_t{1} << std::min(edge.output, 63);
}

Edge FlowGraph::SkipIdentities(Edge edge) const {
  std::vector<int> chain;
  while (true) {
    const NodeDef* def = nodes_[edge.node].def;
    if (def == nullptr || def->op != "Identity" || def->inputs.empty()) break;
    const std::optional<Edge> input = FindInput(def->inputs[0]);
    if (!input || input->output == Edge::kControl) break;
    // Noting the node at once also ends a cycle, which is reported when the graph is scheduled.
    const auto [known, is_new] = index_->copied.try_emplace(edge.node, *input);
    if (is_new) chain.push_back(edge.node);
    edge = known->second;
    if (!is_new) break;
  }
  for (const int node : chain) index_->copied[node] = edge;
  return edge;
}

DType FlowGraph::TypeExpectedOf(Edge edge) const {
  if (!index_->expected_types) {
    auto& types = index_->expected_types.emplace();
    for (const FlowNode& user : nodes_) {
      if (user.def == nullptr || user.def->inputs.empty()) continue;
      const std::string_view op = user.def->op;
      const AttrValue* type =
          FindAttr(user.def->attrs, op == "Cast" ? "SrcT" : (op == "GatherV2" ? "Tparams" : "T"));
      if (type == nullptr || type->is_list() || type->kind() != AttrValue::Kind::kType) continue;
      for (const std::string_view name : InputsOfTypeT(*user.def)) {
        if (const std::optional<Edge> input = FindInput(name)) {
          types.try_emplace({input->node, input->output}, type->Type().element());
        }
      }
    }
  }
  const auto found = index_->expected_types->find(std::pair(edge.node, edge.output));
  return found == index_->expected_types->end() ? DType::kUnknown : found->second;
}

void FlowGraph::Reject(int node, std::string_view message, Code code) const {
  const NodeDef* def = nodes_[node].def;
  throw Refusal({.code = code,
                 .message = std::string(message),
                 .node = def == nullptr ? "" : std::string(def->name),
                 .op = def == nullptr ? "" : std::string(def->op)});
}

}  // namespace thaw::tf
