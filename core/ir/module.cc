#include "core/ir/module.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/ir/builder.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

// The constant that `type` leaves as the only possibility.
std::optional<Tensor> OnlyValueOf(const Type& type) {
  if (type.list || !type.shape.is_static()) return std::nullopt;
  const bool has_elements = SizeOf(type.dtype) > 0 || type.dtype == DType::kString;
  if (has_elements && type.shape.elements() == 0) {
    return Tensor::Zeros(type.dtype, type.shape.sizes());
  }
  if (type.contents.empty()) return std::nullopt;
  Ints values;
  for (const Dim& element : type.contents) {
    if (!element.is_static()) return std::nullopt;
    values.push_back(element.size());
  }
  return Tensor::FromInts(type.dtype, type.shape.sizes(), values);
}

}  // namespace

struct Module::Storage {
  struct SymbolFacts {
    const Graph* graph;
    int name;  // In `symbol_names`, or -1.
  };
  // A source, or the union of two origins.
  struct OriginFacts {
    const Source* first_source;
    Origin left = 0;
    Origin right = 0;
  };

  Folder folder;
  Limits limits;
  int64_t fold_budget;
  std::deque<Graph> graphs;
  // In chunks of many nodes: std::deque would allocate for every few.
  static constexpr size_t kChunk = 256;
  std::vector<std::unique_ptr<std::array<std::optional<Node>, kChunk>>> nodes;
  uint32_t node_count = 0;
  std::vector<SymbolFacts> symbols = {{}};
  std::vector<std::string> symbol_names;
  std::deque<Source> sources;
  std::vector<OriginFacts> origins = {{}};
};

Module::Module(Folder folder, const Limits& limits)
    : storage_(
          new Storage{.folder = folder, .limits = limits, .fold_budget = limits.max_folded_bytes}) {
  current_graph_ = &NewBody();
}

Module::~Module() = default;

Graph& Module::main() const { return storage_->graphs.front(); }
const Limits& Module::limits() const { return storage_->limits; }
uint32_t Module::node_count() const { return storage_->node_count; }

Node& Module::node(uint32_t id) const {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): every id below node_count() is a node.
  return *(*storage_->nodes[id / Storage::kChunk])[id % Storage::kChunk];
}

Graph& Module::NewBody() {
  int depth = 0;
  for (const Graph* graph = current_graph_; graph != nullptr; graph = graph->parent_) ++depth;
  if (depth > limits().max_nesting) {
    Refuse(Code::kLimitExceeded,
           Cat("branches and loops are nested more than ", limits().max_nesting, " deep"));
  }
  Graph& body = storage_->graphs.emplace_back(*this, current_graph_);
  const BuildScope scope(body);
  body.return_ = &NewNode(op::kReturn, {}, {}, {}, Types());
  return body;
}

Node& Module::NewNode(const OpDef& op, const Values& inputs, Attributes attributes,
                      const std::vector<Graph*>& bodies, std::optional<Types> types) {
  const uint32_t id = storage_->node_count;
  if (id >= limits().max_nodes) {
    Refuse(Code::kLimitExceeded, Cat("the model needs more than ", limits().max_nodes, " nodes"));
  }
  if (std::cmp_less(inputs.size(), op.min_inputs) ||
      std::cmp_greater(inputs.size(), op.max_inputs)) {
    Refuse(Code::kShapeMismatch, Cat(op.name, " cannot take ", inputs.size(), " operands"));
  }
  if (id % Storage::kChunk == 0) {
    storage_->nodes.push_back(
        std::make_unique_for_overwrite<std::array<std::optional<Node>, Storage::kChunk>>());
  }
  Graph& graph = &op == &op::kConstant ? main() : *current_graph_;
  Node& node = (*storage_->nodes.back())[id % Storage::kChunk].emplace(
      op, id, graph, current_origin_, std::move(attributes));
  ++storage_->node_count;
  graph.nodes_.push_back(&node);
  node.bodies_ = bodies;
  try {
    node.SetInputs(inputs);
    if (!types) types = op.infer(node);
  } catch (const Refusal&) {
    node.Erase();
    throw;
  }
  for (Graph* body : bodies) body->owner_ = &node;
  node.outputs_.reserve(types->size());
  for (Type& type : *types) {
    // The elements of a list may differ in size, so no symbol can stand for them.
    for (int axis = 0; !type.list && type.shape.has_rank() && axis < type.shape.rank(); ++axis) {
      if (type.shape[axis].is_unknown()) type.shape[axis] = NewSymbol();
    }
    if (type.list && type.list->length.is_unknown()) type.list->length = NewSymbol();
    node.outputs_.push_back({std::move(type)});
  }
  return node;
}

std::optional<Values> Module::Fold(const Node& node) {
  if (node.inputs().empty() || node.output_count() == 0) return std::nullopt;
  std::optional<Tensors> tensors = Tensors();
  for (const Node::Output& output : node.outputs_) {
    std::optional<Tensor> tensor = OnlyValueOf(output.type);
    if (!tensor) break;
    tensors->push_back(*std::move(tensor));
  }
  if (tensors->size() != node.outputs_.size()) {
    const bool all_constant =
        std::all_of(node.inputs().begin(), node.inputs().end(),
                    [](Value input) { return input.node().Is(op::kConstant); });
    if (!all_constant || storage_->folder == nullptr || node.op().infer == nullptr)
      return std::nullopt;
    tensors = storage_->folder(node, storage_->fold_budget);
    if (!tensors) return std::nullopt;
  }
  // A weight that is transposed, scaled or cast keeps its own name first.
  const Value first = node.input(0);
  const bool is_weight = first.constant() != nullptr && IsFloat(first.dtype()) &&
                         first.rank() > 1 && first.constant()->size() == (*tensors)[0].size();
  const BuildScope scope(node.graph(), Merge(is_weight ? first.node().origin() : 0, node.origin()));
  Values constants;
  for (const Tensor& tensor : *tensors) {
    const Value constant = Constant(*this, tensor);
    constant.node().outputs_[0].type.quantization =
        node.outputs_[constants.size()].type.quantization;
    constants.push_back(constant);
  }
  return constants;
}

void Module::Inline(Graph& body) {
  for (Node* node : std::exchange(body.nodes_, {})) {
    if (node == body.return_ || node->Is(op::kParameter)) {
      body.nodes_.push_back(node);
    } else if (!node->erased_) {
      node->graph_ = current_graph_;
      current_graph_->nodes_.push_back(node);
      for (Graph* inner : node->bodies_) inner->parent_ = current_graph_;
    }
  }
  body.host_ = current_graph_;
  body.ForgetNeeded();
}

Dim Module::NewSymbol(std::string name) {
  std::vector<std::string>& names = storage_->symbol_names;
  storage_->symbols.push_back({current_graph_, name.empty() ? -1 : static_cast<int>(names.size())});
  if (!name.empty()) names.push_back(std::move(name));
  return Dim::Of(static_cast<Symbol>(storage_->symbols.size() - 1));
}

std::string Module::NameOf(const Dim& dim) const {
  const Symbol symbol = dim.symbols()[0];
  if (symbol == 0 || dim != Dim::Of(symbol)) return ToString(dim);
  const int name = storage_->symbols[symbol].name;
  return name < 0 ? "?" : storage_->symbol_names[name];
}

Type Module::SeenFrom(const Graph& graph, Type type) const {
  const auto hide = [&](Dim& dim) {
    for (const Symbol symbol : std::array(dim.symbols())) {
      if (symbol == 0) break;
      const Graph* home = storage_->symbols[symbol].graph;
      while (home->host_ != nullptr) home = home->host_;
      if (!home->Encloses(graph)) dim = Dim();
    }
  };
  for (int axis = 0; type.shape.has_rank() && axis < type.shape.rank(); ++axis)
    hide(type.shape[axis]);
  std::for_each(type.contents.begin(), type.contents.end(), hide);
  if (type.list) hide(type.list->length);
  return type;
}

Origin Module::NewOrigin(Source source) {
  storage_->origins.push_back({&storage_->sources.emplace_back(std::move(source))});
  return static_cast<Origin>(storage_->origins.size() - 1);
}

Origin Module::Merge(Origin a, Origin b) {
  if (a == 0 || b == 0 || a == b) return std::max(a, b);
  storage_->origins.push_back({storage_->origins[a].first_source, a, b});
  return static_cast<Origin>(storage_->origins.size() - 1);
}

std::vector<const Source*> Module::SourcesOf(Origin origin, size_t most) const {
  if (origin == 0 || most == 0) return {};
  if (most == 1) return {storage_->origins[origin].first_source};
  std::vector<const Source*> sources;
  absl::flat_hash_set<Origin> seen;
  std::vector<Origin> stack = {origin};
  while (!stack.empty() && sources.size() < most) {
    const Storage::OriginFacts& facts = storage_->origins[stack.back()];
    const bool is_new = seen.insert(stack.back()).second;
    stack.pop_back();
    if (!is_new) continue;
    if (facts.left == 0) {
      sources.push_back(facts.first_source);
    } else {
      stack.insert(stack.end(), {facts.right, facts.left});
    }
  }
  return sources;
}

Diagnostic Module::About(const Node& node, Diagnostic diagnostic) const {
  for (const Source* source : SourcesOf(node.origin(), 1)) {
    diagnostic.node = source->name;
    diagnostic.op = source->op;
    // Inference names the core op, which says nothing more when it is TensorFlow's.
    const std::string repeated = source->op + ": ";
    if (diagnostic.message.starts_with(repeated)) diagnostic.message.erase(0, repeated.size());
  }
  return diagnostic;
}

BuildScope::BuildScope(Graph& graph, Origin origin)
    : module_(graph.module()),
      outer_graph_(std::exchange(module_.current_graph_, &graph)),
      outer_origin_(std::exchange(module_.current_origin_, origin)) {}

BuildScope::BuildScope(Graph& graph) : BuildScope(graph, graph.module().current_origin()) {}

BuildScope::BuildScope(const Node& node) : BuildScope(node.graph(), node.origin()) {}

BuildScope::~BuildScope() {
  module_.current_graph_ = outer_graph_;
  module_.current_origin_ = outer_origin_;
}

}  // namespace thaw
