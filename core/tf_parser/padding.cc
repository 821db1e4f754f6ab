#include "core/tf_parser/padding.h"

#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// A table without the axes that are known to stay as they are.
struct Padding {
  Value x;
  Ints axes;
  Values before;
  Values after;
};

Padding ReadPadding(Value x, Value table) {
  Padding padding = {.x = x};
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

bool AtMostOne(const Values& sizes) {
  bool small = true;
  for (Value size : sizes) small = small && UniformValue(size).value_or(2) <= 1;
  return small;
}

}  // namespace

Value Padded(Value x, Value table, Value fill) {
  return Apply(ReadPadding(x, table), fill, "constant");
}

Value MirrorPadded(const OpContext& op, Value x, Value table) {
  const Padding padding = ReadPadding(x, table);
  const std::string_view mode = op.String("mode");
  if (mode == "REFLECT") return Apply(padding, ZeroLike(x), "reflect");
  op.Require(mode == "SYMMETRIC", "has a mode other than REFLECT and SYMMETRIC");
  if (AtMostOne(padding.before) && AtMostOne(padding.after)) {
    return Apply(padding, ZeroLike(x), "edge");
  }
  for (size_t i = 0; i < padding.axes.size(); ++i) {
    const int64_t axis = padding.axes[i];
    const Value front = Reverse(SliceAxis(x, axis, 0, padding.before[i]), {axis});
    const Value back = SliceAxis(x, axis, -1, -1 - padding.after[i], -1);
    x = Concat({front, x, back}, axis);
  }
  return x;
}

Value Spread(Value x, int64_t axis, const Operand& gap, const Operand& fill) {
  const Value added = gap.Beside(DimOf(x, axis));
  if (UniformValue(added) == 0) return x;
  const Value size = DimOf(x, axis) * (added + 1);
  const Value spaced = Pad(Unsqueeze(x, {axis + 1}), {0}, {added}, {axis + 1}, fill);
  const Value joined = Reshape(spaced, {ShapeOf(x, 0, axis), size, ShapeOf(x, axis + 1)});
  // Counted from the end, a gap of 0 would leave nothing.
  return SliceAxis(joined, axis, 0, added.constant() != nullptr ? -added : Max(size - added, 0));
}

}  // namespace thaw::tf
