// Reductions and running totals. An axis that is known only at run time becomes the middle one of
// three by a reshape, which needs neither branches nor the operand's rank.
#include <cmath>

#include "core/ir/formulas.h"
#include "core/ir/infer.h"
#include "core/ir/ops/complex.h"
#include "core/ir/repeat.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// int64 axes counted from 0, for a tensor of that shape.
Value FromFront(Value axes, Value shape) {
  axes = Cast(axes, DType::kInt64);
  return Select(Less(axes, 0), axes + DimOf(shape, 0), axes);
}

// x, whose true shape is `shape`, as [all before `axis`, `axis`, all after it].
Value AroundAxis(Value x, Value shape, Value axis) {
  const Value position = Range(0, DimOf(shape, 0));
  return Reshape(x, {ReduceProd(Select(Less(position, axis), shape, 1), {0}), Gather(shape, axis),
                     ReduceProd(Select(Greater(position, axis), shape, 1), {0})});
}

// `shape` without the distinct `axes`.
Value WithoutAxes(Value shape, Value axes) {
  const Value rank = DimOf(shape, 0);
  const Value matches = Cast(Equal(Unsqueeze(Range(0, rank), {1}), axes), DType::kInt64);
  const Value kept = NonZero(Equal(ReduceSum(matches, {1}), 0));
  return Gather(shape, Reshape(kept, {rank - DimOf(axes, 0)}));
}

Value ReduceRunTimeAxes(const OpDef& reduction, Value x, Value axes, bool keep_dims) {
  const Value shape = ShapeOf(x);
  axes = FromFront(Flatten(axes), shape);
  // The state is the elements in a row, and their shape.
  const Values state =
      Repeat(DimOf(axes, 0), {Flatten(x), shape}, [&](Value i, const Values& last) -> Values {
        const Value axis = Gather(axes, i);
        return {Flatten(Reduce(reduction, AroundAxis(last[0], last[1], axis), {1})),
                Select(Equal(Range(0, DimOf(shape, 0)), axis), 1, last[1])};
      });
  return Reshape(state[0], keep_dims ? state[1] : WithoutAxes(shape, axes));
}

// The operand of the Shape node from which `value` comes with nothing but its form changed.
Value MeasuredBy(Value value) {
  for (;; value = value.node().input(0)) {
    const Node& node = value.node();
    if (node.Is(op::kShape)) return node.input(0);
    if (!node.Is(op::kCast) && !node.Is(op::kSqueeze) && !node.Is(op::kReshape)) return {};
  }
}

// Whether `axes` is range(rank(x)), which is how TensorFlow says "all" of an unknown rank.
bool IsEveryAxis(Value axes, Value x) {
  const Node* range = axes.producer(op::kRange);
  if (range == nullptr || UniformValue(range->input(0)) != 0 ||
      UniformValue(range->input(2)) != 1) {
    return false;
  }
  const Value shape = MeasuredBy(range->input(1));
  return shape && shape.node().Is(op::kShape) && shape.node().input(0) == x;
}

// Reduces x, which has the shape of the node's operand, as the node says.
Value ReduceAsAsked(OpContext& op, const OpDef& reduction, Value x) {
  const Value axes = op.Input(1);
  const bool keep_dims = op.Bool("keep_dims", false);
  if (const std::optional<Ints> known = ConstantInts(axes)) {
    return Reduce(reduction, x, *known, keep_dims);
  }
  if (x.has_rank() && x.rank() == 0) return x;
  if (!keep_dims && IsEveryAxis(axes, op.Input(0))) return ReduceAll(reduction, x);
  return Cast(ReduceRunTimeAxes(reduction, Widened(x), axes, keep_dims), x.dtype());
}

template <const OpDef& Reduction>
Values Reducing(OpContext& op) {
  return {ReduceAsAsked(op, Reduction, op.Input(0))};
}

// The mean of nothing is NaN for floats, and 0 for all other types.
Values Mean(OpContext& op) {
  const Value x = op.Input(0);
  if (IsFloat(x.dtype())) return {ReduceAsAsked(op, op::kReduceMean, x)};
  DType wide = x.dtype();
  if (IsInteger(wide)) wide = IsSigned(wide) ? DType::kInt64 : DType::kUInt64;
  const Value sum = ReduceAsAsked(op, op::kReduceSum, Cast(x, wide));
  const Value count = ReduceAll(op::kReduceProd, Gather(ShapeOf(x), op.Input(1)));
  return {Cast(sum / AsType(Max(count, 1), wide), x.dtype())};
}

Values EuclideanNorm(OpContext& op) {
  const DType dtype = op.Input(0).dtype();
  const Value x = Widened(op.Input(0));
  const Value sum = ReduceAsAsked(op, op::kReduceSum, Real(x * Conj(x)));
  const Value norm = Sqrt(IsInteger(dtype) ? Cast(sum, DType::kFloat64) : sum);
  return {AsType(norm, dtype)};
}

Values L2Loss(OpContext& op) {
  const Value x = op.Input(0);
  return {ReduceAll(op::kReduceSum, x * x * 0.5)};
}

Values BiasAddGrad(OpContext& op) {
  const Value x = op.Input(0);
  const int channels = x.shape().Axis(op.String("data_format", "NHWC") == "NCHW" ? 1 : -1);
  Ints others = Iota(0, x.rank());
  others.erase(others.begin() + channels);
  return {ReduceSum(x, others)};
}

std::optional<int64_t> ConstantAxis(OpContext& op) {
  if (op.Input(1).constant() == nullptr) return std::nullopt;
  return op.ConstInt(1);
}

Value RunTimeAxis(OpContext& op) {
  return FromFront(Reshape(op.Input(1), Ints{}), ShapeOf(op.Input(0)));
}

// TensorFlow starts from the last finite number and moves only to a better one, so never to NaN.
Value Comparable(Value x, std::optional<int64_t> axis, bool largest) {
  if (!IsFloat(x.dtype())) return x.dtype() == DType::kBool ? Cast(x, DType::kInt32) : x;
  // A row of a softmax is all NaN, or has none.
  const Node* softmax = x.producer(op::kSoftmax);
  if (softmax != nullptr && axis && NormalAxis(x, *axis) == softmax->attrs().Int("axis")) return x;
  const double highest = Highest(x.dtype());
  return largest ? Select(Greater(x, -highest), x, -highest) : Select(Less(x, highest), x, highest);
}

template <bool Largest>
Values IndexOfExtreme(OpContext& op) {
  const auto find = Largest ? ArgMax : ArgMin;
  const std::optional<int64_t> known = ConstantAxis(op);
  const Value x = Comparable(op.Input(0), known, Largest);
  const DType dtype = op.ElementType("output_type", DType::kInt64);
  if (known) return {Cast(find(x, *known, false), dtype)};
  const Value axis = RunTimeAxis(op);
  const Value index = find(AroundAxis(x, ShapeOf(x), axis), 1, false);
  return {Cast(Reshape(index, WithoutAxes(ShapeOf(x), Flatten(axis))), dtype)};
}

// A running `combine` that doubles its reach in each step, so n elements take log2(n) steps.
Value ScanByDoubling(Value x, int64_t axis, bool exclusive, bool reverse, double neutral,
                     Value (*combine)(Value, Value)) {
  const DType dtype = x.dtype();
  const Dim size = x.has_rank() ? x.dim(axis) : Dim();
  const Value length = DimOf(x, axis);
  const auto shifted = [&](Value y, const Operand& by) {
    const Value moved = reverse ? SliceAxis(Pad(y, {0}, {by}, {axis}, neutral), axis, by, kToEnd)
                                : SliceAxis(Pad(y, {by}, {0}, {axis}, neutral), axis, 0, length);
    return WithShape(moved, x.shape());
  };
  // A stretch in the middle may overflow where no stretch from the start does.
  Value total = IsFloat(dtype) ? Cast(x, DType::kFloat64) : x;
  if (exclusive) total = shifted(total, 1);
  if (size.is_static()) {
    for (uint64_t reach = 1; reach < size.size(); reach *= 2) {
      total = combine(total, shifted(total, static_cast<int64_t>(reach)));
    }
  } else {
    total = While({}, Greater(length, 1), {total, ScalarLike(length, 1)},
                  [&](Value /*trip*/, const Values& carried) {
                    const Value reach = carried[1] * 2;
                    return Trip{Less(reach, length),
                                {combine(carried[0], shifted(carried[0], carried[1])), reach}};
                  })[0];
  }
  return IsFloat(dtype) ? Cast(total, dtype) : total;
}

Value CumProd(Value x, int64_t axis, bool exclusive, bool reverse) {
  return ScanByDoubling(x, axis, exclusive, reverse, 1, [](Value a, Value b) { return a * b; });
}

Value CumLogSumExp(Value x, int64_t axis, bool exclusive, bool reverse) {
  return ScanByDoubling(x, axis, exclusive, reverse, -kInfinity, [](Value a, Value b) {
    const Value larger = Max(a, b);
    return Select(IsInf(larger), larger, larger + Log1p(Exp(-Abs(a - b))));
  });
}

template <Value (*Scan)(Value, int64_t, bool, bool)>
Values Running(OpContext& op) {
  const Value x = op.Input(0);
  const bool exclusive = op.Bool("exclusive", false);
  const bool reverse = op.Bool("reverse", false);
  if (const std::optional<int64_t> axis = ConstantAxis(op)) {
    return {Scan(x, *axis, exclusive, reverse)};
  }
  const Value shape = ShapeOf(x);
  return {Reshape(Scan(AroundAxis(x, shape, RunTimeAxis(op)), 1, exclusive, reverse), shape)};
}

constexpr Translator kTranslators[] = {
    {"Sum", Reducing<op::kReduceSum>},
    {"Prod", Reducing<op::kReduceProd>},
    {"Max Any", Reducing<op::kReduceMax>},
    {"Min All", Reducing<op::kReduceMin>},
    {"Mean", Mean},
    {"EuclideanNorm", EuclideanNorm},
    {"L2Loss", L2Loss},
    {"BiasAddGrad", BiasAddGrad},
    {"ArgMax", IndexOfExtreme<true>},
    {"ArgMin", IndexOfExtreme<false>},
    {"Cumsum", Running<CumSum>},
    {"Cumprod", Running<CumProd>},
    {"CumulativeLogsumexp", Running<CumLogSumExp>},
};

}  // namespace

Translators ReductionsTranslators() { return kTranslators; }

}  // namespace thaw::tf
