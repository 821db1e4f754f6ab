// Ops that combine the elements along some axes.
#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

// A product of up to this many integers is written out.
constexpr int64_t kMaxUnrolledFactors = 8;

// The runtime's own reduction of x, which has the shape of the node's operand.
Value Plain(std::string_view op_type, const Node& node, Value x, Emitter& onnx) {
  const Ints& axes = node.attrs().IntList("axes");
  const Attributes attributes = {{"keepdims", node.attrs().Bool("keep_dims")}};
  const Type type = {x.dtype(), node.output().shape()};
  if (onnx.opset() >= 18 || op_type == "ReduceSum") {
    return onnx.Emit(op_type, {x, onnx.Vector(axes)}, attributes, type);
  }
  return onnx.Emit(op_type, {x}, attributes.With({"axes", axes}), type);
}

// How many elements go into each result.
Dim ReducedCount(const Node& node) {
  if (!node.input(0).has_rank()) return {};
  Dim count = 1;
  for (int64_t axis : node.attrs().IntList("axes")) count = count * node.input(0).dim(axis);
  return count;
}

bool MayReduceNothing(const Node& node) {
  const Dim count = ReducedCount(node);
  return !count.is_static() || count.size() == 0;
}

// Reduces one axis after another with `reduce`, which leaves its axis with size 1.
Value AxisByAxis(const Node& node, Value (*reduce)(Value x, int64_t axis)) {
  const Ints& axes = node.attrs().IntList("axes");
  Value x = node.input(0);
  for (int64_t axis : axes) x = reduce(x, axis);
  return node.attrs().Bool("keep_dims") ? x : Squeeze(x, axes);
}

// Whether x is cast from a type of at most `bytes` that is no float.
bool IsCastInteger(Value x, int bytes) {
  const Node* cast = x.producer(op::kCast);
  if (cast == nullptr) return false;
  const DType from = cast->input(0).dtype();
  return !IsFloat(from) && SizeOf(from) <= bytes;
}

// Whether x holds sizes of one tensor, whose product cannot overflow.
bool IsSizes(Value x) {
  while (x.producer(op::kCast) != nullptr || x.producer(op::kSlice) != nullptr) {
    x = x.node().input(0);
  }
  return x.producer(op::kShape) != nullptr;
}

Value LastPartialSum(Value x, int64_t axis) {
  if (!x.has_rank() || !x.dim(axis).is_static() || x.dim(axis) == 0) x = Pad(x, {1}, {0}, {axis});
  return SliceAxis(CumSum(x, axis), axis, -1, kToEnd);
}

// The runtime sums and multiplies integers in float64, and saturates.
Values LowerSum(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  if (IsFloat(x.dtype()) || (IsCastInteger(x, 1) && x.dtype() == DType::kInt64)) {
    return {Plain("ReduceSum", node, x, onnx)};
  }
  const Dim count = ReducedCount(node);
  // So many int32 cannot reach 2^53.
  if (x.dtype() == DType::kInt32 && count.is_static() && count.size() <= (1 << 22)) {
    return {Cast(Plain("ReduceSum", node, Cast(x, DType::kInt64), onnx), x.dtype())};
  }
  return {AxisByAxis(node, LastPartialSum)};
}

Value ProductAlong(Value x, int64_t axis) {
  const Dim size = x.has_rank() ? x.dim(axis) : Dim();
  if (size.is_static() && size.size() > 0 && size.size() <= kMaxUnrolledFactors) {
    const Values factors = Split(x, Ints(size.size(), 1), axis);
    Value product = factors[0];
    for (size_t i = 1; i < factors.size(); ++i) product = product * factors[i];
    return product;
  }
  // Each trip multiplies neighbours, which halves the axis.
  const Value product =
      While({}, {}, {Pad(x, {0}, {1}, {axis}, 1)}, [&](Value /*trip*/, const Values& carried) {
        const Value padded = Pad(carried[0], {0}, {1}, {axis}, 1);
        const Value pairs =
            SliceAxis(padded, axis, 0, -1, 2) * SliceAxis(padded, axis, 1, kToEnd, 2);
        return Trip{Greater(DimOf(pairs, axis), 1), {pairs}};
      })[0];
  return Unsqueeze(At(product, 0, axis), {axis});
}

Values LowerProd(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  if (IsFloat(x.dtype()) || IsSizes(x)) return {Plain("ReduceProd", node, x, onnx)};
  return {AxisByAxis(node, ProductAlong)};
}

Values LowerExtreme(const Node& node, Emitter& onnx) {
  const bool largest = node.Is(op::kReduceMax);
  const std::string_view op_type = largest ? "ReduceMax" : "ReduceMin";
  const Value x = node.input(0);
  const DType dtype = x.dtype();
  if (dtype == DType::kBool) {
    return {Cast(Plain(op_type, node, Cast(x, DType::kUInt8), onnx), dtype)};
  }
  if (dtype == DType::kInt16 || dtype == DType::kUInt16 || dtype == DType::kUInt32) {
    Value wide = Plain(op_type, node, Cast(x, DType::kInt64), onnx);
    if (MayReduceNothing(node)) {
      const int64_t span = int64_t{1} << (8 * SizeOf(dtype));
      const int64_t lowest = IsSigned(dtype) ? -span / 2 : 0;
      wide = largest ? Max(wide, lowest) : Min(wide, lowest + span - 1);
    }
    return {Cast(wide, dtype)};
  }
  const Value extreme = Plain(op_type, node, x, onnx);
  if (!IsFloat(dtype) || IsCastInteger(x, 8)) return {extreme};
  // The runtime skips most NaNs. The sum of magnitudes has them, and else bounds every element.
  const Value bound = Plain("ReduceL1", node, x, onnx);
  return {largest ? Min(extreme, bound) : Max(extreme, -bound)};
}

Values LowerMean(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  const Ints& axes = node.attrs().IntList("axes");
  if (x.dtype() == DType::kFloat32 && x.has_rank() && x.rank() >= 4 && axes == Iota(2, x.rank()) &&
      node.attrs().Bool("keep_dims") && !(x.shape().elements() == 0)) {
    return onnx.As("GlobalAveragePool", {x});
  }
  if (!MayReduceNothing(node)) return {Plain("ReduceMean", node, x, onnx)};
  // The runtime's mean of nothing is 0.
  Value count;
  for (int64_t axis : axes) count = count ? count * DimOf(x, axis) : DimOf(x, axis);
  return {Plain("ReduceSum", node, x, onnx) / Cast(count, x.dtype())};
}

Values LowerArgExtreme(const Node& node, Emitter& onnx) {
  return onnx.As(
      node.Is(op::kArgMax) ? "ArgMax" : "ArgMin", node.inputs(),
      {{"axis", node.attrs().Int("axis")}, {"keepdims", node.attrs().Bool("keep_dims")}});
}

Values LowerCumSum(const Node& node, Emitter& onnx) {
  const Attributes& attributes = node.attrs();
  const Value axis = Constant(node.module(), Tensor::Vector({attributes.Int("axis")}).Reshaped({}));
  return onnx.As(
      "CumSum", {node.input(0), axis},
      {{"exclusive", attributes.Bool("exclusive")}, {"reverse", attributes.Bool("reverse")}});
}

// The runtime's Softmax pays for each row, and transposes unless the axis is the last. For a few
// classes at each pixel of a channels-first image, five passes over the data are several times
// faster.
bool IsSoftmaxOfPixels(const Node& node) {
  constexpr int64_t kMostClasses = 32;
  constexpr int64_t kFewestPixels = 4096;
  const Value x = node.input(0);
  if (!node.Is(op::kSoftmax) || !x.has_rank() || x.rank() < 4 || node.attrs().Int("axis") != 1)
    return false;
  const Dim pixels = x.shape().elements() / (x.dim(0) * x.dim(1));
  return x.dim(1).is_static() && x.dim(1).size() <= kMostClasses && pixels.is_static() &&
         pixels.size() >= kFewestPixels;
}

Values LowerSoftmax(const Node& node, Emitter& onnx) {
  if (IsSoftmaxOfPixels(node)) {
    const Value x = node.input(0);
    // A NaN that this skips still reaches the sum.
    const Value largest = Plain("ReduceMax", ReduceMax(x, {1}, true).node(), x, onnx);
    const Value powers = Exp(x - largest);
    return {powers / ReduceSum(powers, {1}, true)};
  }
  return onnx.As(node.Is(op::kSoftmax) ? "Softmax" : "LogSoftmax", node.inputs(),
                 {{"axis", node.attrs().Int("axis")}});
}

Values LowerTopK(const Node& node, Emitter& onnx) {
  return onnx.As("TopK", node.inputs(),
                 {{"axis", node.attrs().Int("axis")}, {"largest", node.attrs().Bool("largest")}});
}

constexpr TypeSet kExtremeTypes =
    kWideNumbers | TypeSet{DType::kBool,  DType::kInt8,   DType::kUInt8,
                           DType::kInt16, DType::kUInt16, DType::kUInt32};

constexpr Lowering kTable[] = {
    {.op = &op::kReduceSum, .lower = LowerSum, .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kReduceProd, .lower = LowerProd, .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kReduceMax,
     .lower = LowerExtreme,
     .types = kExtremeTypes,
     .nature = Nature::kOrders},
    {.op = &op::kReduceMin,
     .lower = LowerExtreme,
     .types = kExtremeTypes,
     .nature = Nature::kOrders},
    {.op = &op::kReduceMean, .lower = LowerMean, .types = kF32F64},
    {.op = &op::kArgMax,
     .lower = LowerArgExtreme,
     .types = kWideNumbers,
     .nature = Nature::kOrders},
    {.op = &op::kArgMin,
     .lower = LowerArgExtreme,
     .types = kWideNumbers,
     .nature = Nature::kOrders},
    {.op = &op::kCumSum, .lower = LowerCumSum, .types = kWideNumbers, .nature = Nature::kWraps},
    {.op = &op::kSoftmax, .lower = LowerSoftmax, .types = kF32F64},
    {.op = &op::kLogSoftmax, .lower = LowerSoftmax, .types = kF32F64},
    {.op = &op::kTopK, .lower = LowerTopK, .types = kWideNumbers, .nature = Nature::kOrders},
};

}  // namespace

Lowerings ReductionLowerings() { return kTable; }

}  // namespace thaw::onnx
