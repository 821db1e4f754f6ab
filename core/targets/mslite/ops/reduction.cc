// Ops that combine the elements along some axes.
#include <algorithm>

#include "core/ir/formulas.h"
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

// Values of ReduceFusion's field "mode".
enum class Mode : uint8_t { kMean, kMax, kMin, kProd, kSum };

// The kernel takes the axes one after another, in the order given.
Value Reduced(Emitter& ms, Mode mode, Value x, const Ints& axes, bool keep_dims, Shape result) {
  return ms.Emit("ReduceFusion", {x, ms.Vector(axes)},
                 {{"keep_dims", keep_dims}, {"mode", static_cast<int>(mode)}},
                 {x.dtype(), std::move(result)});
}

Value Reduced(Emitter& ms, Mode mode, Value x, const Node& node) {
  return Reduced(ms, mode, x, node.attrs().IntList("axes"), node.attrs().Bool("keep_dims"),
                 node.output().shape());
}

// The kernel fails over no elements, so an axis that may have none gets a `neutral` one.
Value WithSomeElement(const Node& node, double neutral) {
  Value x = node.input(0);
  for (const int64_t axis : node.attrs().IntList("axes")) {
    if (MayBeEmpty(node.input(0), axis)) x = Pad(x, {0}, {1}, {axis}, neutral);
  }
  return x;
}

Values LowerSum(const Node& node, Emitter& ms) {
  return {Reduced(ms, Mode::kSum, WithSomeElement(node, 0), node)};
}

Values LowerProd(const Node& node, Emitter& ms) {
  return {Reduced(ms, Mode::kProd, WithSomeElement(node, 1), node)};
}

Values LowerMean(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const Value filled = WithSomeElement(node, 0);
  if (filled == x) return {Reduced(ms, Mode::kMean, x, node)};
  Value count;
  for (const int64_t axis : node.attrs().IntList("axes")) {
    count = count ? count * DimOf(x, axis) : DimOf(x, axis);
  }
  return {Reduced(ms, Mode::kSum, filled, node) / Cast(count, x.dtype())};
}

// Only along the last axis does the kernel find a maximum that is not positive.
Value LargestFloat(Emitter& ms, Value x, const Node& node) {
  const Ints& axes = node.attrs().IntList("axes");
  Ints perm = Iota(0, x.rank());
  std::ranges::stable_partition(perm, [&](int64_t axis) { return !Contains(axes, axis); });
  const Value moved = Transpose(x, perm);
  Dims kept = moved.shape().dims();
  kept.resize(kept.size() - axes.size());
  Ints last = Iota(std::ssize(kept), x.rank());
  std::ranges::reverse(last);
  Value largest = Reduced(ms, Mode::kMax, moved, last, false, kept);
  if (node.attrs().Bool("keep_dims")) largest = Unsqueeze(largest, axes);
  if (!NanMatters(node.input(0))) return largest;
  // It skips most NaNs. The sum of magnitudes has them, and else bounds every element.
  return Arithmetic(ms, "Maximum", largest, -Reduced(ms, Mode::kSum, Abs(x), node));
}

Values LowerExtreme(const Node& node, Emitter& ms) {
  const bool largest = node.Is(op::kReduceMax);
  const DType dtype = node.input(0).dtype();
  if (IsFloat(dtype)) {
    const Value x = WithSomeElement(node, largest ? -kInfinity : kInfinity);
    return {largest ? LargestFloat(ms, x, node) : -LargestFloat(ms, -x, node)};
  }
  // A cast saturates, so infinity gives the end of the type's range.
  const double neutral = dtype == DType::kBool ? !largest : (largest ? -kInfinity : kInfinity);
  const Value x = WithSomeElement(node, neutral);
  const Value wide = Stored(dtype) == DType::kInt32 ? x : Cast(x, DType::kInt32);
  return {Cast(Reduced(ms, largest ? Mode::kMax : Mode::kMin, wide, node), dtype)};
}

// [before, axis, after], for a kernel that takes few axes.
Value AroundAxis(Value x, int64_t axis) {
  return Reshape(x, {SizeOfAxes(x, 0, axis), DimOf(x, axis), SizeOfAxes(x, axis + 1, x.rank())});
}

Values LowerArgExtreme(const Node& node, Emitter& ms) {
  constexpr int kMostAxes = 4;
  const bool largest = node.Is(op::kArgMax);
  const bool keep_dims = node.attrs().Bool("keep_dims");
  const Value x = node.input(0);
  const int64_t axis = x.shape().Axis(node.attrs().Int("axis"));
  Value found;
  if (!IsFloat(x.dtype())) {
    const Value extreme = Reduce(largest ? op::kReduceMax : op::kReduceMin, x, {axis}, true);
    found = ArgMax(Cast(Equal(x, extreme), DType::kFloat32), axis);
  } else if (x.rank() == 1 || x.rank() > kMostAxes) {
    // The kernel cannot give a scalar either.
    found = Reshape((largest ? ArgMax : ArgMin)(AroundAxis(x, axis), 1, false),
                    {ShapeOf(x, 0, axis), ShapeOf(x, axis + 1)});
  } else {
    // With "keep_dims" it sorts, and may give a later one of equal elements.
    Dims dims = x.shape().dims();
    dims.erase(dims.begin() + axis);
    found = ms.Emit(largest ? "ArgMaxFusion" : "ArgMinFusion", {x}, {{"axis", axis}, {"top_k", 1}},
                    {DType::kInt64, dims});
  }
  return {keep_dims ? Unsqueeze(found, {axis}) : found};
}

Values LowerCumSum(const Node& node, Emitter& ms) {
  const Attributes& attrs = node.attrs();
  return ms.As("CumSum", {node.input(0), ms.Vector({attrs.Int("axis")})},
               {{"exclusive", attrs.Bool("exclusive")}, {"reverse", attrs.Bool("reverse")}});
}

Values LowerSoftmax(const Node& node, Emitter& ms) {
  constexpr int kMostAxes = 5;
  const Value x = node.input(0);
  const int64_t axis = x.shape().Axis(node.attrs().Int("axis"));
  if (x.rank() <= kMostAxes && !NanMatters(x)) {
    if (node.Is(op::kSoftmax)) return ms.As("Softmax", {x}, {{"axis", Ints{axis}}});
    return ms.As("LogSoftmax", {x}, {{"axis", axis}});
  }
  const Value shifted = x - ReduceMax(x, {axis}, true);
  const Value powers = Exp(shifted);
  const Value sum = ReduceSum(powers, {axis}, true);
  return {node.Is(op::kSoftmax) ? powers / sum : shifted - Log(sum)};
}

// The kernel finds only the largest, and compares integers as float32. Those are sorted by their
// low half, and then by the rest.
Values LowerTopK(const Node& node, Emitter& ms) {
  const Value x = node.input(0);
  const int64_t axis = x.shape().Axis(node.attrs().Int("axis"));
  const bool largest = node.attrs().Bool("largest");
  if (IsFloat(x.dtype())) {
    const Values found = ms.As("TopKFusion", {largest ? x : -x, node.input(1)},
                               {{"sorted", true}, {"axis", axis}, {"largest", 1}});
    return {largest ? found[0] : -found[0], found[1]};
  }
  const Value low = Arithmetic(ms, "FloorMod", x, ScalarLike(x, 1 << 16));
  const Value by_low = TopK(Cast(low, DType::kFloat32), {DimOf(x, axis)}, axis, largest)[1];
  const Value high = GatherElements(Cast(x - low, DType::kFloat32), by_low, axis);
  const Value order = GatherElements(by_low, TopK(high, node.input(1), axis, largest)[1], axis);
  return {GatherElements(x, order, axis), order};
}

constexpr Lowering kTable[] = {
    {.op = &op::kReduceSum, .lower = LowerSum, .types = kF32I32},
    {.op = &op::kReduceProd, .lower = LowerProd, .types = kF32I32},
    {.op = &op::kReduceMean, .lower = LowerMean, .types = kF32},
    {.op = &op::kReduceMax, .lower = LowerExtreme},
    {.op = &op::kReduceMin, .lower = LowerExtreme},
    {.op = &op::kArgMax, .lower = LowerArgExtreme, .types = kF32I32},
    {.op = &op::kArgMin, .lower = LowerArgExtreme, .types = kF32I32},
    {.op = &op::kCumSum, .lower = LowerCumSum, .types = kF32I32},
    {.op = &op::kSoftmax, .lower = LowerSoftmax, .types = kF32},
    {.op = &op::kLogSoftmax, .lower = LowerSoftmax, .types = kF32},
    {.op = &op::kTopK, .lower = LowerTopK, .types = kF32I32},
};

}  // namespace

Lowerings ReductionLowerings() { return kTable; }

}  // namespace thaw::mslite
