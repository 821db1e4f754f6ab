// One cell at a time leaves the loop, whose body then gathers that cell's outputs as it does its
// inputs. So a stack of cells unwinds from the bottom, until the loop carries nothing.
#include "core/passes/recurrent.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/ir/ops.h"
#include "core/passes/all_trips.h"
#include "core/passes/matching.h"
#include "core/passes/recurrent_cell.h"

namespace thaw {
namespace {

bool HasTripCount(const Loop& loop) {
  return loop.IsCounted() && ConstantInts(loop.max_trips()) != Ints{kNoTripLimit};
}

// The node as a choice under the given mask.
std::optional<RowChoice> ChoiceUnder(const StepMask& mask, const Node& node) {
  const std::optional<RowChoice> choice = AsRowChoice(node);
  if (!choice || choice->mask == mask) return choice;
  return choice->Flipped().mask == mask ? std::optional(choice->Flipped()) : std::nullopt;
}

// Whether each row of the user's results depends on no other row of this operand.
bool KeepsRowsApart(const Use& use) {
  const Node& user = *use.user;
  if (user.output_count() == 0 || !user.output().has_rank() || user.output().rank() != 2) {
    return false;
  }
  if (user.Is(op::kMatMul)) return use.operand == 0 && !user.attrs().Bool("transpose_a");
  if (user.Is(op::kConcat) || user.Is(op::kSplit)) return user.attrs().Int("axis") == 1;
  if (user.Is(op::kSlice)) return user.attrs().IntList("axes") == Ints{1};
  return user.op().axes == AxisUse::kElementwise;
}

// Whether the mask hides all that follows from the rows of `value` that take no step.
bool OnlyLiveRowsMatter(Value value, const StepMask& mask) {
  Values open = {value};
  std::set<uint32_t> seen;
  while (!open.empty()) {
    const Value next = open.back();
    open.pop_back();
    for (const Use& use : next.uses()) {
      const std::optional<RowChoice> choice = ChoiceUnder(mask, *use.user);
      if (use.user->Is(op::kShape) || (choice && choice->live == next && choice->dead != next)) {
        continue;
      }
      if (!KeepsRowsApart(use)) return false;
      if (!seen.insert(use.user->id()).second) continue;
      for (const Value result : use.user->outputs()) open.push_back(result);
    }
  }
  return true;
}

// Whether anything but the cell needs its memory in each step. The op gives only the last.
bool IsMemoryWatched(const Loop& loop, const Cell& cell) {
  Values open = loop.body().results();
  open.erase(open.begin() + cell.memory + 1);
  std::set<uint32_t> seen;
  while (!open.empty()) {
    const Value value = open.back();
    const Node& node = value.node();
    open.pop_back();
    if (value == loop.current(cell.memory)) return true;
    if (value == cell.output || loop.IsOutside(value) || node.Is(op::kShape) ||
        !seen.insert(node.id()).second) {
      continue;
    }
    AppendNeeds(node, open);
  }
  return false;
}

// rows[times[t, b], b] for each t and b.
Value GatherSteps(Value rows, Value times) {
  const Value batch = DimOf(rows, 1);
  if (UniformValue(batch) == 1) return Gather(rows, Squeeze(times, {1}));
  return Gather(Reshape(rows, {-1, DimOf(rows, 2)}), times * batch + Range(0, batch));
}

// The steps that each sequence takes. The op takes only a sequence's first ones, so where they may
// have gaps the live steps are packed to the front, and the results spread out again.
class LiveSteps {
 public:
  static std::optional<LiveSteps> Of(const Loop& loop, const StepMask& mask, AllTrips& trips) {
    Value condition = trips.Of(mask.condition);
    if (!condition) return std::nullopt;
    if (condition.rank() == 3) condition = Squeeze(condition, {2});
    LiveSteps steps;
    steps.live_ = mask.live_when ? condition : Not(condition);
    const Value flags = Cast(steps.live_, DType::kInt64);
    steps.taken_ = CumSum(flags, 0);
    if (const Value ends = EndsOf(loop, mask)) {
      steps.lengths_ = Min(Max(Cast(Flatten(ends), DType::kInt64), 0), trips.count());
    } else {
      steps.lengths_ = ReduceSum(flags, {0});
      steps.order_ = TopK(flags, {trips.count()}, 0)[1];
    }
    return steps;
  }

  Value lengths() const { return Cast(lengths_, DType::kInt32); }
  Value Packed(Value x) const { return order_ ? GatherSteps(x, order_) : x; }

  // Each of these spreads out the op's outputs. A step that is not taken gives anything; zeros; or
  // what the last one that was taken gave, and `first` before that.
  Value Spread(Value y) const { return order_ ? GatherSteps(y, Max(taken_ - 1, 0)) : y; }
  Value SpreadWithZeros(Value y) const {
    return order_ ? Select(Unsqueeze(live_, {2}), Spread(y), 0) : y;
  }
  Value SpreadHolding(Value y, Value first) const {
    return GatherSteps(Concat({Unsqueeze(first, {0}), y}, 0), taken_);
  }

 private:
  // n, if a step is live when its number is less than n.
  static Value EndsOf(const Loop& loop, const StepMask& mask) {
    const Node* test = mask.condition.producer(mask.live_when ? op::kLess : op::kLessEqual);
    if (test == nullptr) return {};
    const Value ends = test->input(mask.live_when ? 1 : 0);
    const std::optional<Loop::Count> step = loop.AsCount(test->input(mask.live_when ? 0 : 1));
    return step && step->constant == 0 && !step->variable && loop.IsOutside(ends) ? ends : Value();
  }

  // [time, batch]: whether a step is taken; how many are, up to and with it; and the live steps'
  // numbers before the others', which is null if there are no gaps.
  Value live_;
  Value taken_;
  Value order_;
  Value lengths_;
};

// Builds a cell's layer beside the loop, and then has the loop use it.
class Extraction {
 public:
  Extraction(const Loop& loop, const Cell& cell) : loop_(loop), cell_(cell), trips_(loop) {}

  bool Build() {
    RecurrentLayer layer = cell_.layer;
    Values parts;
    for (const auto& [value, first, count] : cell_.inputs) {
      const Value all = trips_.Of(value);
      if (!all || IsBroadcast(value)) return false;
      parts.push_back(value.dim(1) == count ? all : SliceAxis(all, 2, first, first + count));
    }
    layer.x = Concat(parts, 2);
    batch_ = DimOf(layer.x, 1);
    if (cell_.mask) {
      steps_ = LiveSteps::Of(loop_, *cell_.mask, trips_);
      if (!steps_ || IsBroadcast(cell_.mask->condition)) return false;
      layer.x = steps_->Packed(layer.x);
      layer.lengths = steps_->lengths();
    }
    layer.initial_state = InitialOperand(cell_.state);
    if (cell_.memory >= 0) layer.initial_cell = InitialOperand(cell_.memory);
    const Values results = Recurrent(*cell_.op, layer);
    NoteReplacements(results);
    return true;
  }

  bool Apply(Rewriter& rewriter) const {
    for (const auto& [value, replacement] : replacements_) {
      if (!value.uses().empty()) rewriter.Replace(value, replacement);
    }
    return true;
  }

 private:
  // Whether one row of the value may serve the whole batch.
  bool IsBroadcast(Value value) const { return value.dim(0) == 1 && cell_.output.dim(0) != 1; }

  Value Initial(int variable) const {
    const Value initial = loop_.initial(variable);
    const Value current = loop_.current(variable);
    const bool fits = initial.has_rank() && Contents(batch_) == Dims{initial.dim(0)};
    return fits ? initial : Expand(initial, {batch_, current.dim(1).size()});
  }

  Value InitialOperand(int variable) const {
    return IsZeros(loop_.initial(variable)) ? Value() : Unsqueeze(Initial(variable), {0});
  }

  Value Projected(Value state) const {
    return cell_.projection ? MatMul(state, cell_.projection) : state;
  }

  // In each trip, the value is that trip's part of `all`.
  void NoteSteps(Value value, Value all) {
    const BuildScope scope(loop_.body());
    replacements_.emplace_back(value, Gather(all, loop_.trip()));
  }

  void NoteReplacements(const Values& results) {
    const Node& node = loop_.node();
    const Value y = Projected(Squeeze(results[0], {1}));
    const Value first = Initial(cell_.state);
    replacements_.emplace_back(node.output(cell_.state), Projected(Squeeze(results[1], {0})));
    if (cell_.memory >= 0) {
      replacements_.emplace_back(node.output(cell_.memory), Squeeze(results[2], {0}));
      // Only its shape is still of use.
      replacements_.emplace_back(loop_.current(cell_.memory), Initial(cell_.memory));
    }
    const Value states = steps_ ? steps_->SpreadHolding(y, first) : y;
    NoteSteps(loop_.current(cell_.state),
              SliceAxis(Concat({Unsqueeze(first, {0}), states}, 0), 0, 0, -1));
    if (steps_ && cell_.mask) NoteChoices(*steps_, *cell_.mask, y);
    NoteSteps(cell_.output, steps_ ? steps_->Spread(y) : y);
  }

  // The masked forms of the output: the state itself, and what the layer gives.
  void NoteChoices(const LiveSteps& steps, const StepMask& mask, Value y) {
    for (const Use& use : std::vector<Use>(cell_.output.uses())) {
      const std::optional<RowChoice> choice = ChoiceUnder(mask, *use.user);
      if (!choice || choice->live != cell_.output) continue;
      const Value chosen = use.user->output();
      if (chosen.dim(1) != cell_.output.dim(1)) continue;
      if (IsZeros(choice->dead)) NoteSteps(chosen, steps.SpreadWithZeros(y));
      for (int variable = 0; variable < loop_.variable_count(); ++variable) {
        if (loop_.current(variable) != choice->dead || loop_.next(variable) != chosen ||
            choice->dead.dim(1) != chosen.dim(1)) {
          continue;
        }
        NoteSteps(chosen, steps.SpreadHolding(y, Initial(variable)));
        if (variable != cell_.state && IsZeros(loop_.initial(variable)) &&
            IsZeros(loop_.initial(cell_.state))) {
          // The first replacement is the last state.
          replacements_.emplace_back(loop_.node().output(variable), replacements_[0].second);
        }
      }
    }
  }

  const Loop& loop_;
  const Cell& cell_;
  AllTrips trips_;
  Value batch_;
  std::optional<LiveSteps> steps_;
  std::vector<std::pair<Value, Value>> replacements_;
};

bool ExtractLayer(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  if (!HasTripCount(loop)) return rewriter.Decline("the trips are not counted");
  for (int variable = 0; variable < loop.variable_count(); ++variable) {
    if (loop.current(variable).dtype() != DType::kFloat32) continue;
    const std::optional<Cell> cell = ReadCell(loop, variable);
    if (!cell || (cell->memory >= 0 && IsMemoryWatched(loop, *cell)) ||
        (cell->mask && !OnlyLiveRowsMatter(cell->output, *cell->mask))) {
      continue;
    }
    Extraction extraction(loop, *cell);
    if (extraction.Build()) return extraction.Apply(rewriter);
  }
  return rewriter.Decline("no variable is the state of a cell that an op has");
}

bool RunTripsAtOnce(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  if (!HasTripCount(loop)) return rewriter.Decline("the trips are not counted");
  for (int i = 0; i < loop.variable_count(); ++i) {
    if (!loop.current(i).uses().empty()) return rewriter.Decline("a trip needs the one before");
  }
  AllTrips trips(loop);
  Values results;
  for (int i = 0; i < node.output_count(); ++i) {
    Value all = trips.Of(loop.next(i));
    if (!all) return rewriter.Decline("an op cannot take all trips at once");
    if (i >= loop.variable_count()) {
      results.push_back(all);
    } else if (loop.MakesATrip()) {
      results.push_back(At(all, -1));
    } else {
      results.push_back(If(
          Greater(trips.count(), 0), [&] { return Values{At(all, -1)}; },
          [&] { return Values{loop.initial(i)}; })[0]);
    }
  }
  return rewriter.Replace(node, results);
}

}  // namespace

Rules RecurrentRules() {
  Rules rules = {
      {"extract-recurrent-layer", {&op::kWhile}, ExtractLayer},
      {"split-joined-state", {&op::kWhile}, SplitJoinedState},
      {"run-trips-at-once", {&op::kWhile}, RunTripsAtOnce},
  };
  for (Rule& rule : RecurrentDirectionRules()) rules.push_back(std::move(rule));
  return rules;
}

}  // namespace thaw
