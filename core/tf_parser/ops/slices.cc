// Ops that join tensors and cut them apart.
#include <algorithm>
#include <bit>
#include <functional>

#include "core/ir/infer.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// Inputs that must have one rank, so that any of them tells it for all.
Values InputsOfOneRank(OpContext& op, int first, int count) {
  op.Require(count > 0, "has nothing to join");
  Values parts = op.Inputs(first, count);
  const auto ranked = std::find_if(parts.begin(), parts.end(), std::mem_fn(&Value::has_rank));
  if (ranked == parts.end()) return parts;
  const int rank = ranked->rank();
  for (int i = 0; i < count; ++i) parts[i] = op.Input(first + i, rank);
  return parts;
}

// The integer scalar `number` if `size` is a size, and `rest` if it is -1.
Value UnlessRest(Value size, Value number, const Operand& rest) {
  const std::optional<Dims> known = Contents(size);
  if (known && known->front().is_size()) return number;
  if (known && known->front() == -1) return rest.Beside(number);
  return Select(Less(size, 0), rest, number);
}

Values Pack(OpContext& op) {
  return {Stack(InputsOfOneRank(op, 0, op.input_count()), op.Int("axis", 0))};
}

Values Unpack(OpContext& op) {
  const Value x = op.Input(0);
  const int64_t axis = op.Int("axis", 0);
  Values parts(PartCount(op, "num", 0));
  if (x.has_rank()) Unify(x.dim(axis), std::ssize(parts));
  for (int i = 0; i < std::ssize(parts); ++i) {
    if (op.IsUsed(i)) parts[i] = At(x, i, axis);
  }
  return parts;
}

Values Join(const Values& parts, Value axis) {
  return OnAxisOf(parts[0], axis, [&](int along) { return Values{Concat(parts, along)}; });
}

Values ConcatV1(OpContext& op) {
  return Join(InputsOfOneRank(op, 1, op.input_count() - 1), op.Input(0));
}

Values ConcatV2(OpContext& op) {
  const Values parts = InputsOfOneRank(op, 0, op.input_count() - 1);
  return Join(parts, op.Input(op.input_count() - 1));
}

Values ParallelConcat(OpContext& op) {
  return {Concat(InputsOfOneRank(op, 0, op.input_count()), 0)};
}

Values SplitEvenly(OpContext& op) {
  const Value x = op.Input(1);
  const int64_t count = PartCount(op, "num_split", 1);
  if (count == 1) return {x};
  return OnAxisOf(x, op.Input(0),
                  [&](int axis) { return Split(x, Values(count, DimOf(x, axis) / count), axis); });
}

Values SplitV(OpContext& op) {
  const Value x = op.Input(0);
  const int64_t count = PartCount(op, "num_split", 1);
  if (count == 1) return {x};
  const Value sizes = Reshape(Int64(op.Input(1)), {count});
  return OnAxisOf(x, op.Input(2), [&](int axis) {
    const Value rest = DimOf(x, axis) - (ReduceSum(sizes, {0}) + 1);
    if (sizes.constant() == nullptr && !Contents(sizes)) {
      return Split(x, Select(Less(sizes, 0), rest, sizes), axis);
    }
    Values resolved;
    for (int64_t i = 0; i < count; ++i) {
      const Value size = At(sizes, i);
      resolved.push_back(UnlessRest(size, size, rest));
    }
    return Split(x, resolved, axis);
  });
}

Values SliceOp(OpContext& op) {
  const Value begin = Int64(op.Input(1, 1));
  const Value size = Int64(op.Input(2, 1));
  const Value x = InputWithAxesOf(op, 0, StaticLength(begin) ? begin : size);
  Ints axes;
  Values starts;
  Values ends;
  Shape shape = Shape::OfRank(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value start = At(begin, axis);
    const Value count = At(size, axis);
    const Dim known = Contents(count).value_or(Dims(1)).front();
    if (known == x.dim(axis) || (known == -1 && UniformValue(start) == 0)) continue;
    if (known.is_size()) shape[axis] = known;
    axes.push_back(axis);
    starts.push_back(start);
    ends.push_back(UnlessRest(count, start + count, kToEnd));
  }
  return {axes.empty() ? x : WithShape(Slice(x, starts, ends, axes), shape)};
}

// The size of the window is fixed; a start that would push it over an edge is moved back.
Values XlaDynamicSlice(OpContext& op) {
  const Value sizes = Int64(op.Input(2, 1));
  const Value x = InputWithAxesOf(op, 0, sizes);
  if (x.rank() == 0) return {x};
  const Value starts = Max(Min(Int64(op.Input(1, 1)), ShapeOf(x) - sizes), 0);
  return {WithShape(Slice(x, starts, starts + sizes, Iota(0, x.rank())), ShapeFrom(sizes))};
}

// One item between the brackets of x[...].
struct Subscript {
  enum class Kind : uint8_t { kRange, kIndex, kNewAxis, kEllipsis };

  Kind kind = Kind::kRange;
  // int64 scalars. A bound that is left out is null.
  Value begin;
  Value end;
  Value step;
};

std::vector<Subscript> ReadSubscripts(OpContext& op) {
  const Value begin = Int64(op.Input(1, 1));
  const Value end = Int64(op.Input(2, 1));
  const Value steps = Int64(op.Input(3, 1));
  const Dim count = Unify(Unify(begin.dim(0), end.dim(0)), steps.dim(0));
  if (!count.is_static()) {
    Refuse(Code::kUnknownRank, "the number of subscripts is not known");
  }
  op.Require(count.size() < 32, "has more subscripts than its masks have bits");
  op.Require(std::popcount(static_cast<uint32_t>(op.Int("ellipsis_mask", 0))) <= 1,
             "has more than one ellipsis");

  std::vector<Subscript> subscripts(count.size());
  for (int i = 0; i < count.size(); ++i) {
    const auto has = [&](std::string_view mask) { return (op.Int(mask, 0) >> i & 1) != 0; };
    Subscript& subscript = subscripts[i];
    if (has("ellipsis_mask")) {
      subscript.kind = Subscript::Kind::kEllipsis;
    } else if (has("new_axis_mask")) {
      subscript.kind = Subscript::Kind::kNewAxis;
    } else if (has("shrink_axis_mask")) {
      subscript = {.kind = Subscript::Kind::kIndex, .begin = At(begin, i)};
    } else {
      subscript = {.begin = has("begin_mask") ? Value() : At(begin, i),
                   .end = has("end_mask") ? Value() : At(end, i),
                   .step = At(steps, i)};
    }
  }
  return subscripts;
}

// For each subscript, its axis in a tensor that has none for those of kind `absent`. After an
// ellipsis, axes count from the end, which serves an unknown rank too.
Ints AxesOf(const std::vector<Subscript>& subscripts, Subscript::Kind absent) {
  Ints axes(subscripts.size());
  size_t ellipsis = 0;
  for (int64_t axis = 0; ellipsis < axes.size(); ++ellipsis) {
    if (subscripts[ellipsis].kind == Subscript::Kind::kEllipsis) break;
    axes[ellipsis] = axis;
    if (subscripts[ellipsis].kind != absent) ++axis;
  }
  int64_t axis = -1;
  for (size_t i = axes.size(); i-- > ellipsis + 1;) {
    axes[i] = axis;
    if (subscripts[i].kind != absent) --axis;
  }
  return axes;
}

// The indices that a range picks from an axis of that size, when even its direction is open.
Value PickedIndices(const Subscript& range, Value size) {
  const Value backwards = Less(range.step, 0);
  const Value lowest = -Int64(backwards);
  const Value highest = size + lowest;
  const auto resolve = [&](Value bound, Value left_out) {
    if (!bound) return left_out;
    return Min(Max(Select(Less(bound, 0), bound + size, bound), lowest), highest);
  };
  return Range(resolve(range.begin, Select(backwards, highest, lowest)),
               resolve(range.end, Select(backwards, lowest, highest)), range.step);
}

Value CutRanges(OpContext& op, Value x, const std::vector<Subscript>& subscripts) {
  const Ints all_axes = AxesOf(subscripts, Subscript::Kind::kNewAxis);
  Ints axes;
  Ints steps;
  Values starts;
  Values ends;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    const Subscript& range = subscripts[i];
    if (range.kind != Subscript::Kind::kRange) continue;
    const std::optional<Ints> known_step = ConstantInts(range.step);
    if (!known_step) {
      x = Gather(x, PickedIndices(range, DimOf(x, all_axes[i])), all_axes[i]);
      continue;
    }
    const int64_t step = known_step->front();
    op.Require(step != 0, "has a stride of 0");
    if (step == 1 && !range.end && (!range.begin || UniformValue(range.begin) == 0)) continue;
    axes.push_back(all_axes[i]);
    steps.push_back(step);
    starts.push_back(range.begin ? range.begin : Operand(step > 0 ? 0 : -1).Beside(range.step));
    ends.push_back(range.end ? range.end
                             : Operand(step > 0 ? kToEnd : kToFront).Beside(range.step));
  }
  return axes.empty() ? x : Slice(x, starts, ends, axes, steps);
}

Value TakeIndices(Value x, const std::vector<Subscript>& subscripts) {
  const Ints axes = AxesOf(subscripts, Subscript::Kind::kNewAxis);
  int64_t gone = 0;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    if (subscripts[i].kind != Subscript::Kind::kIndex) continue;
    const int64_t axis = axes[i] < 0 ? axes[i] : axes[i] - gone++;
    const std::optional<Ints> index = ConstantInts(subscripts[i].begin);
    x = index ? At(x, index->front(), axis) : Gather(x, subscripts[i].begin, axis);
  }
  return x;
}

Value AddAxes(Value x, const std::vector<Subscript>& subscripts) {
  const Ints all_axes = AxesOf(subscripts, Subscript::Kind::kIndex);
  Ints axes;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    if (subscripts[i].kind == Subscript::Kind::kNewAxis) axes.push_back(all_axes[i]);
  }
  return axes.empty() ? x : Unsqueeze(x, axes);
}

Values StridedSlice(OpContext& op) {
  const std::vector<Subscript> subscripts = ReadSubscripts(op);
  return {AddAxes(TakeIndices(CutRanges(op, op.Input(0), subscripts), subscripts), subscripts)};
}

// x[...] = value. Slicing the positions of x tells where each new element goes.
Values WithSliceReplaced(OpContext& op, Value x) {
  const std::vector<Subscript> subscripts = ReadSubscripts(op);
  const Value all = Reshape(Range(0, SizeOf(x)), ShapeOf(x));
  const Value places = AddAxes(TakeIndices(CutRanges(op, all, subscripts), subscripts), subscripts);
  const Value updates = Flatten(Expand(op.Input(4), ShapeOf(places)));
  return {Reshape(ScatterNd(Flatten(x), Unsqueeze(Flatten(places), {1}), updates), ShapeOf(x))};
}

Values StridedSliceUpdate(OpContext& op) { return WithSliceReplaced(op, op.Input(0)); }

Values StridedSliceGrad(OpContext& op) {
  return WithSliceReplaced(op, Expand(ZeroLike(op.Input(4)), op.Input(0, 1)));
}

// Where each of the given shapes starts in their concatenation.
Values ConcatOffset(OpContext& op) {
  const Value first = op.Input(1, 1);
  const Value axis = FloorMod(Int64Scalar(op.Input(0)), DimOf(first, 0));
  const Value is_joined = Cast(Equal(Positions(first), axis), first.dtype());
  Values offsets = {FullLike(first, 0)};
  for (int i = 1; i + 1 < op.input_count(); ++i) {
    offsets.push_back(offsets.back() + op.Input(i, 1) * is_joined);
  }
  return offsets;
}

Values StridedSliceAssign(OpContext& op) {
  op.importer().resources().Write(op.RawInput(0), StridedSliceUpdate(op));
  return {op.RawInput(0)};
}

constexpr std::string_view kAxisNeedsRank = "an axis that is computed needs a known rank";
constexpr std::string_view kStaticSubscripts = "the number of subscripts must be known";

constexpr Translator kTable[] = {
    {.ops = "Pack", .translate = Pack},
    {.ops = "Unpack", .translate = Unpack},
    {.ops = "Concat", .translate = ConcatV1, .limits = kAxisNeedsRank},
    {.ops = "ConcatV2", .translate = ConcatV2, .limits = kAxisNeedsRank},
    {.ops = "ParallelConcat", .translate = ParallelConcat},
    {.ops = "Split", .translate = SplitEvenly, .limits = kAxisNeedsRank},
    {.ops = "SplitV", .translate = SplitV, .limits = kAxisNeedsRank},
    {.ops = "Slice", .translate = SliceOp},
    {.ops = "XlaDynamicSlice", .translate = XlaDynamicSlice},
    {.ops = "StridedSlice", .translate = StridedSlice, .limits = kStaticSubscripts},
    {.ops = "TensorStridedSliceUpdate",
     .translate = StridedSliceUpdate,
     .limits = kStaticSubscripts},
    {.ops = "StridedSliceGrad", .translate = StridedSliceGrad, .limits = kStaticSubscripts},
    {.ops = "ConcatOffset", .translate = ConcatOffset},
    {.ops = "StridedSliceAssign ResourceStridedSliceAssign",
     .translate = StridedSliceAssign,
     .limits = kStaticSubscripts},
};

}  // namespace

Translators SlicesTranslators() { return kTable; }

}  // namespace thaw::tf
