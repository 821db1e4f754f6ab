// Rules that take out of branches and loops what need not be in them.
#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "core/ir/ops.h"
#include "core/ir/ops/lists.h"
#include "core/passes/loop_parts.h"
#include "core/passes/matching.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

Value Truth(Module& module) { return Scalar(module, DType::kBool, 1); }

// Takes out the results for which `keep` is false, counting from `first`, and erases what only they
// needed.
void DropResults(Graph& body, int first, const std::vector<bool>& keep, Rewriter& rewriter) {
  const Value nothing = Truth(body.module());
  Values kept(body.results().begin(), body.results().begin() + first);
  for (int i = 0; i < std::ssize(keep); ++i) {
    if (keep[i]) {
      kept.push_back(body.results()[first + i]);
    } else {
      rewriter.SetInput(body.return_node(), first + i, nothing);
    }
  }
  body.SetResults(kept);
}

// Replaces `node` by one with the same bodies, which now give only the results in `keep`.
bool ReplaceWithFewerResults(Node& node, const Values& inputs, const std::vector<bool>& keep,
                             Rewriter& rewriter) {
  Types types;
  for (int i = 0; i < node.output_count(); ++i) {
    if (keep[i]) types.push_back(node.output(i).type());
  }
  const Node& smaller = node.module().NewNode(node.op(), inputs, {}, node.bodies(), types);
  Values replacements(keep.size());
  for (int i = 0, next = 0; i < node.output_count(); ++i) {
    if (keep[i]) replacements[i] = smaller.output(next++);
  }
  return rewriter.Replace(node, replacements);
}

bool TakeConstantBranch(Node& node, Rewriter& rewriter) {
  const std::optional<double> condition = UniformValue(node.input(0));
  if (!condition) return rewriter.Decline("the condition is not constant");
  Graph& taken = *node.bodies()[*condition != 0 ? 0 : 1];
  const Values results = taken.results();
  node.module().Inline(taken);
  return rewriter.Replace(node, results);
}

bool ForwardCommonResults(Node& node, Rewriter& rewriter) {
  Values replacements(node.output_count());
  bool found = false;
  for (int i = 0; i < node.output_count(); ++i) {
    const Value result = node.bodies()[0]->results()[i];
    if (node.output(i).uses().empty() || &result.node().graph() == node.bodies()[0] ||
        !SameValue(result, node.bodies()[1]->results()[i])) {
      continue;
    }
    replacements[i] = result;
    found = true;
  }
  return found && rewriter.Replace(node, replacements);
}

std::vector<bool> UsedResults(const Node& node) {
  std::vector<bool> used(node.output_count());
  for (int i = 0; i < node.output_count(); ++i) used[i] = !node.output(i).uses().empty();
  return used;
}

bool All(const std::vector<bool>& flags) {
  return std::find(flags.begin(), flags.end(), false) == flags.end();
}

bool DropUnusedBranchResults(Node& node, Rewriter& rewriter) {
  const std::vector<bool> keep = UsedResults(node);
  if (All(keep)) return rewriter.Decline("every result is used");
  for (Graph* branch : node.bodies()) DropResults(*branch, 0, keep, rewriter);
  return ReplaceWithFewerResults(node, node.inputs(), keep, rewriter);
}

bool SkipLoopWithoutTrips(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  if (UniformValue(loop.start()) != 0 && UniformValue(loop.max_trips()).value_or(1) > 0) {
    return rewriter.Decline("it may make a trip");
  }
  Values replacements(node.inputs().begin() + 2, node.inputs().end());
  for (int i = loop.variable_count(); i < node.output_count(); ++i) {
    const Value scanned = loop.next(i);
    if (!scanned.shape().is_static()) return rewriter.Decline("a scanned value's shape is open");
    Ints dims = scanned.shape().sizes();
    dims.insert(dims.begin(), 0);
    replacements.push_back(Constant(node.module(), Tensor::Zeros(scanned.dtype(), dims)));
  }
  return rewriter.Replace(node, replacements);
}

// The results that are used, and the variables on which they or the condition depend.
std::vector<bool> NeededResults(const Loop& loop) {
  std::vector<bool> needed = UsedResults(loop.node());
  if (All(needed)) return needed;
  Values pending = {loop.go_on()};
  for (int i = 0; i < std::ssize(needed); ++i) {
    if (needed[i]) pending.push_back(loop.next(i));
  }
  absl::flat_hash_set<uint32_t> seen;
  const Values& parameters = loop.body().parameters();
  while (!pending.empty()) {
    const Value value = pending.back();
    const Node& node = value.node();
    pending.pop_back();
    if (loop.IsOutside(value) || value == loop.trip() || !seen.insert(node.id()).second) continue;
    if (node.Is(op::kParameter)) {
      const auto variable = static_cast<int>(
          std::find(parameters.begin(), parameters.end(), value) - parameters.begin() - 1);
      needed[variable] = true;
      pending.push_back(loop.next(variable));
    }
    AppendNeeds(node, pending);
  }
  return needed;
}

bool DropUnusedVariables(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  const std::vector<bool> keep = NeededResults(loop);
  if (All(keep)) return rewriter.Decline("every variable is needed");
  DropResults(loop.body(), 1, keep, rewriter);
  loop.body().Sweep();
  Values inputs = node.inputs();
  for (int i = loop.variable_count() - 1; i >= 0; --i) {
    if (keep[i]) continue;
    loop.body().RemoveParameter(i + 1);
    inputs.erase(inputs.begin() + i + 2);
  }
  return ReplaceWithFewerResults(node, inputs, keep, rewriter);
}

bool ForwardInvariantVariables(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  Values replacements(node.output_count());
  bool found = false;
  for (int i = 0; i < loop.variable_count(); ++i) {
    const Value next = loop.next(i);
    const bool is_invariant =
        next == loop.current(i) || (loop.IsOutside(next) && SameValue(next, loop.initial(i)));
    if (!is_invariant || (loop.current(i).uses().empty() && node.output(i).uses().empty()))
      continue;
    // The body may rest on a rank that only the variable has.
    if (loop.current(i).has_rank() && !loop.initial(i).has_rank()) continue;
    rewriter.Replace(loop.current(i), loop.initial(i));
    replacements[i] = loop.initial(i);
    found = true;
  }
  return found && rewriter.Replace(node, replacements);
}

// What each trip adds to an integer scalar, if that is always the same; else null.
Value StepOf(const Loop& loop, int variable) {
  const Value current = loop.current(variable);
  const Node* sum = loop.next(variable).producer(op::kAdd);
  const bool is_index = current.dtype() == DType::kInt32 || current.dtype() == DType::kInt64;
  if (sum == nullptr || !is_index || (sum->input(0) != current && sum->input(1) != current)) {
    return {};
  }
  const Value step = sum->input(sum->input(0) == current ? 1 : 0);
  const bool are_scalars =
      step.shape() == Shape::Scalar() && loop.initial(variable).shape() == Shape::Scalar();
  return are_scalars && loop.IsOutside(step) ? step : Value();
}

bool ReplaceCounters(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  const BuildScope scope(loop.body());
  bool found = false;
  for (int i = 0; i < loop.variable_count(); ++i) {
    const Value step = StepOf(loop, i);
    if (!step) continue;
    Value counter = Cast(loop.trip(), step.dtype());
    if (UniformValue(step) != 1) counter = counter * step;
    if (UniformValue(loop.initial(i)) != 0) counter = counter + loop.initial(i);
    found = rewriter.Replace(loop.current(i), counter);
  }
  return found;
}

bool IndexByTrip(Node& node, Rewriter& rewriter) {
  const Node* cast = node.input(1).producer(op::kCast);
  Node* owner = cast != nullptr ? cast->input(0).node().graph().owner() : nullptr;
  if (owner == nullptr || !owner->Is(op::kWhile) || cast->input(0) != Loop(*owner).trip()) {
    return rewriter.Decline("the index is not a trip's number");
  }
  return rewriter.SetInput(node, 1, cast->input(0));
}

// Whether the node gives a result for any values of its operands. No other may leave a loop, which
// might not have run it.
bool NeverFails(const Node& node) {
  static constexpr std::array kTotalOps = {
      &op::kShape,     &op::kTranspose,  &op::kSqueeze,   &op::kUnsqueeze,  &op::kSlice,
      &op::kConcat,    &op::kMatMul,     &op::kReduceSum, &op::kReduceProd, &op::kReduceMax,
      &op::kReduceMin, &op::kReduceMean, &op::kListLength};
  if (node.op().has_effects) return false;
  if (node.op().axes == AxisUse::kElementwise) {
    const bool divides = node.Is(op::kDiv) || node.Is(op::kMod) || node.Is(op::kPow);
    return !divides || !IsInteger(node.input(0).dtype()) || UniformValue(node.input(1)) > 0;
  }
  if (node.Is(op::kGather)) {
    const std::optional<double> index = UniformValue(node.input(1));
    const Value x = node.input(0);
    const Dim size = x.has_rank() ? x.dim(node.attrs().Int("axis")) : Dim();
    return index && size.is_static() && std::abs(*index + 0.5) < static_cast<double>(size.size());
  }
  if (node.Is(op::kSplit) || node.Is(op::kReshape) || node.Is(op::kExpand)) {
    return node.input(0).shape().is_static() && node.input(1).constant() != nullptr;
  }
  return std::find(kTotalOps.begin(), kTotalOps.end(), &node.op()) != kTotalOps.end();
}

bool HoistInvariant(Node& node, Rewriter& rewriter) {
  Node* owner = node.graph().owner();
  if (owner == nullptr || !owner->Is(op::kWhile)) return rewriter.Decline("it is in no loop");
  const Loop loop(*owner);
  const auto is_outside = [&](Value input) { return loop.IsOutside(input); };
  if (node.inputs().empty() ||
      !std::all_of(node.inputs().begin(), node.inputs().end(), is_outside)) {
    return rewriter.Decline("it may differ from trip to trip");
  }
  if (!IsFormula(node) || !(loop.MakesATrip() || NeverFails(node))) {
    return rewriter.Decline("it must run only if the loop does");
  }
  const BuildScope scope(owner->graph());
  return rewriter.Replace(node, Rebuild(node, node.inputs()));
}

// The conditions that must all hold for `condition` to.
Values Conjuncts(Value condition) {
  constexpr size_t kMost = 16;
  Values terms = {condition};
  for (size_t i = 0; i < terms.size() && terms.size() < kMost;) {
    const Node* both = terms[i].producer(op::kAnd);
    if (both == nullptr) {
      ++i;
      continue;
    }
    terms[i] = both->input(0);
    terms.push_back(both->input(1));
  }
  return terms;
}

Value AllOf(Module& module, const Values& conditions) {
  Value all;
  for (Value condition : conditions) {
    if (UniformValue(condition) != 1) all = all ? And(all, condition) : condition;
  }
  return all ? all : Truth(module);
}

// A condition under which trip t runs only if first + t < end.
struct Bound {
  Loop::Count first;
  Value end;
};

std::optional<Bound> AsBound(const Loop& loop, Value go_on) {
  const Node* less = go_on.producer(op::kLess);
  if (less == nullptr || !loop.IsOutside(less->input(1)) || go_on.shape() != Shape::Scalar()) {
    return std::nullopt;
  }
  std::optional<Loop::Count> count = loop.AsCount(less->input(0));
  if (!count) return std::nullopt;
  // The condition of one trip decides on the next.
  --count->constant;
  const bool may_overflow =
      less->input(1).dtype() == DType::kInt64 && (count->variable || count->constant < 0);
  return may_overflow ? std::nullopt : std::optional(Bound{*count, less->input(1)});
}

// Whether `start` is the bound's condition for trip 0.
bool StartsBound(Value start, const Bound& bound) {
  const Node* less = start.producer(op::kLess);
  if (less == nullptr || !SameValue(less->input(1), bound.end)) return false;
  if (!bound.first.variable) return ConstantInts(less->input(0)) == Ints{bound.first.constant};
  return bound.first.constant == 0 && SameValue(less->input(0), bound.first.variable);
}

bool CountTrips(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  Module& module = node.module();
  Values starts = Conjuncts(loop.start());
  Values other_terms;
  Value max_trips = loop.max_trips();
  bool found = false;
  for (Value term : Conjuncts(loop.go_on())) {
    if (UniformValue(term) == 1) continue;
    const auto is_term = [&](Value start) { return SameValue(start, term); };
    // What held at the start, and cannot change, holds after each trip.
    if (loop.IsOutside(term) && std::any_of(starts.begin(), starts.end(), is_term)) {
      found = true;
      continue;
    }
    const std::optional<Bound> bound = AsBound(loop, term);
    if (!bound) {
      other_terms.push_back(term);
      continue;
    }
    const Value first = bound->first.First(module);
    Value trips = Cast(bound->end, DType::kInt64);
    if (UniformValue(first) != 0) trips = Max(trips, first) - first;
    const auto start = std::find_if(starts.begin(), starts.end(),
                                    [&](Value value) { return StartsBound(value, *bound); });
    if (start != starts.end()) {
      starts.erase(start);
    } else if (!SameValue(trips, max_trips)) {
      trips = Max(trips, 1);
    }
    if (!SameValue(trips, max_trips)) {
      max_trips = ConstantInts(max_trips) == Ints{kNoTripLimit} ? trips : Min(max_trips, trips);
    }
    found = true;
  }
  if (!found) return rewriter.Decline("the condition bounds no counter");

  const Value start = AllOf(module, starts);
  const BuildScope scope(loop.body());
  const Value go_on = AllOf(module, other_terms);
  rewriter.SetInput(node, 0, max_trips);
  rewriter.SetInput(node, 1, start);
  return rewriter.SetInput(loop.body().return_node(), 0, go_on);
}

}  // namespace

Rules LoopRules() {
  return {
      {"take-constant-branch", {&op::kIf}, TakeConstantBranch},
      {"forward-branch-results", {&op::kIf}, ForwardCommonResults},
      {"drop-unused-branch-results", {&op::kIf}, DropUnusedBranchResults},
      {"skip-loop-without-trips", {&op::kWhile}, SkipLoopWithoutTrips},
      {"forward-invariant-variables", {&op::kWhile}, ForwardInvariantVariables},
      {"drop-unused-variables", {&op::kWhile}, DropUnusedVariables},
      {"replace-counters", {&op::kWhile}, ReplaceCounters},
      {"count-trips", {&op::kWhile}, CountTrips},
      {"index-by-trip", {&op::kGather}, IndexByTrip},
      {"hoist-loop-invariant", {}, HoistInvariant},
  };
}

}  // namespace thaw
