#include "core/passes/copier.h"

#include <utility>

#include "core/ir/ops/control.h"

namespace thaw {

Value Copier::AddParameter(Value value) {
  const BuildScope scope(to_.current_graph(), CopyOfOrigin(value.node().origin()));
  return values_[value.id()] = to_.current_graph().AddParameter(CopyOf(value.type()));
}

void Copier::Copy(const Region& region) {
  for (const Node* node : region) Copy(*node);
}

// NOLINTBEGIN(misc-no-recursion): as deep as bodies nest, which is limited.
Value Copier::CopyOf(Value value) {
  if (value.node().Is(op::kConstant) && !values_.contains(value.id())) Copy(value.node());
  return values_.at(value.id());
}

void Copier::Copy(const Node& node) {
  const BuildScope scope(to_.current_graph(), CopyOfOrigin(node.origin()));
  Values inputs;
  for (const Value input : node.inputs()) inputs.push_back(CopyOf(input));
  std::vector<Graph*> bodies;
  for (const Graph* body : node.bodies()) bodies.push_back(&CopyBody(*body));
  Types types;
  for (const Value output : node.outputs()) types.push_back(CopyOf(output.type()));
  const Node& copy = to_.NewNode(node.op(), inputs, node.attrs(), bodies, std::move(types));
  for (int i = 0; i < node.output_count(); ++i) Bind(node.output(i), copy.output(i));
}

Graph& Copier::CopyBody(const Graph& body) {
  Graph& copy = to_.NewBody();
  const BuildScope scope(copy);
  for (const Value parameter : body.parameters()) AddParameter(parameter);
  for (const Node* node : body.Ordered()) Copy(*node);
  Values results;
  for (const Value result : body.results()) results.push_back(CopyOf(result));
  copy.SetResults(results);
  return copy;
}
// NOLINTEND(misc-no-recursion)

Type Copier::CopyOf(Type type) {
  for (int axis = 0; type.shape.has_rank() && axis < type.shape.rank(); ++axis) {
    type.shape[axis] = CopyOf(type.shape[axis]);
  }
  for (Dim& element : type.contents) element = CopyOf(element);
  if (type.list) type.list->length = CopyOf(type.list->length);
  return type;
}

Dim Copier::CopyOf(const Dim& dim) {
  if (dim.is_unknown()) return dim;
  Dim copy = dim.size();
  for (const Symbol symbol : dim.symbols()) {
    if (symbol == 0) break;
    const auto [entry, is_new] = symbols_.try_emplace(symbol);
    if (is_new) {
      const std::string name = from_.NameOf(Dim::Of(symbol));
      entry->second = to_.NewSymbol(name == "?" ? "" : name);
    }
    copy = copy * entry->second;
  }
  return copy;
}

Origin Copier::CopyOfOrigin(Origin origin) {
  const auto [entry, is_new] = origins_.try_emplace(origin);
  if (is_new) {
    for (const Source* source : from_.SourcesOf(origin)) {
      entry->second = to_.Merge(entry->second, to_.NewOrigin(*source));
    }
  }
  return entry->second;
}

}  // namespace thaw
