// Sparse tensors, which are three dense ones: coordinates [count, rank], values and a shape.
#include "core/ir/ops/complex.h"
#include "core/ir/ops/unique.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Values SparseToDense(OpContext& op) {
  const Value shape = Int64(op.Input(1, 1));
  // For a vector, the coordinates may lack their last axis, and for one value their first too.
  const Value count = Volume(ShapeOf(op.Input(0), 0, 1));
  const Value places = Ravel(Reshape(op.Input(0), {count, DimOf(shape, 0)}), shape);
  const Value values = Expand(op.Input(2), {count});
  const Value blank = Expand(op.Input(3, 0), {Volume(shape)});
  const bool may_repeat = !op.Bool("validate_indices", true);
  return {Reshape(may_repeat ? Overwrite(blank, places, values)
                             : ScatterNd(blank, Unsqueeze(places, {1}), values),
                  shape)};
}

Values SparseReshape(OpContext& op) {
  const Value from = op.Input(1, 1);
  const Value asked = op.Input(2, 1);
  const Value to = Select(Less(asked, 0), Volume(from) / Volume(Max(asked, 1)), asked);
  return {Unravel(Ravel(op.Input(0, 2), from), to), to};
}

// Sorts whole coordinates, since a sparse shape may have more elements than an integer can count.
Values SparseReorder(OpContext& op) {
  const Value indices = op.Input(0, 2);
  const Value order = Unique(Concat({indices, Unsqueeze(Positions(indices), {1})}, 1), true).firsts;
  return {WithShape(Gather(indices, order), indices.shape()), Gather(op.Input(1, 1), order)};
}

Values SparseSlice(OpContext& op) {
  const Value start = op.Input(3, 1);
  const Value shape = Max(Min(op.Input(4, 1), op.Input(2, 1) - start), 0);
  const Value moved = op.Input(0, 2) - start;
  const Value misses = ReduceSum(Int64(Or(Less(moved, 0), GreaterEqual(moved, shape))), {1});
  const Value kept = TruePositions(Equal(misses, 0));
  return {Gather(moved, kept), Gather(op.Input(1, 1), kept), shape};
}

// The result is in order of rows. Within a row, the values stay in the order that they had.
Values SparseFillEmptyRows(OpContext& op) {
  const Value given = op.Input(0, 2);
  const Value is_empty = Equal(Occurrences(At(given, 0, 1), At(op.Input(2, 1), 0)), 0);
  const Value empty_rows = Unsqueeze(TruePositions(is_empty), {1});
  const Value indices = Concat({given, Pad(empty_rows, {0}, {DimOf(given, 1) - 1}, {1})}, 0);
  const Value values = Pad(op.Input(1, 1), {0}, {DimOf(empty_rows, 0)}, {0}, op.Input(3, 0));
  const Groups order = Unique(At(indices, 0, 1) * DimOf(indices, 0) + Positions(indices), true);
  return {Gather(indices, order.firsts), Gather(values, order.firsts), is_empty,
          SliceAxis(order.of_items, 0, 0, DimOf(given, 0))};
}

Values SparseTensorDenseAdd(OpContext& op) {
  const Value dense = op.Input(3);
  const Value places = Unsqueeze(Ravel(op.Input(0, 2), ShapeOf(dense)), {1});
  return {Reshape(ScatterNd(Flatten(dense), places, op.Input(1, 1), "add"), ShapeOf(dense))};
}

Values SparseTensorDenseMatMul(OpContext& op) {
  const Value indices = op.Input(0, 2);
  const bool adjoint_a = op.Bool("adjoint_a", false);
  const bool adjoint_b = op.Bool("adjoint_b", false);
  const Value values = adjoint_a ? Conj(op.Input(1, 1)) : op.Input(1, 1);
  const Value b = adjoint_b ? Conj(Transpose(op.Input(3, 2), {1, 0})) : op.Input(3, 2);
  const int row_axis = adjoint_a ? 1 : 0;
  const Value terms = Unsqueeze(values, {1}) * Gather(b, At(indices, 1 - row_axis, 1));
  const Value blank = Expand(ZeroLike(b), {At(op.Input(2, 1), row_axis), DimOf(b, 1)});
  return {ScatterNd(blank, SliceAxis(indices, 1, row_axis, row_axis + 1), terms, "add")};
}

constexpr Translator kTable[] = {
    {.ops = "SparseToDense", .translate = SparseToDense},
    {.ops = "SparseReshape", .translate = SparseReshape, .outputs = "output_indices output_shape"},
    {.ops = "SparseReorder", .translate = SparseReorder, .outputs = "output_indices output_values"},
    {.ops = "SparseSlice",
     .translate = SparseSlice,
     .outputs = "output_indices output_values output_shape"},
    {.ops = "SparseFillEmptyRows",
     .translate = SparseFillEmptyRows,
     .outputs = "output_indices output_values empty_row_indicator reverse_index_map"},
    {.ops = "SparseTensorDenseAdd", .translate = SparseTensorDenseAdd},
    {.ops = "SparseTensorDenseMatMul", .translate = SparseTensorDenseMatMul},
};

}  // namespace

Translators SparseTranslators() { return kTable; }

}  // namespace thaw::tf
