// XLA's gather, which cuts a window out of its operand at each of a batch of starts.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/forms/wire.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// xla.GatherDimensionNumbers.
struct GatherAxes {
  Ints window_in_result;
  Ints collapsed;
  Ints started;  // The operand's axis for each number of a start.
  int64_t start_axis = 0;
  // Axes that the operand and the starts share.
  Ints shared_in_operand;
  Ints shared_in_starts;
};

GatherAxes ReadGatherAxes(std::string_view wire) {
  return {.window_in_result = RepeatedInts(wire, 1),
          .collapsed = RepeatedInts(wire, 2),
          .started = RepeatedInts(wire, 3),
          .start_axis = IntField(wire, 4),
          .shared_in_operand = RepeatedInts(wire, 5),
          .shared_in_starts = RepeatedInts(wire, 6)};
}

// The axes below `rank` that are not among `axes`, which must be distinct ones of them.
Ints OtherAxes(OpContext& op, const Ints& axes, int rank) {
  Ints others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!Contains(axes, axis)) others.push_back(axis);
  }
  op.Require(std::ssize(others) + std::ssize(axes) == rank,
             "has axes that do not fit its operands");
  return others;
}

// [batch..., count]: each window's start along the started axes, then along the shared ones.
Value Starts(OpContext& op, const GatherAxes& axes) {
  const Value given = Int64(op.Input(1));
  const Value listed = axes.start_axis == given.rank() ? Unsqueeze(given, {-1})
                                                       : MoveAxis(given, axes.start_axis, -1);
  Values parts = {listed};
  for (int64_t axis : axes.shared_in_starts) {
    const int moved = given.shape().Axis(axis) - (axis > axes.start_axis ? 1 : 0);
    const Value positions = WithTrailingAxes(Positions(listed, moved), listed.rank() - 1 - moved);
    parts.push_back(Expand(positions, {ShapeOf(listed, 0, -1), 1}));
  }
  return Concat(parts, -1);
}

Values XlaGather(OpContext& op) {
  const GatherAxes axes = ReadGatherAxes(op.String("dimension_numbers"));
  const Value sizes = Int64(op.Input(2, 1));
  const Value operand = InputWithAxesOf(op, 0, sizes);
  const Ints indexed = Joined(axes.started, axes.shared_in_operand);
  op.Require(!indexed.empty(), "has starts without coordinates");
  const int depth = static_cast<int>(indexed.size());
  const Ints indexed_first = Joined(indexed, OtherAxes(op, indexed, operand.rank()));

  Value x = Transpose(operand, indexed_first);
  for (int axis = depth; axis < x.rank(); ++axis) {
    x = SliceAxis(x, axis, 0, At(sizes, indexed_first[axis]));
  }
  // A start that would push the window over an edge is moved back.
  const Value window = Gather(sizes, op.Vector(indexed));
  const Value starts = Max(Min(Starts(op, axes), ShapeOf(x, 0, depth) - window), 0);
  const int batch = starts.rank() - 1;
  const Value offsets = Reshape(Unravel(Range(0, Volume(window)), window), {window, depth});
  Value windows = GatherNd(x, Unsqueeze(starts, Iota(batch, batch + depth)) + offsets);

  Ints perm = Iota(0, batch);
  for (int64_t axis : Inverse(indexed_first)) perm.push_back(batch + axis);
  windows = Transpose(windows, perm);
  const Ints kept = OtherAxes(op, Joined(axes.collapsed, axes.shared_in_operand), operand.rank());
  for (int axis = operand.rank(); axis-- > 0;) {
    if (!Contains(kept, axis)) windows = Squeeze(windows, {batch + axis});
  }
  const Ints batch_in_result = OtherAxes(op, axes.window_in_result, windows.rank());
  return {Transpose(windows, Inverse(Joined(batch_in_result, axes.window_in_result)))};
}

constexpr Translator kTable[] = {
    {.ops = "XlaGather", .translate = XlaGather, .limits = "the rank of the starts must be known"},
};

}  // namespace

Translators XlaGatherTranslators() { return kTable; }

}  // namespace thaw::tf
