// Ops that pad, repeat or reorder the elements along axes.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Values TileOp(OpContext& op) {
  const Value repeats = op.Input(1, 1);
  const Value x = InputWithAxesOf(op, 0, repeats);
  return {StaticLength(repeats) == 0 ? x : Tile(x, repeats)};
}

// Inputs 0 and 1 of a padding op, without the axes that are known to stay as they are.
struct Padding {
  Value x;
  Ints axes;
  Values before;
  Values after;
};

Padding ReadPadding(OpContext& op) {
  const Value table = op.Input(1, 2);
  Padding padding = {.x = InputWithAxesOf(op, 0, table)};
  const Value sizes = Int64(Reshape(table, {2 * padding.x.rank()}));
  for (int64_t axis = 0; axis < padding.x.rank(); ++axis) {
    const Value before = At(sizes, 2 * axis);
    const Value after = At(sizes, (2 * axis) + 1);
    if (UniformValue(before) == 0 && UniformValue(after) == 0) continue;
    padding.axes.push_back(axis);
    padding.before.push_back(before);
    padding.after.push_back(after);
  }
  return padding;
}

Value Apply(const Padding& padding, Value fill, std::string_view mode) {
  if (padding.axes.empty()) return padding.x;
  return Pad(padding.x, padding.before, padding.after, padding.axes, fill, mode);
}

Values PadOp(OpContext& op) {
  const Padding padding = ReadPadding(op);
  return {Apply(padding, op.op() == "PadV2" ? op.Input(2, 0) : ZeroLike(padding.x), "constant")};
}

bool AtMostOne(const Values& sizes) {
  bool small = true;
  for (Value size : sizes) small = small && UniformValue(size).value_or(2) <= 1;
  return small;
}

Values MirrorPad(OpContext& op) {
  const Padding padding = ReadPadding(op);
  Value x = padding.x;
  const std::string_view mode = op.String("mode");
  if (mode == "REFLECT") return {Apply(padding, ZeroLike(x), "reflect")};
  op.Require(mode == "SYMMETRIC", "has a mode other than REFLECT and SYMMETRIC");
  if (AtMostOne(padding.before) && AtMostOne(padding.after)) {
    return {Apply(padding, ZeroLike(x), "edge")};
  }
  for (size_t i = 0; i < padding.axes.size(); ++i) {
    const int64_t axis = padding.axes[i];
    const Value front = Reverse(SliceAxis(x, axis, 0, padding.before[i]), {axis});
    const Value back = SliceAxis(x, axis, -1, -1 - padding.after[i], -1);
    x = Concat({front, x, back}, axis);
  }
  return {x};
}

// Puts `gap` fills between neighbours along an axis.
Value Spread(Value x, int64_t axis, Value gap, Value fill) {
  if (UniformValue(gap) == 0) return x;
  const Value size = DimOf(x, axis) * (gap + 1);
  const Value spaced = Pad(Unsqueeze(x, {axis + 1}), {0}, {gap}, {axis + 1}, fill);
  const Value joined = Reshape(spaced, {ShapeOf(x, 0, axis), size, ShapeOf(x, axis + 1)});
  return SliceAxis(joined, axis, 0, Max(size - gap, 0));
}

// Padding at an edge may be negative, and then cuts.
Values XlaPad(OpContext& op) {
  const Value fill = op.Input(1, 0);
  const Value low = Int64(op.Input(2, 1));
  const Value high = Int64(op.Input(3, 1));
  const Value gaps = Int64(op.Input(4, 1));
  Value x = InputWithAxesOf(op, 0, low);
  const Ints axes = Iota(0, x.rank());
  if (axes.empty()) return {x};
  for (int64_t axis : axes) x = Spread(x, axis, At(gaps, axis), fill);
  x = Pad(x, Max(low, 0), Max(high, 0), axes, fill);
  return {Slice(x, Max(-low, 0), ShapeOf(x) + Min(high, 0), axes)};
}

// `flags` tells for each axis whether to reverse it.
Value ReverseWhere(Value x, Value flags) {
  Ints known_axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value flag = At(flags, axis);
    if (const Tensor* known = flag.constant()) {
      if (known->Integers().front() != 0) known_axes.push_back(axis);
      continue;
    }
    const Value forwards = Positions(x, axis);
    x = Gather(x, Select(flag, DimOf(x, axis) - 1 - forwards, forwards), axis);
  }
  return known_axes.empty() ? x : Reverse(x, known_axes);
}

// [rank of x, count of axes]: whether each of `axes` names each axis of x.
Value NamesAxis(Value x, Value axes) {
  return Equal(Unsqueeze(Range(0, RankOf(x)), {1}), FloorMod(Int64(axes), x.rank()));
}

Values ReverseV1(OpContext& op) {
  const Value flags = op.Input(1, 1);
  return {ReverseWhere(InputWithAxesOf(op, 0, flags), flags)};
}

Values ReverseV2(OpContext& op) {
  const Value x = op.Input(0);
  const Value axes = op.Input(1, 1);
  if (x.has_rank() && x.rank() == 0) return {x};
  if (const std::optional<Ints> known = ConstantInts(axes)) {
    return {known->empty() ? x : Reverse(x, *known)};
  }
  return {ReverseWhere(x, Greater(ReduceSum(Int64(NamesAxis(x, axes)), {1}), 0))};
}

Values ReverseSequence(OpContext& op) {
  const Value x = op.Input(0);
  const int batch = x.shape().Axis(op.Int("batch_dim", 0));
  const int time = x.shape().Axis(op.Int("seq_dim"));
  op.Require(batch != time, "has one axis for both the batch and the sequence");
  Ints perm = {batch, time};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != batch && axis != time) perm.push_back(axis);
  }
  const Value lengths = Unsqueeze(Int64(op.Input(1, 1)), {1});
  const Value steps = Positions(x, time);
  const Value sources = Select(Less(steps, lengths), lengths - 1 - steps, steps);
  const Value reversed = GatherNd(Transpose(x, perm), Unsqueeze(sources, {2}), 1);
  return {WithShape(Transpose(reversed, Inverse(perm)), x.shape())};
}

Value RollAxis(Value x, int64_t axis, Value shift) {
  const Value size = DimOf(x, axis);
  const Value cut = size - FloorMod(shift, Max(size, 1));
  return WithShape(Concat({SliceAxis(x, axis, cut, kToEnd), SliceAxis(x, axis, 0, cut)}, axis),
                   x.shape());
}

Values Roll(OpContext& op) {
  Value x = op.Input(0);
  const Value shifts = Int64(Flatten(op.Input(1)));
  const Value axes = Flatten(op.Input(2));
  if (const std::optional<Ints> known = ConstantInts(axes)) {
    for (int64_t i = 0; i < std::ssize(*known); ++i) x = RollAxis(x, (*known)[i], At(shifts, i));
    return {x};
  }
  const Value totals = ReduceSum(Select(NamesAxis(x, axes), shifts, 0), {1});
  for (int axis = 0; axis < x.rank(); ++axis) x = RollAxis(x, axis, At(totals, axis));
  return {x};
}

Values InvertPermutation(OpContext& op) {
  const Value perm = op.Input(0, 1);
  return {ScatterNd(perm, Unsqueeze(perm, {1}), Cast(Positions(perm), perm.dtype()))};
}

constexpr std::string_view kAxesNeedRank = "axes that are computed need a known rank";

constexpr Translator kTable[] = {
    {.ops = "Tile", .translate = TileOp},
    {.ops = "Pad PadV2", .translate = PadOp},
    {.ops = "MirrorPad", .translate = MirrorPad},
    {.ops = "XlaPad", .translate = XlaPad},
    {.ops = "Reverse", .translate = ReverseV1},
    {.ops = "ReverseV2", .translate = ReverseV2, .limits = kAxesNeedRank},
    {.ops = "ReverseSequence", .translate = ReverseSequence, .limits = "needs a known rank"},
    {.ops = "Roll", .translate = Roll, .limits = kAxesNeedRank},
    {.ops = "InvertPermutation", .translate = InvertPermutation},
};

}  // namespace

Translators RearrangeTranslators() { return kTable; }

}  // namespace thaw::tf
