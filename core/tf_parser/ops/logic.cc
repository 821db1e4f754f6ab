// Comparisons, selection, and ops on truth values and bits.
#include <algorithm>

#include "core/ir/formulas.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/direct.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

template <const OpDef& Op>
Values Swapped(OpContext& op) {
  return {Binary(Op, op.Input(1), op.Input(0))};
}

bool CannotBroadcast(Value a, Value b) {
  if (!a.has_rank() || !b.has_rank()) return false;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    const Dim m = a.dim(axis);
    const Dim n = b.dim(axis);
    if (m.is_static() && n.is_static() && m != n && m != 1 && n != 1) return true;
  }
  return false;
}

Value AreEqual(OpContext& op) {
  if (!op.Bool("incompatible_shape_error", true) && CannotBroadcast(op.Input(0), op.Input(1))) {
    return op.Scalar(DType::kBool, 0);
  }
  return Equal(op.Input(0), op.Input(1));
}

Values Equality(OpContext& op) { return {AreEqual(op)}; }
Values Inequality(OpContext& op) { return {Not(AreEqual(op))}; }

Values ApproximateEqual(OpContext& op) {
  return {LessEqual(Abs(op.Input(0) - op.Input(1)), op.Float("tolerance", 1e-5F))};
}

Values IsFinite(OpContext& op) { return {Less(Abs(op.Input(0)), kInfinity)}; }
Values SelectV2(OpContext& op) { return {Select(op.Input(0), op.Input(1), op.Input(2))}; }

// The condition lines up with the leading axes, not the trailing ones.
Values SelectRows(OpContext& op) {
  Value condition = op.Input(0);
  const Value like = op.Input(1).has_rank() ? op.Input(1) : op.Input(2);
  if (!condition.has_rank() || (condition.rank() == 1 && !like.has_rank())) {
    const Value ones = Expand(op.Scalar(DType::kInt64, 1), {RankOf(like) - RankOf(condition)});
    condition = Reshape(condition, {ShapeOf(condition), ones});
  } else if (condition.rank() == 1 && like.rank() > 1) {
    condition = Unsqueeze(condition, Iota(1, like.rank()));
  }
  return {WithShape(Select(condition, op.Input(1), op.Input(2)), like.shape())};
}

Values Bucketize(OpContext& op) {
  Value x = op.Input(0);
  if (x.dtype() != DType::kFloat64) x = Cast(x, DType::kFloat32);
  const std::vector<double> boundaries = op.Attr("boundaries").FloatList();
  const auto count = static_cast<int64_t>(boundaries.size());
  if (count == 0) return {Expand(op.Scalar(DType::kInt32, 0), ShapeOf(x))};
  // Counting from the top puts NaN into the last bucket.
  const Value below =
      Less(Unsqueeze(x, {-1}), op.Constant(Tensor::FromDoubles(x.dtype(), {count}, boundaries)));
  return {count - ReduceSum(Cast(below, DType::kInt32), {-1})};
}

Values Invert(OpContext& op) {
  const Value x = op.Input(0);
  return {op.Constant(Tensor::FromInts(x.dtype(), {}, Ints{-1})) - x};
}

template <const OpDef& Op>
Values Shift(OpContext& op) {
  const Value x = op.Input(0);
  return {Binary(Op, x, Min(Max(op.Input(1), 0), SizeOf(x.dtype()) * 8 - 1))};
}

constexpr std::string_view kEqualLimits =
    "Open shapes that turn out not to broadcast fail the run, whatever "
    "`incompatible_shape_error` says.";

constexpr Translator kTranslators[] = {
    {.ops = "Equal", .translate = Equality, .limits = kEqualLimits},
    {.ops = "NotEqual", .translate = Inequality, .limits = kEqualLimits},
    {"Less", Pairwise<op::kLess>},
    {"LessEqual", Pairwise<op::kLessEqual>},
    {"Greater", Swapped<op::kLess>},
    {"GreaterEqual", Swapped<op::kLessEqual>},
    {"ApproximateEqual", ApproximateEqual},
    {"IsNan", Unary<op::kIsNan>},
    {"IsInf", Unary<op::kIsInf>},
    {"IsFinite", IsFinite},
    {"LogicalNot", Unary<op::kNot>},
    {"LogicalAnd", Pairwise<op::kAnd>},
    {"LogicalOr", Pairwise<op::kOr>},
    {"Select", SelectRows},
    {"SelectV2", SelectV2},
    {"Bucketize", Bucketize},
    {"BitwiseAnd", Pairwise<op::kBitAnd>},
    {"BitwiseOr", Pairwise<op::kBitOr>},
    {"BitwiseXor", Pairwise<op::kBitXor>},
    {"Invert", Invert},
    {"LeftShift", Shift<op::kShiftLeft>},
    {"RightShift", Shift<op::kShiftRight>},
};

}  // namespace

Translators LogicTranslators() { return kTranslators; }

}  // namespace thaw::tf
