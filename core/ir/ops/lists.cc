#include "core/ir/ops/lists.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ir/infer.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

ListType ListOperand(const Node& node) {
  const Type& type = node.input(0).type();
  if (!type.list) Refuse(Code::kShapeMismatch, Cat(node.op().name, ": ", type, " is not a list"));
  return *type.list;
}

// A length or an index, as far as it is known.
Dim Position(const Node& node, Value position) {
  Expect(node, position.dtype() == DType::kInt32 || position.dtype() == DType::kInt64,
         "a length or index must be int32 or int64");
  ExpectRank(node, position, 0);
  const std::optional<Dims> contents = Contents(position);
  const Dim known = contents ? contents->front() : Dim();
  Expect(node, !known.is_static() || known.size() >= 0, "a length or index is negative");
  return known.size() < 0 ? Dim() : known;
}

Shape HintedShape(const Node& node, Value hint) {
  Expect(node, hint.dtype() == DType::kInt64 && (!hint.has_rank() || hint.rank() <= 1),
         "a shape hint must be an int64 scalar or vector");
  return hint.has_rank() && hint.rank() == 1 ? ShapeFrom(hint) : Shape();
}

Shape RowShape(const Shape& rows) {
  return rows.has_rank() ? Shape(Dims(rows.dims().begin() + 1, rows.dims().end())) : Shape();
}

// `shape`, with what is open in it taken from `other`. Unlike Unify, it refuses nothing.
Shape Completed(Shape shape, const Shape& other) {
  if (!shape.has_rank()) return other;
  if (!other.has_rank() || other.rank() != shape.rank()) return shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool says_more = other[axis].is_static() && !shape[axis].is_static();
    if (shape[axis].is_unknown() || says_more) shape[axis] = other[axis];
  }
  return shape;
}

// Of an element that is read under the hint in the last operand.
Shape ElementShape(const Node& node) {
  ListOperand(node);
  const Value hint = node.inputs().back();
  const Shape hinted = HintedShape(node, hint);
  Shape stored = node.input(0).shape();
  if (!hinted.has_rank()) return stored;
  // A leading size that comes at run time may be another than the set elements have.
  if (hinted.rank() > 0 && stored.has_rank() && stored.rank() > 0 &&
      Contents(hint).value_or(Dims(1))[0].is_unknown()) {
    stored[0] = Dim();
  }
  return Completed(hinted, stored);
}

Types InferNewList(const Node& node) {
  return {{.dtype = node.attrs().ElementType("dtype"),
           .shape = HintedShape(node, node.input(1)),
           .list = ListType{.length = Position(node, node.input(0)), .has_elements = false}}};
}

Types InferLength(const Node& node) {
  return WithContents(OneResult(DType::kInt64, Shape::Scalar()), Dims{ListOperand(node).length});
}

Types InferElementShape(const Node& node) {
  const Shape shape = ElementShape(node);
  if (!shape.has_rank()) return OneResult(DType::kInt64, Shape::OfRank(1));
  return WithContents(OneResult(DType::kInt64, Dims{shape.rank()}), shape.dims());
}

Types InferGet(const Node& node) {
  Position(node, node.input(1));
  return OneResult(node.input(0).dtype(), ElementShape(node));
}

Types AfterWrite(const Node& node, const Shape& element, const Dim& count) {
  const ListType list = ListOperand(node);
  const Type& before = node.input(0).type();
  Expect(node, SharedDType(node, {node.input(2)}) == before.dtype,
         Cat("a ", before, " cannot hold ", node.input(2).dtype()));
  const Dim first = Position(node, node.input(1));
  const Dim end = first + count;
  Dim length = list.length;
  if (node.attrs().Bool("grows") && count != 0 && end != length) {
    const bool known = length.is_static() && end.is_static();
    length = known ? std::max(length.size(), end.size()) : (first == length ? end : Dim());
  }
  return {{.dtype = before.dtype,
           .shape =
               list.has_elements ? Common(before.shape, element) : Completed(element, before.shape),
           .list = ListType{.length = length}}};
}

Types InferSet(const Node& node) { return AfterWrite(node, node.input(2).shape(), 1); }

Types InferSetRows(const Node& node) {
  const Value rows = node.input(2);
  const Dim count = rows.has_rank() ? rows.dim(0) : Dim();
  return AfterWrite(node, RowShape(rows.shape()), count);
}

Types InferResize(const Node& node) {
  Type type = node.input(0).type();
  type.list = {.length = Position(node, node.input(1)),
               .has_elements = ListOperand(node).has_elements};
  return {type};
}

Types InferStack(const Node& node) {
  const Shape element = ElementShape(node);
  if (!element.has_rank()) return OneResult(node.input(0).dtype(), {});
  Dims dims = element.dims();
  dims.insert(dims.begin(), ListOperand(node).length);
  return OneResult(node.input(0).dtype(), dims);
}

Values DecomposeSetRows(const Node& node) {
  const Value rows = node.input(2);
  const Value first = Cast(node.input(1), DType::kInt64);
  return While(DimOf(rows, 0), {}, {node.input(0)}, [&](Value row, const Values& list) {
    return Trip{
        .carried = {ListSet(list[0], first + row, Gather(rows, row), node.attrs().Bool("grows"))}};
  });
}

Values DecomposeStack(const Node& node) {
  const Value list = node.input(0);
  const Value length = ListLength(list);
  const Value shape = ListElementShape(list, node.input(1));
  const Values elements = While(length, {}, {}, [&](Value index, const Values& /*carried*/) {
    return Trip{.scanned = {ListGet(list, index, shape)}};
  });
  // A loop without trips need not know the shape of what it would have scanned.
  return {Reshape(elements[0], {length, shape})};
}

}  // namespace

namespace op {
constexpr OpDef kNewList = {.name = "NewList", .min_inputs = 2, .infer = InferNewList};
constexpr OpDef kListLength = {.name = "ListLength", .infer = InferLength};
constexpr OpDef kListElementShape = {
    .name = "ListElementShape", .min_inputs = 2, .infer = InferElementShape};
constexpr OpDef kListGet = {.name = "ListGet", .min_inputs = 3, .infer = InferGet};
constexpr OpDef kListSet = {.name = "ListSet", .min_inputs = 3, .infer = InferSet};
constexpr OpDef kListSetRows = {
    .name = "ListSetRows", .min_inputs = 3, .infer = InferSetRows, .decompose = DecomposeSetRows};
constexpr OpDef kListResize = {.name = "ListResize", .min_inputs = 2, .infer = InferResize};
constexpr OpDef kListStack = {
    .name = "ListStack", .min_inputs = 2, .infer = InferStack, .decompose = DecomposeStack};
}  // namespace op

OpTable ListsOps() {
  static constexpr std::array kOps = {&op::kNewList,    &op::kListLength, &op::kListElementShape,
                                      &op::kListGet,    &op::kListSet,    &op::kListSetRows,
                                      &op::kListResize, &op::kListStack};
  return kOps;
}

Value ShapeHint(Module& module, const Shape& shape) {
  return shape.has_rank() ? Constant(module, Tensor::Vector(shape.sizes()))
                          : Scalar(module, DType::kInt64, -1);
}

Value FillHint(Value hint, Value fallback) {
  if (hint.shape() == Shape::Scalar()) return fallback;
  if (fallback.shape() == Shape::Scalar()) return hint;
  return Select(Less(hint, 0), fallback, hint);
}

Value NewList(DType dtype, Value length, Value hint) {
  return Make(op::kNewList, {length, hint}, {{"dtype", dtype}});
}

Value ListLength(Value list) { return Make(op::kListLength, {list}); }

Value ListElementShape(Value list, Value hint) { return Make(op::kListElementShape, {list, hint}); }

Value ListGet(Value list, Value index, Value hint) {
  return Make(op::kListGet, {list, index, hint});
}

Value ListSet(Value list, Value index, Value element, bool grows) {
  return Make(op::kListSet, {list, index, element}, {{"grows", grows}});
}

Value ListSetRows(Value list, Value first, Value rows, bool grows) {
  return Make(op::kListSetRows, {list, first, rows}, {{"grows", grows}});
}

Value ListResize(Value list, Value length) {
  const std::optional<ListType>& type = list.type().list;
  if (type && Contents(length) == Dims{type->length}) return list;
  return Make(op::kListResize, {list, length});
}

Value ListStack(Value list, Value hint) { return Make(op::kListStack, {list, hint}); }

}  // namespace thaw
