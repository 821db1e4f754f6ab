// Sparse tensors, which are three dense ones: coordinates [count, rank], values and a shape.
#include <cmath>

#include "core/ir/ops/complex.h"
#include "core/ir/ops/unique.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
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
Value InOrder(Value indices) {
  return Unique(Concat({indices, Unsqueeze(Positions(indices), {1})}, 1), true).firsts;
}

Values SparseReorder(OpContext& op) {
  const Value indices = op.Input(0, 2);
  const Value order = InOrder(indices);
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

// Each value with the element at its place in a dense tensor that broadcasts to the sparse shape.
template <const OpDef& kCombine>
Values WithDense(OpContext& op) {
  const Value dense = op.Input(3);
  const Value indices = op.Input(0, 2);
  const Value shared = SliceAxis(indices, 1, DimOf(indices, 1) - RankOf(dense), kToEnd);
  const Value places = Ravel(Min(shared, ShapeOf(dense) - 1), ShapeOf(dense));
  return {Binary(kCombine, op.Input(1, 1), Gather(Flatten(dense), places))};
}

Values SparseConcat(OpContext& op) {
  const int count = op.input_count() / 3;
  op.Require(count > 0, "has nothing to join");
  const Value first_shape = op.Input(2 * count, 1);
  const Value is_joined =
      Int64(Equal(Positions(first_shape), FloorMod(op.Int("concat_dim"), DimOf(first_shape, 0))));
  Values parts;
  Value offset = FullLike(first_shape, 0);
  for (int i = 0; i < count; ++i) {
    parts.push_back(op.Input(i, 2) + offset);
    offset = offset + op.Input(2 * count + i, 1) * is_joined;
  }
  const Value indices = Concat(parts, 0);
  const Value order = InOrder(indices);
  return {WithShape(Gather(indices, order), indices.shape()),
          Gather(Concat(op.Inputs(count, count), 0), order),
          offset + first_shape * (1 - is_joined)};
}

Values SparseReduceSum(OpContext& op) {
  const Value shape = op.Input(2, 1);
  const Value values = op.Input(1, 1);
  const Value axes = FloorMod(Int64(Flatten(op.Input(3))), DimOf(shape, 0));
  const Value is_kept = Equal(Occurrences(axes, DimOf(shape, 0)), 0);
  const Value sizes = Select(is_kept, shape, 1);
  const Value places = Ravel(op.Input(0, 2) * Int64(is_kept), sizes);
  const Value blank = Expand(ZeroLike(values), {Volume(sizes)});
  const Value sums = ScatterNd(blank, Unsqueeze(places, {1}), values, "add");
  return {
      Reshape(sums, op.Bool("keep_dims", false) ? sizes : Gather(shape, TruePositions(is_kept)))};
}

// Over the values that differ in their last coordinate alone. The results are in order.
Values SparseSoftmax(OpContext& op) {
  const Value order = InOrder(op.Input(0, 2));
  const Value logits = Gather(op.Input(1, 1), order);
  const Value rows = Unique(SliceAxis(Gather(op.Input(0, 2), order), 1, 0, -1)).of_items;
  const auto over_row = [&](Value x, double start, std::string_view reduction) {
    return Gather(ScatterNd(FullLike(x, start), Unsqueeze(rows, {1}), x, reduction), rows);
  };
  const Value powers = Exp(logits - over_row(logits, -HUGE_VAL, "max"));
  return {powers / over_row(powers, 0, "add")};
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
    {.ops = "SparseConcat",
     .translate = SparseConcat,
     .outputs = "output_indices output_values output_shape"},
    {.ops = "SparseSoftmax", .translate = SparseSoftmax},
    {.ops = "SparseReduceSum", .translate = SparseReduceSum},
    {.ops = "SparseDenseCwiseAdd", .translate = WithDense<op::kAdd>},
    {.ops = "SparseDenseCwiseMul", .translate = WithDense<op::kMul>},
    {.ops = "SparseDenseCwiseDiv", .translate = WithDense<op::kDiv>},
    {.ops = "SparseTensorDenseAdd", .translate = SparseTensorDenseAdd},
    {.ops = "SparseTensorDenseMatMul", .translate = SparseTensorDenseMatMul},
};

}  // namespace

Translators SparseTranslators() { return kTable; }

}  // namespace thaw::tf
