#include "core/tf_parser/declared_type.h"

namespace thaw::tf {
namespace {

// Up to this version, a Placeholder spelt an unknown shape as a scalar's.
constexpr int kLastVersionWithoutScalarPlaceholders = 21;

// The first of the attributes that gives a type for this output.
DType TypeAttr(const NodeDef& node, int output, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const AttrValue* attr = FindAttr(node.attrs, name);
    if (attr == nullptr || attr->kind() != AttrValue::Kind::kType) continue;
    if (!attr->is_list()) return attr->Type().element();
    const std::vector<DataType> types = attr->TypeList();
    if (output < std::ssize(types)) return types[output].element();
  }
  return DType::kUnknown;
}

// What the queue that `dequeue` takes from declares. How many elements it takes is left open.
Shape DequeuedShape(const FlowGraph& graph, const NodeDef& dequeue, int output) {
  const std::optional<Edge> input =
      dequeue.inputs.empty() ? std::nullopt : graph.FindInput(dequeue.inputs[0]);
  const NodeDef* queue = input ? graph[input->node].def : nullptr;
  const AttrValue* attr = queue == nullptr ? nullptr : FindAttr(queue->attrs, "shapes");
  const std::vector<Shape> shapes = attr == nullptr ? std::vector<Shape>() : attr->ShapeList();
  if (output >= std::ssize(shapes) || !shapes[output].has_rank()) return {};
  Dims dims = shapes[output].dims();
  if (dequeue.op.starts_with("QueueDequeueMany") || dequeue.op.starts_with("QueueDequeueUpTo"))
    dims.insert(dims.begin(), Dim());
  return dims;
}

}  // namespace

bool IsPlaceholder(std::string_view op) {
  return op == "Placeholder" || op == "PlaceholderV2" || op == "PlaceholderWithDefault";
}

Type PlaceholderType(const NodeDef& node, int producer) {
  Type type = {.dtype = TypeAttr(node, 0, {"dtype"})};
  if (const AttrValue* shape = FindAttr(node.attrs, "shape")) type.shape = shape->ShapeValue();
  if (node.op == "Placeholder" && producer <= kLastVersionWithoutScalarPlaceholders &&
      type.shape == Shape::Scalar()) {
    type.shape = {};
  }
  return type;
}

Type DeclaredType(const FlowGraph& graph, Edge tensor) {
  const NodeDef* node = graph[tensor.node].def;
  Type type = {.dtype = graph.TypeExpectedOf(tensor)};
  if (node == nullptr) return type;
  if (type.dtype == DType::kUnknown) {
    type.dtype = TypeAttr(*node, tensor.output,
                          {"Tout", "output_types", "component_types", "OUT_TYPE", "out_type",
                           "output_type", "dtype", "T"});
  }
  if (node->op.starts_with("QueueDequeue")) type.shape = DequeuedShape(graph, *node, tensor.output);
  for (const std::string_view name : {"_output_shapes", "output_shapes"}) {
    const AttrValue* attr = FindAttr(node->attrs, name);
    if (attr == nullptr || !attr->is_list() || attr->kind() != AttrValue::Kind::kShape) continue;
    const std::vector<Shape> shapes = attr->ShapeList();
    if (tensor.output < std::ssize(shapes) && !type.shape.has_rank())
      type.shape = shapes[tensor.output];
  }
  return type;
}

}  // namespace thaw::tf
