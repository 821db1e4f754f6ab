// The lists that no rule made into tensors. The runtime's own lists cannot tell their length or
// change it, and leave unset elements unwritten, so a list is a matrix instead.
//
// Row 0 is for the list's shape hint, and row i + 1 for element i. A row has a header, and then the
// element's numbers and any padding. The header is 1 and then each size plus 1; so zeros stand for
// an unset element and for an open size.
#include "core/ir/ops/lists.h"

#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/emitter.h"
#include "core/targets/mslite/storage.h"

namespace thaw::mslite {
namespace {

constexpr int64_t kHeader = 1 + kMaxRank;

Value MatrixOf(Value list) { return Alias(list, StoredType(list.type())); }

// `sizes` has -1 for one that is open. A scalar has no sizes.
Value Header(Value sizes, DType dtype) {
  if (sizes.shape() == Shape::Scalar()) return Expand(Scalar(sizes.module(), dtype, 0), {kHeader});
  const Value known = IntsOperand{1, sizes + 1}.In(sizes.module());
  return Cast(Pad(known, {0}, {kHeader - SizeOf(known)}, {0}), dtype);
}

Value SizesIn(Value row, int rank) {
  return Cast(SliceAxis(row, 0, 1, 1 + rank), DType::kInt64) - 1;
}

Values LowerNewList(const Node& node, Emitter& /*ms*/) {
  const DType dtype = node.output().dtype();
  if (IsInteger(dtype) && !HoldsAll(DType::kInt32, Stored(dtype))) {
    Refuse(Code::kUnsupportedByTarget, Cat("MindSpore Lite has no lists of ", dtype));
  }
  const Value hint = Header(node.input(1), StoredType(node.output().type()).dtype);
  return {Pad(Unsqueeze(hint, {0}), {0}, {node.input(0)}, {0})};
}

Values LowerLength(const Node& node, Emitter& /*ms*/) {
  return {DimOf(MatrixOf(node.input(0)), 0) - 1};
}

Value ElementShape(Value matrix, Value hint, int rank) {
  const Value of_any = SizesIn(ReduceMax(SliceAxis(matrix, 1, 0, kHeader), {0}), rank);
  return Max(FillHint(hint, FillHint(SizesIn(At(matrix, 0), rank), of_any)), 0);
}

Values LowerElementShape(const Node& node, Emitter& /*ms*/) {
  const Dim rank = node.output().dim(0);
  if (!rank.is_static()) Refuse(Code::kUnknownRank, "the rank of a list's elements is not known");
  return {ElementShape(MatrixOf(node.input(0)), node.input(1), static_cast<int>(rank.size()))};
}

Values LowerGet(const Node& node, Emitter& /*ms*/) {
  const Value matrix = MatrixOf(node.input(0));
  const Value row = Gather(matrix, node.input(1) + 1);
  const Shape& known = node.output().shape();
  const Value shape = known.is_static() ? ShapeHint(node.module(), known)
                                        : Select(Equal(At(row, 0), 0),
                                                 ElementShape(matrix, node.input(2), known.rank()),
                                                 SizesIn(row, known.rank()));
  // An unset element may be longer than the row.
  const Value count = known.is_static() ? Scalar(node.module(), DType::kInt64,
                                                 static_cast<double>(known.elements().size()))
                                        : ReduceProd(shape, {0});
  const Value numbers = SliceAxis(Pad(row, {0}, {count}, {0}), 0, kHeader, count + kHeader);
  return {Cast(Reshape(numbers, shape), node.output().dtype())};
}

Values LowerSet(const Node& node, Emitter& /*ms*/) {
  const Value matrix = MatrixOf(node.input(0));
  const Value position = Cast(node.input(1), DType::kInt64) + 1;
  const Value element = Cast(node.input(2), matrix.dtype());
  const Value row = Concat({Header(ShapeOf(element), matrix.dtype()), Flatten(element)}, 0);
  const Value width = Max(DimOf(matrix, 1), SizeOf(row));
  const Value grown = Pad(
      matrix, {0, 0}, {Max(position + 1 - DimOf(matrix, 0), 0), width - DimOf(matrix, 1)}, {0, 1});
  return {ScatterNd(grown, Reshape(position, {1, 1}),
                    Unsqueeze(Pad(row, {0}, {width - SizeOf(row)}, {0}), {0}))};
}

Values LowerResize(const Node& node, Emitter& /*ms*/) {
  const Value matrix = MatrixOf(node.input(0));
  const Value rows = Cast(node.input(1), DType::kInt64) + 1;
  return {SliceAxis(Pad(matrix, {0}, {Max(rows - DimOf(matrix, 0), 0)}, {0}), 0, 0, rows)};
}

Values LowerStack(const Node& node, Emitter& /*ms*/) {
  const Value matrix = MatrixOf(node.input(0));
  const int rank = node.output().rank() - 1;
  const Value shape = ElementShape(matrix, node.input(1), rank);
  const Value count = ReduceProd(IntsOperand{1, shape}.In(node.module()), {0});
  const Value numbers =
      Slice(Pad(matrix, {0}, {count}, {1}), {1, kHeader}, {kToEnd, count + kHeader}, {0, 1});
  return {Cast(Reshape(numbers, {DimOf(matrix, 0) - 1, shape}), node.output().dtype())};
}

constexpr Lowering kTable[] = {
    {.op = &op::kNewList, .lower = LowerNewList},
    {.op = &op::kListLength, .lower = LowerLength},
    {.op = &op::kListElementShape, .lower = LowerElementShape},
    {.op = &op::kListGet, .lower = LowerGet},
    {.op = &op::kListSet, .lower = LowerSet},
    {.op = &op::kListResize, .lower = LowerResize},
    {.op = &op::kListStack, .lower = LowerStack},
};

}  // namespace

Lowerings ListsLowerings() { return kTable; }

}  // namespace thaw::mslite
