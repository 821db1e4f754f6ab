#include "core/ir/infer.h"

#include <algorithm>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/builder.h"

namespace thaw {

void Expect(const Node& node, bool holds, std::string_view what) {
  if (!holds) Refuse(Code::kShapeMismatch, Cat(node.op().name, ": ", what));
}

void ExpectRank(const Node& node, Value value, int rank) {
  if (value.has_rank() && value.rank() != rank) {
    Expect(node, false, Cat("expected rank ", rank, ", not the shape ", value.shape()));
  }
}

DType SharedDType(const Node& node, const Values& values) {
  const DType dtype = values[0].dtype();
  for (const Value value : values) {
    if (value.type().list || value.dtype() == DType::kHandle) {
      Refuse(Code::kUnsupportedForm, Cat(node.op().name, " cannot take a ", value.type()));
    }
    if (value.dtype() != dtype) {
      Expect(node, false, Cat("the operands are ", dtype, " and ", value.dtype()));
    }
  }
  return dtype;
}

Types OneResult(DType dtype, Shape shape) {
  Types types(1);
  types[0].dtype = dtype;
  types[0].shape = std::move(shape);
  return types;
}

Types SameAsInput(const Node& node) {
  return OneResult(SharedDType(node, {node.input(0)}), node.input(0).shape());
}

int64_t NormalAxis(Value x, int64_t axis) { return x.has_rank() ? x.shape().Axis(axis) : axis; }

Ints NormalAxes(Value x, Ints axes) {
  for (int64_t& axis : axes) axis = NormalAxis(x, axis);
  return axes;
}

void ExpectAxes(const Node& node, Value x, const Ints& axes) {
  Ints sorted = NormalAxes(x, axes);
  std::sort(sorted.begin(), sorted.end());
  Expect(node, std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end(),
         "an axis is repeated");
}

Types WithContents(Types types, std::optional<Dims> contents) {
  Type& type = types[0];
  if (!HasFollowedContents(type.dtype) || !contents || contents->size() > kMaxContents ||
      type.shape.elements() != static_cast<int64_t>(contents->size())) {
    return types;
  }
  for (Dim& element : *contents) {
    const bool wraps = element.size() < INT32_MIN || element.size() > INT32_MAX;
    if (type.dtype == DType::kInt32 && wraps) element = Dim();
  }
  if (std::any_of(contents->begin(), contents->end(),
                  [](const Dim& dim) { return !dim.is_unknown(); })) {
    type.contents = *std::move(contents);
  }
  return types;
}

Dims VectorArgument(const Node& node, Value vector, size_t count) {
  Expect(node, vector.dtype() == DType::kInt64, "an argument is not int64");
  Unify(vector.shape(), Shape::Of({static_cast<int64_t>(count)}));
  if (const std::optional<Ints> numbers = ConstantInts(vector)) {
    return {numbers->begin(), numbers->end()};
  }
  Dims elements = Contents(vector).value_or(Dims(count));
  // Minus a size may still be 0, so it is not known to be negative.
  std::replace_if(
      elements.begin(), elements.end(),
      [](const Dim& dim) { return !dim.is_static() && dim.size() < 0; }, Dim());
  return elements;
}

Shape ShapeFrom(Value vector) {
  const Dim count = vector.shape().elements();
  if (!count.is_static()) return {};
  Shape shape = Shape::OfRank(static_cast<int>(std::min<int64_t>(count.size(), INT32_MAX)));
  if (const std::optional<Ints> sizes = ConstantInts(vector)) return Shape::Of(*sizes);
  const std::optional<Dims> contents = Contents(vector);
  for (int axis = 0; contents && axis < shape.rank(); ++axis) {
    if ((*contents)[axis].size() >= 0) shape[axis] = (*contents)[axis];
  }
  return shape;
}

}  // namespace thaw
