// Ops that pad, repeat or reorder the elements along axes.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/padding.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Values TileOp(OpContext& op) {
  const Value repeats = op.Input(1, 1);
  const Value x = InputWithAxesOf(op, 0, repeats);
  return {StaticLength(repeats) == 0 ? x : Tile(x, repeats)};
}

Values PadOp(OpContext& op) {
  const Value table = op.Input(1, 2);
  const Value x = InputWithAxesOf(op, 0, table);
  return {Padded(x, table, op.op() == "PadV2" ? op.Input(2, 0) : ZeroLike(x))};
}

Values MirrorPad(OpContext& op) {
  const Value table = op.Input(1, 2);
  return {MirrorPadded(op, InputWithAxesOf(op, 0, table), table)};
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
