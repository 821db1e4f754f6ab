// Ops that rank elements, search among them, or find the equal ones.
#include "core/ir/ops/unique.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// An argument that the first version of an op has as an attribute, and the second as an input.
Value CountK(OpContext& op, int input) {
  return op.op().ends_with("V2") ? Int64Scalar(op.Input(input)) : At(op.Vector({op.Int("k")}), 0);
}

Values TopKOp(OpContext& op) {
  const Values top = TopK(op.Input(0), {CountK(op, 1)}, -1);
  return {top[0], Cast(top[1], op.ElementType("index_type", DType::kInt32))};
}

Values NthElement(OpContext& op) {
  const Value count = Int64Scalar(op.Input(1)) + 1;
  return {At(TopK(op.Input(0), {count}, -1, op.Bool("reverse", false))[0], -1, -1)};
}

// False for a row with a score that is not finite, or whose target is no class.
Values InTopK(OpContext& op) {
  const Value scores = op.Input(0, 2);
  const Value targets = Int64(op.Input(1, 1));
  const auto count = [](Value mask) { return ReduceSum(Int64(mask), {1}); };
  const Value is_target = Equal(Unsqueeze(targets, {1}), Positions(scores, 1));
  const Value score = ReduceSum(Select(is_target, scores, 0), {1}, true);
  const Value can_tell =
      And(Equal(count(is_target), 1), Equal(count(Or(IsNan(scores), IsInf(scores))), 0));
  return {And(can_tell, Less(count(Greater(scores, score)), CountK(op, 2)))};
}

// A binary search in step for all values: each answer lies within `span` after its `low`.
Values SearchSorted(OpContext& op) {
  const Value sorted = op.Input(0, 2);
  const Value values = op.Input(1, 2);
  const auto halve = [&](const Values& state) -> Values {
    const Value low = state[0];
    const Value span = state[1];
    const Value half = (span + 1) / 2;
    const Value probe = GatherElements(sorted, low + (half - 1), 1);
    const Value beyond = op.op() == "LowerBound" ? Less(probe, values) : Not(Less(values, probe));
    return {low + Int64(beyond) * half, span - half};
  };
  Values state = {Expand(op.Scalar(DType::kInt64, 0), ShapeOf(values)), DimOf(sorted, 1)};
  if (sorted.dim(1).is_static()) {
    for (int64_t span = sorted.dim(1).size(); span > 0; span /= 2) state = halve(state);
  } else {
    state = While(Value(), Greater(state[1], 0), state, [&](Value, const Values& carried) {
      const Values next = halve(carried);
      return Trip{.go_on = Greater(next[1], 0), .carried = next};
    });
  }
  return {Cast(state[0], op.ElementType("out_type", DType::kInt32))};
}

// A vector that Unique takes, whose elements are equal where those of x are. NaN equals nothing.
Value Keys(Value x) {
  if (x.dtype() == DType::kString) return x;
  if (IsComplex(x.dtype())) Refuse(Code::kUnsupportedForm, "compares complex numbers");
  if (!IsFloat(x.dtype())) return Int64(x);
  const Value nan = IsNan(x);
  return Select(nan, -1 - Positions(x), Unique(Cast(Select(nan, 0, x), DType::kFloat64)).of_items);
}

Values UniqueAlong(OpContext& op, Value x, int axis) {
  Value keys = Keys(Flatten(MoveAxis(x, axis, 0)));
  if (x.rank() > 1) {
    if (keys.dtype() == DType::kString) keys = Unique(keys).of_items;
    keys = Reshape(
        keys, {DimOf(x, axis), Volume(op.Vector({ShapeOf(x, 0, axis), ShapeOf(x, axis + 1)}))});
  }
  const Groups groups = Unique(keys);
  const DType index_type = op.ElementType("out_idx", DType::kInt32);
  Values results = {Gather(x, groups.firsts, axis), Cast(groups.of_items, index_type)};
  if (op.op().starts_with("UniqueWithCounts")) results.push_back(Cast(groups.sizes, index_type));
  return results;
}

Values UniqueOp(OpContext& op) {
  if (!op.op().ends_with("V2") || op.Input(1, 1).dim(0) == 0) {
    return UniqueAlong(op, op.Input(0, 1), 0);
  }
  const Value x = op.Input(0);
  if (x.rank() == 1) return UniqueAlong(op, x, 0);
  return OnAxisOf(x, op.Input(1), [&](int axis) { return UniqueAlong(op, x, axis); });
}

Values ListDiff(OpContext& op) {
  const Value x = op.Input(0, 1);
  const Value banned = op.Input(1, 1);
  const Groups groups = Unique(Keys(Concat({banned, x}, 0)));
  const Value start = DimOf(banned, 0);
  const Value first_seen = Gather(groups.firsts, SliceAxis(groups.of_items, 0, start, kToEnd));
  const Value kept = TruePositions(GreaterEqual(first_seen, start));
  return {Gather(x, kept), Cast(kept, op.ElementType("out_idx", DType::kInt32))};
}

Value IsInResult(OpContext& op, Value in_a, Value in_b) {
  const std::string_view operation = op.String("set_operation");
  if (operation == "a-b") return Not(in_b);
  if (operation == "b-a") return Not(in_a);
  if (operation == "intersection") return And(in_a, in_b);
  op.Require(operation == "union", "has an unknown set operation");
  return Or(in_a, in_b);
}

// The last axis holds the sets. The result is sparse, with each set in rising order.
Values DenseSetOperation(OpContext& op) {
  const Value a = op.Input(0);
  const Value outer = ShapeOf(a, 0, -1);
  const Value both = Concat({a, op.Input(1)}, -1);
  const Value elements = Flatten(both);
  const Value width = Max(DimOf(both, -1), 1);
  const Value set_of_element = Positions(elements) / width;
  const Value ranks = Unique(Keys(elements), true).of_items;
  const Groups members = Unique(set_of_element * DimOf(elements, 0) + ranks, true);

  const Value from_b = GreaterEqual(Mod(Positions(elements), width), DimOf(a, -1));
  const Value times_in_b =
      Occurrences(Gather(members.of_items, TruePositions(from_b)), DimOf(members.firsts, 0));
  const Value wanted = IsInResult(op, Less(times_in_b, members.sizes), Greater(times_in_b, 0));
  const Value kept = Gather(members.firsts, TruePositions(wanted));

  const Value sets = Gather(set_of_element, kept);
  const Value sizes = Occurrences(sets, Volume(outer));
  const Value places = Positions(kept) - Gather(RowSplits(sizes), sets);
  return {Concat({Unravel(sets, outer), Unsqueeze(places, {1})}, 1), Gather(elements, kept),
          op.Vector({outer, Largest(sizes)})};
}

constexpr std::string_view kAxisNeedsRank = "along an axis, needs a known rank";

constexpr Translator kTable[] = {
    {.ops = "TopK TopKV2",
     .translate = TopKOp,
     .outputs = "values indices",
     .limits = "always sorts; as in TensorFlow, NaN has no defined place"},
    {.ops = "NthElement", .translate = NthElement},
    {.ops = "InTopK InTopKV2", .translate = InTopK},
    {.ops = "LowerBound UpperBound", .translate = SearchSorted},
    {.ops = "Unique UniqueV2", .translate = UniqueOp, .outputs = "y idx", .limits = kAxisNeedsRank},
    {.ops = "UniqueWithCounts UniqueWithCountsV2",
     .translate = UniqueOp,
     .outputs = "y idx count",
     .limits = kAxisNeedsRank},
    {.ops = "ListDiff", .translate = ListDiff, .outputs = "out idx"},
    {.ops = "DenseToDenseSetOperation",
     .translate = DenseSetOperation,
     .outputs = "result_indices result_values result_shape"},
};

}  // namespace

Translators OrderingTranslators() { return kTable; }

}  // namespace thaw::tf
