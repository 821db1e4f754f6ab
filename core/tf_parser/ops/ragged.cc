// Ragged tensors, which are dense values and, for each ragged axis, the bounds of its rows.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// Rows that lie end to end: the row of each element, and its place within that row.
struct Layout {
  Value rows;
  Value places;
};

Layout LayoutOf(Value splits) {
  const Value rows = RowIds(splits);
  return {.rows = rows, .places = Positions(rows) - Gather(splits, rows)};
}

// The bounds of each ragged axis, from the inputs that attribute "row_partition_types" describes.
Values ReadPartitions(OpContext& op, int first_input) {
  Values all_splits;
  Value row_count;
  int input = first_input;
  for (const std::string_view kind : op.Attr("row_partition_types").StringList()) {
    if (kind == "FIRST_DIM_SIZE") {
      row_count = Int64Scalar(op.Input(input++));
      continue;
    }
    op.Require(kind == "ROW_SPLITS" || (kind == "VALUE_ROWIDS" && row_count),
               "has a row partition that TensorFlow does not take");
    const Value given = Int64(op.Input(input++, 1));
    all_splits.push_back(kind == "ROW_SPLITS" ? given : RowSplits(Occurrences(given, row_count)));
    row_count = At(all_splits.back(), -1);
  }
  op.Require(!all_splits.empty(), "has no row partition");
  return all_splits;
}

// Follows the partitions down to the source of each element. Source -1 is one more row, which is
// empty, and in the end one more value, the default.
Values RaggedTensorToTensor(OpContext& op) {
  const Values all_splits = ReadPartitions(op, 3);
  // A scalar leaves all sizes open, as -1 leaves one.
  const Value asked = Pad(Int64(Flatten(op.Input(0))), {0}, {std::ssize(all_splits)}, {0}, -1);
  const auto positions = [&](int axis, Value natural) {
    const Value size = At(asked, axis);
    const std::optional<Dims> known = Contents(size);
    if (known && known->front() == -1) return Range(0, natural);
    if (known && !known->front().is_unknown()) return Range(0, size);
    return Range(0, Select(Less(size, 0), natural, size));
  };

  const Value row_count = DimOf(all_splits[0], 0) - 1;
  Value sources = positions(0, row_count);
  sources = Select(Less(sources, row_count), sources, -1);
  int axis = 1;
  for (Value splits : all_splits) {
    const Value lengths = Pad(RowLengths(splits), {0}, {1}, {0});
    const Value places = positions(axis++, ReduceMax(lengths, {0}));
    const Value rows = Unsqueeze(sources, {-1});
    sources = Select(Less(places, Gather(lengths, rows)), Gather(splits, rows) + places, -1);
  }
  const Value values = op.Input(1);
  const Value fill = Expand(op.Input(2), {1, ShapeOf(values, 1)});
  return {Gather(Concat({values, fill}, 0), sources)};
}

Values RaggedTensorToSparse(OpContext& op) {
  const int ragged_rank = op.input_count() - 1;
  Values shape = {DimOf(op.Input(0, 1), 0) - 1};
  Value indices = Unsqueeze(Range(0, shape[0]), {1});
  for (int level = 0; level < ragged_rank; ++level) {
    const Value splits = Int64(op.Input(level, 1));
    const Layout layout = LayoutOf(splits);
    indices = Concat({Gather(indices, layout.rows), Unsqueeze(layout.places, {1})}, 1);
    shape.push_back(Largest(RowLengths(splits)));
  }
  const Value values = op.Input(ragged_rank);
  if (!values.has_rank() || values.rank() > 1) {
    const Value within = Unravel(Range(0, SizeOf(values)), ShapeOf(values));
    indices = Concat({Gather(indices, At(within, 0, 1)), SliceAxis(within, 1, 1, kToEnd)}, 1);
    shape.push_back(ShapeOf(values, 1));
  }
  return {indices, Flatten(values), op.Vector(shape)};
}

Value StepsBetween(Value starts, Value limits, Value deltas) {
  if (IsFloat(starts.dtype())) return Max(Int64(Ceil((limits - starts) / deltas)), 0);
  return Max(-FloorDiv(Int64(starts) - Int64(limits), Int64(deltas)), 0);
}

Values RaggedRange(OpContext& op) {
  const Value lengths = Flatten(StepsBetween(op.Input(0), op.Input(1), op.Input(2)));
  const Value splits = RowSplits(lengths);
  const Layout layout = LayoutOf(splits);
  const auto of_row = [&](Value x) { return Gather(Expand(x, ShapeOf(lengths)), layout.rows); };
  const Value steps = Cast(layout.places, op.Input(0).dtype());
  return {Cast(splits, op.ElementType("Tsplits", DType::kInt64)),
          of_row(op.Input(0)) + steps * of_row(op.Input(2))};
}

Values RaggedGather(OpContext& op) {
  const int ragged_rank = op.input_count() - 2;
  op.Require(ragged_rank > 0, "has no row partition");
  const int64_t added = PartCount(op, "OUTPUT_RAGGED_RANK", ragged_rank) - ragged_rank;
  const Value indices = op.Input(ragged_rank + 1, static_cast<int>(added) + 1);
  Values results;
  // Each axis of the indices after the first becomes a partition into equal rows.
  for (int axis = 1; axis <= added; ++axis) {
    results.push_back(Range(0, Volume(ShapeOf(indices, 0, axis)) + 1) * DimOf(indices, axis));
  }
  Value picked = Flatten(indices);
  for (int level = 0; level < ragged_rank; ++level) {
    const Value splits = Int64(op.Input(level, 1));
    results.push_back(RowSplits(Gather(RowLengths(splits), picked)));
    const Layout layout = LayoutOf(results.back());
    picked = Gather(Gather(splits, picked), layout.rows) + layout.places;
  }
  for (Value& splits : results) splits = Cast(splits, op.ElementType("Tsplits", DType::kInt64));
  results.push_back(Gather(op.Input(ragged_rank), picked));
  return results;
}

constexpr Translator kTable[] = {
    {.ops = "RaggedTensorToTensor", .translate = RaggedTensorToTensor},
    {.ops = "RaggedTensorToSparse",
     .translate = RaggedTensorToSparse,
     .outputs = "sparse_indices sparse_values sparse_dense_shape"},
    {.ops = "RaggedRange", .translate = RaggedRange, .outputs = "rt_nested_splits rt_dense_values"},
    {.ops = "RaggedGather",
     .translate = RaggedGather,
     .outputs = "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values"},
    {.ops = "RaggedTensorToVariant",
     .limits = "ONNX has no tensor whose elements are ragged tensors",
     .remedy = "pad the rows with to_tensor() before map_fn or a loop takes them, or work on "
               "flat_values"},
    {.ops = "RaggedTensorFromVariant",
     .outputs = "output_nested_splits*output_ragged_rank output_dense_values",
     .limits = "ONNX has no tensor whose elements are ragged tensors",
     .remedy = "have map_fn or the loop give padded rows and their lengths, and join them with "
               "RaggedTensor.from_tensor"},
};

}  // namespace

Translators RaggedTranslators() { return kTable; }

}  // namespace thaw::tf
