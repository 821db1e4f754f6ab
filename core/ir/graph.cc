#include "core/ir/graph.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

// Tells whether `dim` changed.
bool RefineDim(Dim& dim, const Dim& known) {
  const Dim refined = Unify(dim, known);
  if (refined.is_unknown() || refined == dim) return false;
  dim = refined;
  return true;
}

void SortAndDeduplicate(Values& values) {
  std::sort(values.begin(), values.end(), [](Value a, Value b) { return a.id() < b.id(); });
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

Module& Value::module() const { return node_->module(); }

uint64_t Value::id() const { return uint64_t{node_->id()} << 32 | static_cast<uint32_t>(index_); }

const Tensor* Value::constant() const {
  if (!node_->Is(op::kConstant) || node_->erased()) return nullptr;
  return &node_->attrs().TensorValue("value");
}

Node* Value::producer(const OpDef& op) const { return node_->Is(op) ? node_ : nullptr; }

void Value::ReplaceUsesWith(Value replacement) const {
  if (replacement == *this) return;
  while (!uses().empty()) {
    const Use use = uses().back();
    use.user->SetInput(use.operand, replacement);
  }
}

bool Value::Refine(const Type& known) const {
  Type& type = node_->outputs_[index_].type;
  if (known.dtype == DType::kUnknown || type.dtype == DType::kUnknown) return false;
  if (known.dtype != type.dtype || known.list.has_value() != type.list.has_value()) {
    Refuse(Code::kShapeMismatch, Cat("a value of type ", type, " cannot be ", known));
  }
  bool changed = false;
  if (type.list && known.list) {
    changed = RefineDim(type.list->length, known.list->length);
    if (!type.list->has_elements || !known.list->has_elements) return changed;
  }
  if (known.shape.has_rank()) {
    Shape shape = Unify(type.shape, known.shape);
    const BuildScope scope(node_->graph());
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis].is_unknown() && !type.list) shape[axis] = module().NewSymbol();
      changed |= !type.shape.has_rank() || RefineDim(type.shape[axis], shape[axis]);
    }
    type.shape = std::move(shape);
  }
  if (type.contents.size() != known.contents.size()) {
    if (known.contents.empty() || node_->Is(op::kConstant)) return changed;
    type.contents.assign(known.contents.size(), Dim());
  }
  for (size_t i = 0; i < known.contents.size(); ++i) {
    changed |= RefineDim(type.contents[i], known.contents[i]);
  }
  return changed;
}

Node::Node(const OpDef& op, uint32_t id, Graph& graph, Origin origin, Attributes attributes)
    : op_(&op), id_(id), origin_(origin), graph_(&graph), attributes_(std::move(attributes)) {}

Node::~Node() = default;

Module& Node::module() const { return graph_->module(); }

void Node::Link(int operand) {
  const Value value = inputs_[operand];
  std::vector<Use>& uses = value.node().outputs_[value.index()].uses;
  use_positions_[operand] = static_cast<uint32_t>(uses.size());
  uses.push_back({this, operand});
}

void Node::Unlink(int operand) {
  const Value value = inputs_[operand];
  std::vector<Use>& uses = value.node().outputs_[value.index()].uses;
  const Use last = uses.back();
  uses[use_positions_[operand]] = last;
  last.user->use_positions_[last.operand] = use_positions_[operand];
  uses.pop_back();
}

void Node::NoteNewOperands() {
  if (!erased_ && (IsUsed() || Is(op::kReturn))) graph_->ForgetNeeded();
}

void Node::SetInput(int index, Value value) {
  NoteNewOperands();
  Unlink(index);
  inputs_[index] = value;
  Link(index);
}

void Node::SetInputs(const Values& values) {
  if (!std::all_of(values.begin(), values.end(), [](Value value) { return bool{value}; })) {
    Refuse(Code::kInternal, Cat(op_->name, " lacks an operand"));
  }
  NoteNewOperands();
  for (int i = 0; i < input_count(); ++i) Unlink(i);
  inputs_ = values;
  use_positions_.resize(inputs_.size());
  for (int i = 0; i < input_count(); ++i) Link(i);
}

// Values are handles: a const node is one that this code does not edit.
Value Node::output(int index) const { return {const_cast<Node*>(this), index}; }

Values Node::outputs() const {
  Values values(outputs_.size());
  for (int i = 0; i < output_count(); ++i) values[i] = output(i);
  return values;
}

bool Node::IsUsed() const {
  return std::any_of(outputs_.begin(), outputs_.end(),
                     [](const Output& output) { return !output.uses.empty(); });
}

Values Node::Captures() const {
  Values captures;
  for (const Graph* body : bodies_) {
    captures.insert(captures.end(), body->needed().captures.begin(), body->needed().captures.end());
  }
  if (bodies_.size() > 1) SortAndDeduplicate(captures);
  return captures;
}

bool Node::HasEffects() const {
  return op_->has_effects || std::any_of(bodies_.begin(), bodies_.end(), [](const Graph* body) {
           return std::any_of(body->nodes_.begin(), body->nodes_.end(), [](const Node* node) {
             return !node->erased_ && node->HasEffects();
           });
         });
}

void Node::Erase() {
  if (std::exchange(erased_, true)) return;
  SetInputs({});
  for (Graph* body : std::exchange(bodies_, {})) {
    // A rule may have given the body to the node that replaces this one.
    if (body->owner_ == this) body->Discard();
  }
  if (Is(op::kConstant)) attributes_ = {};
}

Graph::Graph(Module& module, Graph* parent) : module_(&module), parent_(parent) {}

bool Graph::Encloses(const Graph& inner) const {
  for (const Graph* graph = &inner; graph != nullptr; graph = graph->parent_) {
    if (graph == this) return true;
  }
  return false;
}

Value Graph::AddParameter(Type type) {
  const BuildScope scope(*this);
  parameters_.push_back(
      module_->NewNode(op::kParameter, {}, {}, {}, Types{std::move(type)}).output());
  return parameters_.back();
}

void Graph::RemoveParameter(int index) {
  parameters_[index].node().Erase();
  parameters_.erase(parameters_.begin() + index);
}

void Graph::ForgetNeeded() {
  for (Graph* graph = this; graph != nullptr; graph = graph->parent_) graph->needed_.reset();
}

const Graph::Needed& Graph::needed() const {
  if (needed_) return *needed_;
  struct Visit {
    Node* node;
    Values captures;
    size_t next = 0;
  };
  const uint32_t walk = ++module_->walks_;
  Needed found;
  std::vector<Visit> stack = {{return_}};
  while (!stack.empty()) {
    Visit& visit = stack.back();
    const Values& inputs = visit.node->inputs_;
    if (visit.next == inputs.size() + visit.captures.size()) {
      if (visit.node != return_) found.order.push_back(visit.node);
      stack.pop_back();
      continue;
    }
    const size_t next = visit.next++;
    const Value value = next < inputs.size() ? inputs[next] : visit.captures[next - inputs.size()];
    Node& producer = value.node();
    if (producer.graph_ != this) {
      found.captures.push_back(value);
    } else if (std::exchange(producer.last_walk_, walk) != walk && !producer.Is(op::kParameter)) {
      found.has_bodies |= !producer.bodies_.empty();
      stack.push_back({&producer, producer.Captures()});
    }
  }
  SortAndDeduplicate(found.captures);
  return needed_.emplace(std::move(found));
}

std::vector<Node*> Graph::Ordered() const { return needed().order; }

void Graph::AppendOrdered(std::vector<Node*>& order) const {
  for (Node* node : needed().order) {
    for (const Graph* body : node->bodies_) body->AppendOrdered(order);
    order.push_back(node);
  }
}

std::vector<Node*> Graph::OrderedWithBodies() const {
  if (!needed().has_bodies) return Ordered();
  std::vector<Node*> order;
  AppendOrdered(order);
  return order;
}

void Graph::Sweep() {
  const std::vector<Node*>& order = needed().order;
  if (nodes_.size() != order.size() + parameters_.size() + 1) {
    const uint32_t mark = ++module_->walks_;
    for (Node* node : order) node->last_walk_ = mark;
    std::erase_if(nodes_, [&](Node* node) {
      if (node->last_walk_ != mark && node != return_ && !node->Is(op::kParameter)) node->Erase();
      return node->erased_;
    });
  }
  for (size_t i = 0; needed().has_bodies && i < order.size(); ++i) {
    for (Graph* body : order[i]->bodies_) body->Sweep();
  }
}

void Graph::Discard() {
  needed_.reset();
  for (Node* node : std::exchange(nodes_, {})) node->Erase();
}

}  // namespace thaw
