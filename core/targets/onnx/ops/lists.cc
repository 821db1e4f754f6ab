// The lists that no rule made into tensors, as sequences.
//
// A sequence holds the list's elements and then a marker, which also stands for each unset element.
// The marker is an empty tensor whose shape is 0, kMarkerSize, and then the list's shape hint
// plus 2.
#include "core/ir/ops/lists.h"

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

constexpr int64_t kMarkerSize = int64_t{1} << 40;
// Keeps -1 and 0, which mean something else to Reshape, out of the marker's shape.
constexpr int kHintOffset = 2;

Type SequenceOf(DType dtype) { return {.dtype = dtype, .list = ListType()}; }

Value Position(Value list, int position) { return Scalar(list.module(), DType::kInt64, position); }

Value ItemAt(Emitter& onnx, Value list, Value position) {
  return onnx.Emit("SequenceAt", {list, position}, {}, {.dtype = list.dtype()});
}

Value Insert(Emitter& onnx, Value list, Value position, Value item) {
  return onnx.Emit("SequenceInsert", {list, item, position}, {}, SequenceOf(list.dtype()));
}

Value Erase(Emitter& onnx, Value list, Value position) {
  return onnx.Emit("SequenceErase", {list, position}, {}, SequenceOf(list.dtype()));
}

Value IsMarker(Emitter& onnx, Value item) {
  return Equal(At(Concat({ShapeOf(item), onnx.Vector({0, 0})}, 0), 1), kMarkerSize);
}

// `step` applied to the list `count` times, or not at all if that is negative.
Value Repeated(Value count, Value list, absl::FunctionRef<Value(Value)> step) {
  const double known = UniformValue(count).value_or(2);
  if (known <= 1) return known == 1 ? step(list) : list;
  return While(count, {}, {list}, [&](Value /*trip*/, const Values& carried) {
    return Trip{.carried = {step(carried[0])}};
  })[0];
}

Value Extended(Emitter& onnx, Value list, Value count) {
  const Value marker = ItemAt(onnx, list, Position(list, -1));
  return Repeated(count, list,
                  [&](Value shorter) { return Insert(onnx, shorter, Position(list, -1), marker); });
}

Values LowerNewList(const Node& node, Emitter& onnx) {
  const DType dtype = node.output().dtype();
  if (dtype == DType::kBFloat16) {
    Refuse(Code::kUnsupportedByTarget, "ONNX has no sequences of bfloat16",
           "keep the list's elements as float32, or fill the list in order and stack it");
  }
  // Adding last keeps ONNX Runtime's optimiser from putting -1 for a size that comes at run time.
  const IntsOperand lowered = {-kHintOffset, kMarkerSize - kHintOffset, node.input(1)};
  const Value shape = lowered.In(node.module()) + kHintOffset;
  const Value marker = onnx.Emit(
      "Reshape", {Constant(node.module(), Tensor::Zeros(dtype, {0})), shape}, {}, {.dtype = dtype});
  // Unlike SequenceConstruct, this does not make the marker's shape that of the sequence's type.
  const Value nothing = onnx.Emit("SequenceEmpty", {}, {{"dtype", dtype}}, SequenceOf(dtype));
  const Value empty = onnx.Emit("SequenceInsert", {nothing, marker}, {}, SequenceOf(dtype));
  return {Extended(onnx, empty, Cast(node.input(0), DType::kInt64))};
}

Values LowerLength(const Node& node, Emitter& onnx) {
  return {onnx.Emit("SequenceLength", node.inputs(), {}, {DType::kInt64, Shape::Scalar()}) - 1};
}

Values LowerElementShape(const Node& node, Emitter& onnx) {
  const Value list = node.input(0);
  const Value marker = ItemAt(onnx, list, Position(list, -1));
  const Value hinted = FillHint(node.input(1), ShapeOf(marker, 2) - kHintOffset);
  const Value is_open = Less(ReduceMin(Concat({hinted, onnx.Vector({0})}, 0), {0}), 0);
  const Values found =
      While(ListLength(list), is_open, {hinted}, [&](Value index, const Values& /*carried*/) {
        const Value item = ItemAt(onnx, list, index);
        const Value is_unset = IsMarker(onnx, item);
        return Trip{.go_on = is_unset,
                    .carried = If(
                        is_unset, [&] { return Values{hinted}; },
                        [&] { return Values{FillHint(hinted, ShapeOf(item))}; })};
      });
  return {Max(found[0], 0)};
}

Values LowerGet(const Node& node, Emitter& onnx) {
  const Value list = node.input(0);
  const Value item = ItemAt(onnx, list, node.input(1));
  return If(
      IsMarker(onnx, item),
      [&] { return Values{Expand(ScalarLike(item, 0), ListElementShape(list, node.input(2)))}; },
      [&] { return Values{item}; });
}

Values LowerSet(const Node& node, Emitter& onnx) {
  Value list = node.input(0);
  const Value index = node.input(1);
  if (node.attrs().Bool("grows")) {
    const Node* length = index.producer(op::kListLength);
    if (length != nullptr && length->input(0) == list) {
      return {Insert(onnx, list, Position(list, -1), node.input(2))};
    }
    list = Extended(onnx, list, Cast(index, DType::kInt64) + 1 - ListLength(list));
  }
  return {Insert(onnx, Erase(onnx, list, index), index, node.input(2))};
}

Values LowerResize(const Node& node, Emitter& onnx) {
  const Value list = node.input(0);
  const Value growth = Cast(node.input(1), DType::kInt64) - ListLength(list);
  return {Repeated(-growth, Extended(onnx, list, growth),
                   [&](Value longer) { return Erase(onnx, longer, Position(list, -2)); })};
}

constexpr Lowering kTable[] = {
    {.op = &op::kNewList, .lower = LowerNewList},
    {.op = &op::kListLength, .lower = LowerLength},
    {.op = &op::kListElementShape, .lower = LowerElementShape},
    {.op = &op::kListGet, .lower = LowerGet},
    {.op = &op::kListSet, .lower = LowerSet},
    {.op = &op::kListResize, .lower = LowerResize},
};

}  // namespace

Lowerings ListsLowerings() { return kTable; }

}  // namespace thaw::onnx
