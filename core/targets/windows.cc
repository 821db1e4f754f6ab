#include "core/targets/windows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ir/module.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

Ints SpatialAxes(const Ints& kernel) { return Iota(2, 2 + static_cast<int64_t>(kernel.size())); }

// For each position in the kernel, in row-major order, the elements of `padded` that it meets.
Values Taps(Value padded, const Ints& kernel, const Window& window) {
  Values taps = {padded};
  for (int i = 0; i < kernel.size(); ++i) {
    Values finer;
    for (Value tap : taps) {
      for (int64_t position = 0; position < kernel[i]; ++position) {
        const int64_t rest = (kernel[i] - 1 - position) * window.dilations[i];
        finer.push_back(SliceAxis(tap, 2 + i, position * window.dilations[i],
                                  rest == 0 ? kToEnd : -rest, window.strides[i]));
      }
    }
    taps = std::move(finer);
  }
  return taps;
}

Value Pool(const Node& node, const OpDef& combine, Value x, const Operand& fill) {
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  Value result;
  for (Value tap : Taps(PadForWindow(x, kernel, window, fill), kernel, window)) {
    result = result ? Binary(combine, result, tap) : tap;
  }
  return result;
}

// x with stride - 1 zeros after each element of `axis`.
Value SpreadOut(Value x, int64_t axis, int64_t stride) {
  if (stride == 1) return x;
  const Value spread = Pad(Unsqueeze(x, {axis + 1}), {0}, {stride - 1}, {axis + 1});
  return Reshape(spread, {ShapeOf(x, 0, axis), DimOf(x, axis) * stride, ShapeOf(x, axis + 1)});
}

}  // namespace

Value BiasOf(const Node& node) { return node.input_count() > 2 ? node.input(2) : Value(); }

Ints KernelOf(const Node& node) {
  if (node.attrs().Has("kernel")) return node.attrs().IntList("kernel");
  const Ints sizes = node.input(1).shape().sizes();
  return {sizes.begin() + 2, sizes.end()};
}

Value PadForWindow(Value x, const Ints& kernel, const Window& window, const Operand& fill) {
  if (!window.same) return Pad(x, window.before, window.after, SpatialAxes(kernel), fill);
  Values before;
  Values after;
  for (int i = 0; i < kernel.size(); ++i) {
    const int64_t stride = window.strides[i];
    // The last window starts on the last multiple of the stride.
    const Value total = Max(kernel[i] - 1 - Mod(DimOf(x, 2 + i) + (stride - 1), stride), 0);
    before.push_back(total / 2);
    after.push_back(total - before.back());
  }
  return Pad(x, before, after, SpatialAxes(kernel), fill);
}

Value ConvBySlices(const Node& node) {
  const Value x = node.input(0);
  const Value weights = node.input(1);
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  const int64_t groups = node.attrs().Int("groups");
  const Values taps = Taps(PadForWindow(x, kernel, window, 0), kernel, window);

  const Value batch = DimOf(x, 0);
  const Value filters = DimOf(weights, 0);
  const Value depth = DimOf(weights, 1) * Product(kernel);
  const Value space = ShapeOf(taps[0], 2);
  const Value columns = Reshape(Stack(taps, 2), {batch, groups, depth, ReduceProd(space, {0})});
  const Value rows = Reshape(weights, {groups, filters / groups, depth});
  const Value result = Reshape(MatMul(rows, columns), {batch, filters, space});
  const Value bias = BiasOf(node);
  return bias ? result + Unsqueeze(bias, Iota(1, 1 + static_cast<int64_t>(kernel.size()))) : result;
}

Value ConvTransposeByConv(const Node& node) {
  const Ints kernel = KernelOf(node);
  const Window window = WindowOf(node);
  const Ints& output_padding = node.attrs().IntList("output_padding");
  const int64_t groups = node.attrs().Int("groups");

  Value x = node.input(0);
  for (int i = 0; i < kernel.size(); ++i) {
    const int64_t reach = (kernel[i] - 1) * window.dilations[i];
    const int64_t before = reach - window.before[i];
    const int64_t after = reach - window.after[i] + output_padding[i] - (window.strides[i] - 1);
    x = Pad(SpreadOut(x, 2 + i, window.strides[i]), {std::max<int64_t>(before, 0)},
            {std::max<int64_t>(after, 0)}, {2 + i});
    x = SliceAxis(x, 2 + i, std::max<int64_t>(-before, 0), after < 0 ? after : kToEnd);
  }
  const Value weights = Reverse(node.input(1), SpatialAxes(kernel));
  const Value inputs = DimOf(weights, 0) / groups;
  const Value grouped = Reshape(weights, {groups, inputs, ShapeOf(weights, 1)});
  const Value swapped =
      Reshape(MoveAxis(grouped, 1, 2), {DimOf(weights, 1) * groups, inputs, ShapeOf(weights, 2)});
  return Conv(x, swapped, BiasOf(node), {.dilations = window.dilations}, groups);
}

Value MaxPoolBySlices(const Node& node) {
  const Value x = node.input(0);
  if (IsFloat(x.dtype())) return Pool(node, op::kMax, x, -HUGE_VAL);
  return Pool(node, op::kMax, x,
              IsSigned(x.dtype()) ? INT64_MIN >> (64 - 8 * SizeOf(x.dtype())) : 0);
}

Value AvgPoolBySlices(const Node& node) {
  const Value x = node.input(0);
  const Value ones = Expand(ScalarLike(x, 1), {1, 1, ShapeOf(x, 2)});
  return Pool(node, op::kAdd, x, 0) / Pool(node, op::kAdd, ones, 0);
}

}  // namespace thaw
