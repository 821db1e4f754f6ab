#include "core/tf_parser/coordinates.h"

#include "core/ir/infer.h"
#include "core/ir/ops/unique.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/run_time_axis.h"

namespace thaw::tf {

Ints Joined(Ints first, const Ints& second, const Ints& third) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

std::optional<int> StaticLength(Value vector) {
  if (!vector.has_rank() || vector.rank() == 0 || !vector.dim(0).is_static()) return std::nullopt;
  constexpr int64_t kMostAxes = 254;  // TensorFlow's own limit.
  if (vector.dim(0).size() > kMostAxes) {
    Refuse(Code::kShapeMismatch, "an argument lists more axes than a tensor can have");
  }
  return static_cast<int>(vector.dim(0).size());
}

Value InputWithAxesOf(const OpContext& op, int index, Value per_axis) {
  const std::optional<int> rank = StaticLength(per_axis);
  return rank ? op.Input(index, *rank) : op.Input(index);
}

int64_t PartCount(const OpContext& op, std::string_view attribute, int64_t least) {
  // Each part is a node, so a count that a few bytes of a model state needs a bound.
  constexpr int64_t kMostParts = 1 << 20;
  const int64_t count = op.Int(attribute);
  op.Require(count >= least && count <= kMostParts, "has too few or too many parts");
  return count;
}

Value WithShape(Value result, const Shape& shape) {
  result.Refine({.dtype = result.dtype(), .shape = shape});
  return result;
}

Values OnAxisOf(Value x, Value axis, absl::FunctionRef<Values(int axis)> build) {
  const std::optional<Ints> known = ConstantInts(axis);
  if (x.has_rank() || !known) return OnAxis(axis, x.rank(), build);
  if (known->size() != 1 || known->front() != static_cast<int16_t>(known->front())) {
    Refuse(Code::kShapeMismatch, ToString(*known) + " is not an axis");
  }
  return build(static_cast<int>(known->front()));
}

Value Positions(Value x, int64_t axis) { return Range(0, DimOf(x, axis)); }

Value WithTrailingAxes(Value x, int count) {
  return count == 0 ? x : Unsqueeze(x, Iota(-count, 0));
}

Value Volume(Value shape) { return ReduceProd(shape, {0}); }

Value Strides(Value shape) {
  const Value axes = Positions(shape);
  return ReduceProd(Select(Less(Unsqueeze(axes, {1}), axes), shape, 1), {1});
}

Value Ravel(Value coordinates, Value shape) {
  return ReduceSum(Int64(coordinates) * Strides(shape), {-1});
}

Value Unravel(Value positions, Value shape) {
  // An empty shape has no positions, but its sizes must still be fit to divide by.
  const Value sizes = Max(shape, 1);
  return Mod(Unsqueeze(Int64(positions), {-1}) / Strides(sizes), sizes);
}

Value TruePositions(Value mask) { return Squeeze(NonZero(mask), {0}); }

Value Largest(Value sizes) { return ReduceMax(Pad(sizes, {0}, {1}, {0}), {0}); }

Value Occurrences(Value ids, Value limit) {
  const Value none = Expand(ZeroLike(limit), {limit});
  return ScatterNd(none, Unsqueeze(ids, {1}), FullLike(Int64(ids), 1), "add");
}

Value RowSplits(Value lengths) { return CumSum(Pad(lengths, {1}, {0}, {0}), 0); }

Value RowLengths(Value splits) {
  return SliceAxis(splits, 0, 1, kToEnd) - SliceAxis(splits, 0, 0, -1);
}

Value RowIds(Value splits) {
  const Value rows_ending = Occurrences(SliceAxis(splits, 0, 1, kToEnd), At(splits, -1) + 1);
  return SliceAxis(CumSum(rows_ending, 0), 0, 0, -1);
}

Value Overwrite(Value x, Value rows, Value slices) {
  const Value kept = DimOf(rows, 0) - 1 - Unique(Reverse(Int64(rows), {0})).firsts;
  if (kept.dim(0) == rows.dim(0)) return ScatterNd(x, Unsqueeze(rows, {1}), slices);
  return ScatterNd(x, Unsqueeze(Gather(rows, kept), {1}), Gather(slices, kept));
}

Value TransposeBy(Value x, Value perm) {
  if (const std::optional<Ints> known = ConstantInts(perm)) {
    return Transpose(x, NormalAxes(x, *known));
  }
  const Value shape = Gather(ShapeOf(x), perm);
  const Value steps = Gather(Strides(ShapeOf(x)), perm);
  const Value sources = ReduceSum(Unravel(Range(0, SizeOf(x)), shape) * steps, {1});
  const Value result = Reshape(Gather(Flatten(x), sources), shape);
  return x.has_rank() ? WithShape(result, Shape::OfRank(x.rank())) : result;
}

}  // namespace thaw::tf
