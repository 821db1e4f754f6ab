// Ops that read or write elements at given indices.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Value IndexInput(OpContext& op, int index) {
  const Value indices = op.Input(index);
  return indices.dtype() == DType::kInt32 ? indices : Int64(indices);
}

// The first `batch` axes of x and of `indices` are the same axes.
Value GatherInBatches(Value x, Value indices, int axis, int batch) {
  if (batch == 0) return Gather(x, indices, axis);
  if (axis < batch) Refuse(Code::kShapeMismatch, "the axis is one of the batch axes");
  if (axis == batch && x.rank() == batch + 1 && indices.rank() == batch + 1) {
    return GatherElements(x, indices, axis);
  }
  // [batch, indices, between, rest], where `between` came before the axis.
  const Value picked = GatherNd(MoveAxis(x, axis, batch), Unsqueeze(indices, {-1}), batch);
  const int between = indices.rank();
  const int rest = between + axis - batch;
  Ints perm = Iota(0, batch);
  for (const Ints& axes : {Iota(between, rest), Iota(batch, between), Iota(rest, picked.rank())}) {
    perm.insert(perm.end(), axes.begin(), axes.end());
  }
  return Transpose(picked, perm);
}

int BatchAxes(OpContext& op, Value indices) {
  const int64_t count = op.Int("batch_dims", 0);
  if (count == 0) return 0;
  op.Require(count >= -indices.rank() && count <= indices.rank(),
             "has more batch axes than its indices have axes");
  return static_cast<int>(count < 0 ? count + indices.rank() : count);
}

Values GatherV1(OpContext& op) {
  const Value indices = IndexInput(op, 1);
  const int batch = BatchAxes(op, indices);
  return {GatherInBatches(op.Input(0), indices, batch, batch)};
}

Values GatherV2(OpContext& op) {
  const Value x = op.Input(0);
  const Value indices = IndexInput(op, 1);
  const int batch = BatchAxes(op, indices);
  return OnAxisOf(x, op.Input(2),
                  [&](int axis) { return Values{GatherInBatches(x, indices, axis, batch)}; });
}

// Whether the IR's own GatherNd and ScatterNd take these coordinates.
bool HasStaticDepth(Value indices) {
  return indices.has_rank() && indices.dim(-1).is_static() && indices.dim(-1).size() > 0;
}

// x as a matrix with a row for each coordinate of any depth, and the rows that `indices` name.
struct Rows {
  Value matrix;
  Value picked;
  Value row_shape;
};

Rows AsRows(Value x, Value indices) {
  const Value depth = DimOf(indices, -1);
  const Value outer = SliceAxis(ShapeOf(x), 0, 0, depth);
  const Value inner = SliceAxis(ShapeOf(x), 0, depth, kToEnd);
  const Value listed = Reshape(indices, {Volume(ShapeOf(indices, 0, -1)), depth});
  return {.matrix = Reshape(x, {Volume(outer), Volume(inner)}),
          .picked = Ravel(listed, outer),
          .row_shape = inner};
}

Values GatherNdOp(OpContext& op) {
  const Value x = op.Input(0);
  const Value indices = IndexInput(op, 1);
  if (HasStaticDepth(indices)) return {GatherNd(x, indices)};
  const Rows rows = AsRows(x, indices);
  return {Reshape(Gather(rows.matrix, rows.picked), {ShapeOf(indices, 0, -1), rows.row_shape})};
}

Values OneHot(OpContext& op) {
  const Value indices = IndexInput(op, 0);
  const Value on = op.Input(2, 0);
  const Value off = op.Input(3, 0);
  const int64_t axis = op.Int("axis", -1);
  const Value column = Unsqueeze(indices, {axis});
  const int after = axis == -1 ? 0 : indices.rank() - column.shape().Axis(axis);
  const Value classes = Cast(Range(0, Int64Scalar(op.Input(1))), indices.dtype());
  const Value hot = Equal(column, WithTrailingAxes(classes, after));
  const bool plain =
      on.dtype() != DType::kString && UniformValue(on) == 1 && UniformValue(off) == 0;
  return {plain ? Cast(hot, on.dtype()) : Select(hot, on, off)};
}

constexpr Translator kTable[] = {
    {.ops = "Gather ResourceGather", .translate = GatherV1},
    {.ops = "GatherV2",
     .translate = GatherV2,
     .limits = "batch axes, or an axis that is computed, need known ranks"},
    {.ops = "GatherNd ResourceGatherNd", .translate = GatherNdOp},
    {.ops = "OneHot", .translate = OneHot, .limits = "an axis other than -1 needs a known rank"},
};

}  // namespace

Translators GatherTranslators() { return kTable; }

}  // namespace thaw::tf
