// Ops that join, cut and pad. Gather is the runtime's one kernel that takes every form, so it does
// what the others cannot.
#include <algorithm>
#include <cmath>

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

constexpr TypeSet kMoved = kF32I32 | kBool;

Values LowerConcat(const Node& node, Emitter& ms) {
  Values parts = node.inputs();
  std::erase_if(parts, IsEmpty);
  if (parts.size() == 1) return parts;
  return ms.As("Concat", parts, {{"axis", node.attrs().Int("axis")}});
}

Values LowerSplit(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const int64_t axis = node.attrs().Int("axis");
  const std::optional<Ints> sizes = ConstantInts(node.input(1));
  const bool is_whole =
      std::ranges::all_of(node.outputs(), [](Value part) { return !part.uses().empty(); });
  if (sizes && sizes->size() > 1 && is_whole && !Contains(*sizes, 0) && !MayBeEmpty(x)) {
    return ms.As("Split", {x},
                 {{"output_num", node.output_count()}, {"size_splits", *sizes}, {"axis", axis}});
  }
  Values parts;
  Value start = ScalarLike(node.input(1), 0);
  for (int i = 0; i < node.output_count(); ++i) {
    const Value end = start + At(node.input(1), i);
    parts.push_back(SliceAxis(x, axis, start, end));
    start = end;
  }
  return parts;
}

// What is known of an integer scalar.
Dim Known(Value scalar) {
  const std::optional<Dims> contents = Contents(scalar);
  return contents ? contents->front() : Dim();
}

// The bounds with which StridedSlice cuts as Python does, if there are any. It does not hold them
// within the axis, and some of its paths ignore a negative step.
std::optional<std::pair<int64_t, int64_t>> KernelBounds(Value x, int64_t axis, Value start_value,
                                                        Value end_value, int64_t step) {
  const std::optional<Ints> starts = ConstantInts(start_value);
  const std::optional<Ints> ends =
      Known(end_value) == x.dim(axis) ? Ints{kToEnd} : ConstantInts(end_value);
  if (!starts || !ends || step < 0 || step > INT16_MAX) return std::nullopt;
  const int64_t start = starts->front();
  const int64_t end = ends->front();
  if (x.dim(axis).is_static()) {
    const SliceRange range = ResolveSlice(x.dim(axis).size(), start, end, step);
    if (range.count == 0) return std::pair(0, 0);
    return std::pair(range.start, range.start + (range.count - 1) * step + 1);
  }
  const int64_t spare = MayBeEmpty(x, axis) ? 0 : 1;
  if ((start == 0 && end >= -spare) || (start <= spare && end >= INT32_MAX)) {
    return std::pair(start, end);
  }
  return std::nullopt;
}

// A bound of a slice as a position, from -1 to `size`.
Value Resolved(Value bound, Value size, int64_t step) {
  const Value lowest = ScalarLike(size, step > 0 ? 0 : -1);
  const Value highest = step > 0 ? size : size - 1;
  if (const std::optional<double> known = UniformValue(bound)) {
    if (*known <= INT32_MIN) return lowest;
    if (*known >= INT32_MAX) return highest;
    if (*known == 0 && step > 0) return bound;
  }
  if (Known(bound).is_size()) return Min(bound, highest);
  return Select(Less(bound, 0), Max(bound + size, lowest), Min(bound, highest));
}

// One axis at a time, for which the kernel copies whole runs.
Values LowerSlice(const Node& node, Emitter& ms) {
  Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = x.shape().Axis(axes[i]);
    const int64_t step =
        std::clamp<int64_t>(node.attrs().IntList("steps")[i], -INT32_MAX, INT32_MAX);
    const Value start = At(node.input(1), i);
    const Value end = At(node.input(2), i);
    Shape shape = x.shape();
    shape[axis] = node.output().dim(axis);
    if (const auto bounds = KernelBounds(x, axis, start, end, step)) {
      x = ms.Emit("StridedSlice",
                  {x, ms.Vector({bounds->first}), ms.Vector({bounds->second}), ms.Vector({axis}),
                   ms.Vector({step})},
                  {}, {x.dtype(), shape});
      continue;
    }
    const Value size = DimOf(x, axis);
    const Value first = Resolved(start, size, step);
    const Value picked = shape[axis].is_static()
                             ? first + Positions(DimOf(node.output(), axis)) * step
                             : Range(first, Resolved(end, size, step), step);
    x = ms.Emit("Gather", {x, picked, ms.Vector({axis})}, {}, {x.dtype(), shape});
  }
  return {x};
}

// PadFusion, if it takes the node.
Values PadByKernel(const Node& node, Emitter& ms) {
  constexpr int kMostAxes = 6;
  const Value x = node.input(0);
  const std::optional<double> fill = UniformValue(node.input(3));
  // It takes a small number for 0.
  if (!fill || (*fill != 0 && std::abs(*fill) < 1) || !IsFloat(x.dtype()) || x.rank() > kMostAxes ||
      node.attrs().String("mode") != "constant" || IsEmpty(x)) {
    return {};
  }
  Values paddings(static_cast<size_t>(2) * x.rank(), ScalarLike(node.input(1), 0));
  const Ints& axes = node.attrs().IntList("axes");
  for (int i = 0; i < std::ssize(axes); ++i) {
    paddings[2 * axes[i]] = At(node.input(1), i);
    paddings[2 * axes[i] + 1] = At(node.input(2), i);
  }
  return ms.As("PadFusion", {x, IntsOperand(paddings).In(node.module())},
               {{"constant_value", *fill}});
}

Values LowerPad(const Node& node, Emitter& ms) {
  if (Values padded = PadByKernel(node, ms); !padded.empty()) return padded;
  Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  const std::string& mode = node.attrs().String("mode");
  for (int i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = x.shape().Axis(axes[i]);
    const Value before = At(node.input(1), i);
    const Value after = At(node.input(2), i);
    if (Known(before) == 0 && Known(after) == 0) continue;
    if (mode == "constant") {
      const auto border = [&](Value size) {
        return Expand(node.input(3), {ShapeOf(x, 0, axis), size, ShapeOf(x, axis + 1)});
      };
      Values parts = {x};
      if (!(Known(before) == 0)) parts.insert(parts.begin(), border(before));
      if (!(Known(after) == 0)) parts.push_back(border(after));
      x = Concat(parts, axis);
      continue;
    }
    const Value last = DimOf(x, axis) - 1;
    const Value places = Range(-before, DimOf(x, axis) + after);
    x = Gather(x, mode == "edge" ? Min(Max(places, 0), last) : last - Abs(last - Abs(places)),
               axis);
  }
  return {x};
}

Values LowerTile(const Node& node, Emitter& ms) {
  Value x = node.input(0);
  if (x.rank() == 0) return {x};
  const std::optional<Ints> repeats = ConstantInts(node.input(1));
  if (repeats && !MayBeEmpty(x)) return ms.As("TileFusion", {x, ms.Vector(*repeats)});
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value times = Cast(At(node.input(1), axis), DType::kInt64);
    if (UniformValue(times) == 1) continue;
    const Value size = DimOf(x, axis);
    x = Gather(x, Mod(Positions(size * times), Max(size, 1)), axis);
  }
  return {x};
}

constexpr Lowering kTable[] = {
    {.op = &op::kConcat, .lower = LowerConcat, .types = kMoved},
    {.op = &op::kSplit, .lower = LowerSplit, .types = kF32I32},
    {.op = &op::kSlice, .lower = LowerSlice, .types = kF32I32},
    {.op = &op::kPad, .lower = LowerPad, .types = kMoved},
    {.op = &op::kTile, .lower = LowerTile, .types = kMoved},
};

}  // namespace

Lowerings MovementLowerings() { return kTable; }

}  // namespace thaw::mslite
