// XLA's convolution and windowed reduction, as JAX and compiled functions write them.
#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/pending_body.h"
#include "core/tf_parser/forms/wire.h"
#include "core/tf_parser/image_layout.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/padding.h"

namespace thaw::tf {
namespace {

// A constant input with a positive number for each of `count` axes.
Ints Factors(const OpContext& op, int input, size_t count) {
  const Ints factors = op.ConstInts(input);
  op.Require(
      factors.size() == count &&
          std::all_of(factors.begin(), factors.end(),
                      [](int64_t factor) { return factor > 0 && factor <= INT32_MAX; }),
      Cat("needs ", count, " positive numbers as input ", input, ", not ", ToString(factors)));
  return factors;
}

// Sets `before` and `after` from a constant [count, 2] input. A negative size crops.
void ReadPadding(const OpContext& op, int input, size_t count, Window& window) {
  const Ints pairs = op.ConstInts(input);
  op.Require(pairs.size() == 2 * count &&
                 std::all_of(pairs.begin(), pairs.end(),
                             [](int64_t size) { return size > INT32_MIN && size <= INT32_MAX; }),
             Cat("needs a pair of paddings for each of ", count, " axes, not ", ToString(pairs)));
  for (size_t i = 0; i < count; ++i) {
    window.before.push_back(pairs[2 * i]);
    window.after.push_back(pairs[2 * i + 1]);
  }
}

// Either size may be negative.
Value PadOrCrop(Value x, int64_t axis, int64_t before, int64_t after, const Operand& fill) {
  if (before > 0 || after > 0) {
    x = Pad(x, {std::max<int64_t>(before, 0)}, {std::max<int64_t>(after, 0)}, {axis}, fill);
  }
  if (before >= 0 && after >= 0) return x;
  return SliceAxis(x, axis, std::max<int64_t>(-before, 0), after < 0 ? after : kToEnd);
}

// The axes that three fields of ConvolutionDimensionNumbers name, in the IR's order.
Ints NamedAxes(const OpContext& op, int first_field, int second_field, int spatial_field) {
  const std::string_view numbers = op.String("dimension_numbers");
  Ints axes = RepeatedInts(numbers, spatial_field);
  axes.insert(axes.begin(), {IntField(numbers, first_field), IntField(numbers, second_field)});
  Ints sorted = axes;
  std::sort(sorted.begin(), sorted.end());
  op.Require(sorted == Iota(0, std::ssize(axes)), "has 'dimension_numbers' that miss an axis");
  return axes;
}

// A convolution of a spread image with stride 1 is a transposed one, which skips the zeros.
Value ConvolveSpread(Value x, Value weights, const Ints& spread, const Window& window) {
  const Ints spatial_axes = Iota(2, x.rank());
  Window transposed = {.strides = spread, .dilations = window.dilations};
  Ints missing_before;
  Ints missing_after;
  for (size_t i = 0; i < spread.size(); ++i) {
    const int64_t full = Product(
        {StaticSize(weights, spatial_axes[i], "the kernel's size") - 1, window.dilations[i]});
    transposed.before.push_back(std::max<int64_t>(full - window.before[i], 0));
    transposed.after.push_back(std::max<int64_t>(full - window.after[i], 0));
    missing_before.push_back(std::max<int64_t>(window.before[i] - full, 0));
    missing_after.push_back(std::max<int64_t>(window.after[i] - full, 0));
  }
  Value y = ConvTranspose(x, Reverse(MoveAxis(weights, 1, 0), spatial_axes), Value(), transposed);
  for (size_t i = 0; i < spread.size(); ++i) {
    y = PadOrCrop(y, spatial_axes[i], missing_before[i], missing_after[i], 0);
  }
  return y;
}

Values XlaConv(OpContext& op) {
  op.Require(op.Int("batch_group_count", 1) == 1, "groups its batch, as only a gradient does");
  const Ints image_axes = NamedAxes(op, 7, 8, 11);
  const auto rank = static_cast<int>(image_axes.size());
  op.Require(rank >= 3, "has no spatial axis");
  const DType dtype = op.ElementType("preferred_element_type", op.Input(0).dtype());
  op.Require(!IsComplex(dtype), "convolves complex numbers");
  Value x = Transpose(Cast(op.Input(0, rank), dtype), image_axes);
  const Value weights = Transpose(Cast(op.Input(1, rank), dtype), NamedAxes(op, 4, 3, 6));
  Window window = {.strides = Factors(op, 2, rank - 2), .dilations = Factors(op, 5, rank - 2)};
  ReadPadding(op, 3, rank - 2, window);
  const Ints spread = Factors(op, 4, rank - 2);
  const int64_t groups = op.ConstInt(6);
  const Ints to_output = Inverse(NamedAxes(op, 9, 10, 12));

  const Ints ones(rank - 2, 1);
  const auto crops = [](const Ints& sizes) {
    return *std::min_element(sizes.begin(), sizes.end()) < 0;
  };
  if (spread != ones && window.strides == ones && groups == 1 && !crops(window.before) &&
      !crops(window.after)) {
    return {Transpose(ConvolveSpread(x, weights, spread, window), to_output)};
  }
  for (int i = 0; i < rank - 2; ++i) {
    x = Spread(x, i + 2, spread[i] - 1, 0);
    if (window.before[i] >= 0 && window.after[i] >= 0) continue;
    x = PadOrCrop(x, i + 2, window.before[i], window.after[i], 0);
    window.before[i] = window.after[i] = 0;
  }
  return {Transpose(Conv(x, weights, Value(), window, groups), to_output)};
}

struct Reducer {
  const OpDef* pairwise;
  const OpDef* reduction;
  double identity;  // Saturates for integers.
};

// The op that attribute "computation" applies to its two arguments; null if it does more.
const OpDef* AppliedOp(const OpContext& op) {
  const Type scalar = {.dtype = op.Input(0).dtype(), .shape = Shape::Scalar()};
  const PendingBody pending(op.module());
  Graph& trial = pending.graph();
  const BuildScope scope(trial);
  const Values arguments = {trial.AddParameter(scalar), trial.AddParameter(scalar)};
  const Values results = op.importer().Call(op.Attr("computation").Function(), arguments);
  if (results.size() != 1 || !results[0]) return nullptr;
  const Values& operands = results[0].node().inputs();
  const bool takes_both =
      std::is_permutation(operands.begin(), operands.end(), arguments.begin(), arguments.end());
  return takes_both ? &results[0].node().op() : nullptr;
}

const Reducer& ReducerOf(const OpContext& op) {
  static constexpr Reducer kReducers[] = {
      {&op::kMax, &op::kReduceMax, -HUGE_VAL}, {&op::kMin, &op::kReduceMin, HUGE_VAL},
      {&op::kAdd, &op::kReduceSum, 0},         {&op::kMul, &op::kReduceProd, 1},
      {&op::kOr, &op::kReduceMax, 0},          {&op::kAnd, &op::kReduceMin, 1},
  };
  const OpDef* applied = AppliedOp(op);
  for (const Reducer& reducer : kReducers) {
    if (reducer.pairwise == applied) return reducer;
  }
  Refuse(Code::kUnsupportedForm, "reduces by other than a sum, product, maximum or minimum");
}

// Whether x is the result of a ReLU, in either spelling.
bool IsRectified(Value x) {
  const Node* max = x.producer(op::kMax);
  return x.producer(op::kRelu) != nullptr || (max != nullptr && UniformValue(max->input(1)) == 0);
}

// A runtime's pool may start from the lowest finite number, as TensorFlow's does. XLA's does not.
Value MaxPoolDownToInfinity(Value x, const Ints& kernel, const Window& window) {
  const Value holds_more = MaxPool(Cast(NotEqual(x, -HUGE_VAL), x.dtype()), kernel, window);
  return Select(Equal(holds_more, 0), -HUGE_VAL, MaxPool(x, kernel, window));
}

// The maximum or sum over the inner axes of a channels-last image as a pool; null for other forms.
Value AsPool(Value x, const Reducer& reducer, Ints kernel, Window window) {
  const int rank = x.rank();
  const bool sums = reducer.reduction == &op::kReduceSum;
  if (rank < 3 || rank > 5 || !IsFloat(x.dtype()) || window.dilations != Ints(rank, 1) ||
      (!sums && reducer.reduction != &op::kReduceMax)) {
    return {};
  }
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_inner = axis > 0 && axis < rank - 1;
    const auto [least, most] = std::minmax(window.before[axis], window.after[axis]);
    if (least < 0 || most >= kernel[axis]) return {};
    if (!is_inner && (kernel[axis] != 1 || window.strides[axis] != 1)) return {};
  }
  for (Ints* list : {&kernel, &window.strides, &window.dilations, &window.before, &window.after}) {
    *list = Ints(list->begin() + 1, list->end() - 1);
  }
  const auto max_pool = IsRectified(x) ? MaxPool : MaxPoolDownToInfinity;
  x = MoveAxis(x, rank - 1, 1);
  if (!sums) return MoveAxis(max_pool(x, kernel, window), 1, rank - 1);
  x = Pad(x, window.before, window.after, Iota(2, rank));
  return MoveAxis(AvgPool(x, kernel, {.strides = window.strides}), 1, rank - 1) * Product(kernel);
}

Values XlaReduceWindow(OpContext& op) {
  const Reducer& reducer = ReducerOf(op);
  const auto rank = static_cast<int>(op.ConstInts(2).size());
  Value x = op.Input(0, rank);
  const Ints kernel = Factors(op, 2, rank);
  const Ints spread = Factors(op, 4, rank);
  Window window = {.strides = Factors(op, 3, rank), .dilations = Factors(op, 5, rank)};
  ReadPadding(op, 6, rank, window);
  const Value identity = ScalarLike(x, reducer.identity);
  for (int axis = 0; axis < rank; ++axis) x = Spread(x, axis, spread[axis] - 1, identity);

  if (const Value pooled = AsPool(x, reducer, kernel, window)) {
    x = pooled;
  } else {
    for (int axis = 0; axis < rank; ++axis) {
      x = PadOrCrop(x, axis, window.before[axis], window.after[axis], identity);
      if (kernel[axis] == 1 && window.strides[axis] == 1) continue;
      const Sweep sweep = SweepAlong(DimOf(x, axis), kernel[axis], window.strides[axis],
                                     window.dilations[axis], false);
      x = Reduce(*reducer.reduction, Gather(x, sweep.taps, axis), {axis + 1});
    }
  }
  const Value initial = op.Input(1, 0);
  return {UniformValue(initial) == reducer.identity ? x : Binary(*reducer.pairwise, x, initial)};
}

constexpr Translator kTranslators[] = {
    {.ops = "XlaConv XlaConvV2",
     .translate = XlaConv,
     .limits = "The window must be constant, as XLA needs it. Batch groups and complex numbers are "
               "refused."},
    {.ops = "XlaReduceWindow",
     .translate = XlaReduceWindow,
     .limits = "The window must be constant, and the computation a sum, product, maximum, minimum, "
               "conjunction or disjunction."},
};

}  // namespace

Translators XlaWindowsTranslators() { return kTranslators; }

}  // namespace thaw::tf
