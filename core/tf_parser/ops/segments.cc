// Ops that combine the slices of a tensor that have the same id.
#include <cmath>

#include "core/ir/formulas.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

struct Combiner {
  std::string_view reduction;
  double start;
};

// Read from the op's name. Max and Min start from -`extreme` and `extreme`.
Combiner CombinerOf(OpContext& op, double extreme) {
  if (op.op().ends_with("Prod")) return {"mul", 1};
  if (op.op().ends_with("Max")) return {"max", -extreme};
  if (op.op().ends_with("Min")) return {"min", extreme};
  return {"add", 0};
}

// `ids` has the leading axes of `data`.
Value Combine(Value data, Value ids, Value count, const Combiner& combiner = {"add", 0}) {
  const Value slice_shape = SliceAxis(ShapeOf(data), 0, RankOf(ids), kToEnd);
  const Value blank = Expand(ScalarLike(data, combiner.start), {count, slice_shape});
  return ScatterNd(blank, Unsqueeze(ids, {-1}), data, combiner.reduction);
}

// A number for each segment, shaped to broadcast against `segments`.
Value PerSegment(Value numbers, Value segments) {
  return Reshape(numbers, {DimOf(segments, 0), FullLike(ShapeOf(segments, 1), 1)});
}

// Slices with a negative id are dropped: they go to one more segment, which is then cut off.
Values UnsortedSegment(OpContext& op) {
  const Value data = op.Input(0);
  const Value count = Int64Scalar(op.Input(2));
  const Value segments =
      Combine(data, Max(Int64(op.Input(1)), -1), count + 1, CombinerOf(op, Highest(data.dtype())));
  return {SliceAxis(segments, 0, 0, count)};
}

Value SortedSegments(OpContext& op, Value data, Value ids, Value count) {
  const Combiner combiner = CombinerOf(op, kInfinity);
  const Value segments = Combine(data, ids, count, combiner);
  const Value sizes = PerSegment(Occurrences(ids, count), segments);
  if (combiner.reduction == "max" || combiner.reduction == "min") {
    return Select(Equal(sizes, 0), 0, segments);
  }
  const Value divisor = Cast(Max(sizes, 1), data.dtype());
  if (op.op().find("Mean") != std::string_view::npos) return segments / divisor;
  if (op.op().find("SqrtN") != std::string_view::npos) return segments / Sqrt(divisor);
  return segments;
}

Values Segment(OpContext& op) {
  const Value ids = Int64(op.Input(1, 1));
  return {SortedSegments(op, op.Input(0), ids, Largest(ids + 1))};
}

Values SparseSegment(OpContext& op) {
  const Value data = Gather(op.Input(0), op.Input(1, 1));
  const Value ids = Int64(op.Input(2, 1));
  const Value count = op.input_count() > 3 ? Int64Scalar(op.Input(3)) : Largest(ids + 1);
  // TensorFlow sums the short floats in float32.
  return {Cast(SortedSegments(op, Widened(data), ids, count), data.dtype())};
}

// [row_count, size]: for each row, the weight of each value below `size` among those of that row.
// The op's last two inputs are the size and the weights; no weights are all 1.
Value CountBins(OpContext& op, Value values, Value rows, Value row_count) {
  const Value size = Int64Scalar(op.Input(op.input_count() - 2));
  const Value given = Flatten(op.Input(op.input_count() - 1));
  const bool binary = op.Bool("binary_output", false);
  const Value count = DimOf(values, 0);
  const Value ones = Expand(ScalarLike(given, 1), {count});
  const Value weights =
      binary || given.dim(0) == 0
          ? ones
          : WithShape(SliceAxis(Concat({given, ones}, 0), 0, 0, count), values.shape());
  const Value width = size + 1;
  const Value sums = Combine(weights, rows * width + Min(Int64(values), size), row_count * width);
  const Value bins = SliceAxis(Reshape(sums, {row_count, width}), 1, 0, size);
  return binary ? Min(bins, 1) : bins;
}

Values Bincount(OpContext& op) {
  const Value one = op.Scalar(DType::kInt64, 1);
  return {Squeeze(CountBins(op, Flatten(op.Input(0)), ZeroLike(one), one), {0})};
}

Values DenseBincount(OpContext& op) {
  const Value x = op.Input(0);
  const Value values = Flatten(x);
  const Value outer = ShapeOf(x, 0, -1);
  const Value bins = CountBins(op, values, Positions(values) / Max(DimOf(x, -1), 1), Volume(outer));
  return {Reshape(bins, {outer, DimOf(bins, 1)})};
}

Values SparseBincount(OpContext& op) {
  const Value outer = SliceAxis(op.Input(2, 1), 0, 0, -1);
  const Value rows = ReduceSum(SliceAxis(op.Input(0, 2), 1, 0, -1), {1});
  const Value bins = CountBins(op, op.Input(1, 1), rows, Volume(outer));
  return {Reshape(bins, {outer, DimOf(bins, 1)})};
}

Values RaggedBincount(OpContext& op) {
  const Value splits = op.Input(0, 1);
  return {CountBins(op, Flatten(op.Input(1)), RowIds(splits), DimOf(splits, 0) - 1)};
}

// Values outside the range count in its first or last bin.
Values HistogramFixedWidth(OpContext& op) {
  const Value low = At(op.Input(1, 1), 0);
  const Value count = Int64Scalar(op.Input(2));
  const Value step =
      Float64(At(op.Input(1, 1), 1)) / Float64(count) - Float64(low) / Float64(count);
  const Value bins =
      Min((Float64(Max(Flatten(op.Input(0)), low)) - Float64(low)) / step, Float64(count - 1));
  return {Cast(Occurrences(Int64(bins), count), op.ElementType("dtype", DType::kInt32))};
}

constexpr std::string_view kRealProducts = "not for complex numbers";

constexpr Translator kTable[] = {
    {.ops = "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin",
     .translate = UnsortedSegment},
    {.ops = "UnsortedSegmentProd", .translate = UnsortedSegment, .limits = kRealProducts},
    {.ops = "SegmentProd", .translate = Segment, .limits = kRealProducts},
    {.ops = "SegmentSum SegmentMax SegmentMin SegmentMean", .translate = Segment},
    {.ops = "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments "
            "SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
     .translate = SparseSegment},
    {.ops = "HistogramFixedWidth", .translate = HistogramFixedWidth},
    {.ops = "Bincount", .translate = Bincount},
    {.ops = "DenseBincount", .translate = DenseBincount},
    {.ops = "SparseBincount", .translate = SparseBincount},
    {.ops = "RaggedBincount", .translate = RaggedBincount},
};

}  // namespace

Translators SegmentsTranslators() { return kTable; }

}  // namespace thaw::tf
