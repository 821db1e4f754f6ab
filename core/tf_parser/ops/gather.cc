// Ops that read or write elements at given indices.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/importer.h"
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
  const Ints moved = Joined(Iota(between, rest), Iota(batch, between));
  return Transpose(picked, Joined(Iota(0, batch), moved, Iota(rest, picked.rank())));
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

bool IgnoresBadIndices(OpContext& op) { return op.String("bad_indices_policy", "") == "IGNORE"; }

// Whether the IR's own GatherNd and ScatterNd take these coordinates.
bool ArePlain(OpContext& op, Value indices) {
  return indices.has_rank() && indices.dim(-1).is_static() && indices.dim(-1).size() > 0 &&
         !IgnoresBadIndices(op);
}

// x as a matrix with a row for each coordinate of any depth, and the rows that `indices` name.
// Where bad indices are ignored, they name one more row, of zeros.
struct Rows {
  Value matrix;
  Value picked;
  Value row_shape;
};

Rows AsRows(OpContext& op, Value x, Value indices) {
  const Value depth = DimOf(indices, -1);
  const Value outer = SliceAxis(ShapeOf(x), 0, 0, depth);
  const Value inner = SliceAxis(ShapeOf(x), 0, depth, kToEnd);
  const Value listed = Reshape(Int64(indices), {Volume(ShapeOf(indices, 0, -1)), depth});
  Rows rows = {.matrix = Reshape(x, {Volume(outer), Volume(inner)}),
               .picked = Ravel(listed, outer),
               .row_shape = inner};
  if (IgnoresBadIndices(op)) {
    const Value faults = ReduceSum(Int64(Or(Less(listed, 0), GreaterEqual(listed, outer))), {1});
    rows.picked = Select(Equal(faults, 0), rows.picked, Volume(outer));
    rows.matrix = Pad(rows.matrix, {0}, {1}, {0}, ZeroLike(x));
  }
  return rows;
}

Values GatherNdOp(OpContext& op) {
  const Value x = op.Input(0);
  const Value indices = IndexInput(op, 1);
  if (ArePlain(op, indices)) return {GatherNd(x, indices)};
  const Rows rows = AsRows(op, x, indices);
  return {Reshape(Gather(rows.matrix, rows.picked), {ShapeOf(indices, 0, -1), rows.row_shape})};
}

Value Scatter(OpContext& op, Value x, Value indices, Value updates, std::string_view reduction) {
  if (x.dtype() == DType::kBool && reduction != "none") {
    const Value counts = Scatter(op, Int64(x), indices, Int64(updates), reduction);
    return Cast(counts, DType::kBool);
  }
  if (ArePlain(op, indices) &&
      (reduction != "none" || indices.shape().elements() == indices.dim(-1))) {
    return ScatterNd(x, indices, updates, reduction);
  }
  const Rows rows = AsRows(op, x, indices);
  const Value slices = Reshape(updates, {DimOf(rows.picked, 0), DimOf(rows.matrix, 1)});
  Value result = reduction == "none"
                     ? Overwrite(rows.matrix, rows.picked, slices)
                     : ScatterNd(rows.matrix, Unsqueeze(rows.picked, {1}), slices, reduction);
  if (IgnoresBadIndices(op)) result = SliceAxis(result, 0, 0, -1);
  return Reshape(result, ShapeOf(x));
}

Values ScatterIntoZeros(OpContext& op) {
  const Value updates = op.Input(1);
  return {
      Scatter(op, Expand(ZeroLike(updates), op.Input(2, 1)), IndexInput(op, 0), updates, "add")};
}

// Input 0 with `updates` combined into it as the end of the op's name says.
Value ScatterAsNamed(OpContext& op, Value indices, Value updates) {
  std::string_view reduction = "add";
  if (op.op().ends_with("Update")) reduction = "none";
  if (op.op().ends_with("Mul")) reduction = "mul";
  if (op.op().ends_with("Max")) reduction = "max";
  if (op.op().ends_with("Min")) reduction = "min";
  return Scatter(op, op.Input(0), indices, op.op().ends_with("Sub") ? -updates : updates,
                 reduction);
}

Values TensorScatter(OpContext& op) { return {ScatterAsNamed(op, IndexInput(op, 1), op.Input(2))}; }

// The indices name slices along axis 0, and a scalar stands for all the updates.
Values ScatterRows(OpContext& op) {
  const Value rows = IndexInput(op, 1);
  const Value updates = Expand(op.Input(2), {ShapeOf(rows), ShapeOf(op.Input(0), 1)});
  return {ScatterAsNamed(op, Unsqueeze(rows, {-1}), updates)};
}

// Rows count around the axis, however far outside it they lie.
Values Inplace(OpContext& op) {
  const Value rows = FloorMod(Int64(op.Input(1, 1)), Max(DimOf(op.Input(0), 0), 1));
  return {ScatterAsNamed(op, Unsqueeze(rows, {1}), op.Input(2))};
}

template <Values (*kScatter)(OpContext&)>
Values IntoVariable(OpContext& op) {
  op.importer().resources().Write(op.RawInput(0), kScatter(op));
  return {op.RawInput(0)};
}

// `data` with the axes that it shares with `ids` made into one.
Value SlicesFor(Value ids, Value data) {
  return Reshape(data, {SizeOf(ids), SliceAxis(ShapeOf(data), 0, RankOf(ids), kToEnd)});
}

Values DynamicPartition(OpContext& op) {
  const Value slices = SlicesFor(op.Input(1), op.Input(0));
  const Value ids = Flatten(op.Input(1));
  Values parts(PartCount(op, "num_partitions", 1));
  for (int i = 0; i < std::ssize(parts); ++i) {
    if (op.IsUsed(i)) parts[i] = Gather(slices, TruePositions(Equal(ids, i)));
  }
  return parts;
}

Values DynamicStitch(OpContext& op) {
  const int count = op.input_count() / 2;
  op.Require(count > 0, "has nothing to join");
  Values ids;
  Values parts;
  for (int i = 0; i < count; ++i) {
    ids.push_back(Flatten(op.Input(i)));
    parts.push_back(SlicesFor(op.Input(i), op.Input(count + i)));
  }
  const Value rows = Concat(ids, 0);
  const Value slices = Concat(parts, 0);
  const Value blank = Expand(ZeroLike(slices), {Largest(rows + 1), ShapeOf(slices, 1)});
  return {Overwrite(blank, rows, slices)};
}

Values Where(OpContext& op) {
  const Value x = op.Input(0);
  const Value mask = x.dtype() == DType::kBool ? x : NotEqual(x, ZeroLike(x));
  if (x.has_rank() && x.rank() > 0) return {Transpose(NonZero(mask), {1, 0})};
  return {Unravel(TruePositions(Flatten(mask)), ShapeOf(x))};
}

Values UnravelIndex(OpContext& op) {
  const Value indices = op.Input(0);
  const Value shape = Int64(op.Input(1, 1));
  const Value coordinates = Transpose(Unravel(Flatten(indices), shape), {1, 0});
  return {Cast(Reshape(coordinates, {DimOf(shape, 0), ShapeOf(indices)}), indices.dtype())};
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
    {.ops = "ScatterNd", .translate = ScatterIntoZeros},
    {.ops = "TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMax "
            "TensorScatterMin ScatterNdNonAliasingAdd",
     .translate = TensorScatter},
    {.ops = "InplaceUpdate InplaceAdd InplaceSub", .translate = Inplace},
    {.ops = "ScatterNdUpdate ScatterNdAdd ScatterNdSub ScatterNdMax ScatterNdMin "
            "ResourceScatterNdUpdate ResourceScatterNdAdd ResourceScatterNdSub "
            "ResourceScatterNdMax ResourceScatterNdMin",
     .translate = IntoVariable<TensorScatter>},
    {.ops = "ScatterUpdate ScatterAdd ScatterSub ScatterMul ScatterMax ScatterMin "
            "ResourceScatterUpdate ResourceScatterAdd ResourceScatterSub ResourceScatterMul "
            "ResourceScatterMax ResourceScatterMin",
     .translate = IntoVariable<ScatterRows>},
    {.ops = "DynamicPartition", .translate = DynamicPartition},
    {.ops = "DynamicStitch ParallelDynamicStitch", .translate = DynamicStitch},
    {.ops = "Where", .translate = Where},
    {.ops = "UnravelIndex", .translate = UnravelIndex},
    {.ops = "OneHot", .translate = OneHot, .limits = "an axis other than -1 needs a known rank"},
};

}  // namespace

Translators GatherTranslators() { return kTable; }

}  // namespace thaw::tf
