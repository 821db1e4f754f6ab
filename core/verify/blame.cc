#include "core/verify/blame.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/verify/difference.h"

namespace thaw {
namespace {

// One run of the module as it stands between two steps.
struct Snapshot {
  struct Operand {
    const Node* producer;
    Tensor value;
  };

  // By the user's id and the operand's position. A rewrite makes new nodes, but must leave the
  // same operands to the nodes that it keeps; so these compare across a step.
  using Place = std::pair<uint32_t, int>;
  std::map<Place, Operand> operands;
  // In the order of the run.
  std::vector<Place> places;
  std::optional<Diagnostic> failure;
  bool agrees = false;
};

// The rule, after the name of its pass.
std::optional<std::pair<std::string_view, Rule>> FindRule(std::string_view name) {
  for (const Pass& pass : AllPasses()) {
    for (const Rule& rule : pass.rules == nullptr ? Rules() : pass.rules()) {
      if (rule.name == name) return std::pair(pass.name, rule);
    }
  }
  return std::nullopt;
}

Diagnostic Mismatch(Diagnostic change, std::string_view culprit, std::string_view cure) {
  change.code = Code::kInternal;
  change.message += Cat(" after ", culprit);
  change.remedy =
      Cat(cure, " keeps the answers; if this is more than rounding, report it as a fault in thaw");
  return change;
}

class Search {
 public:
  Search(const Baseline& baseline, const VerifyOptions& options)
      : baseline_(baseline), options_(options) {}

  Diagnostic Run() {
    const std::unique_ptr<Module> module = ReadForEvaluator(options_);
    Snapshot before = Take(*module);
    RuleCounts counts;
    RuleCounts counts_before;
    std::optional<Diagnostic> found;
    PipelineOptions pipeline = options_.pipeline;
    pipeline.after_step = [&](std::string_view step) {
      if (found) return;
      Snapshot after = Take(*module);
      if (after.agrees) {
        before = std::move(after);
        counts_before = counts;
        return;
      }
      std::vector<std::string> fired;
      for (const auto& [rule, count] : counts) {
        if (count > counts_before[rule]) fired.push_back(rule);
      }
      found = Explain(step, fired, FirstChange(*module, before, after));
    };
    Optimize(*module, pipeline, counts);
    return found.value_or(
        Mismatch({.message = "the answers change"}, "the passes", "--optimize none"));
  }

 private:
  Snapshot Take(const Module& module) const {
    Snapshot snapshot;
    // In a loop, the first trip's values are kept.
    const auto record = [&](Value value, const Tensor& tensor) {
      for (const Use& use : value.uses()) {
        const Snapshot::Place place = {use.user->id(), use.operand};
        if (snapshot.operands.try_emplace(place, Snapshot::Operand{&value.node(), tensor}).second) {
          snapshot.places.push_back(place);
        }
      }
    };
    try {
      const Tensors results = Evaluate(module, baseline_.inputs, record);
      snapshot.agrees =
          std::equal(results.begin(), results.end(), baseline_.outputs.begin(),
                     [&](const Tensor& got, const std::optional<Tensor>& want) {
                       return !want || Compare(got, *want, options_.tolerance).how.empty();
                     });
    } catch (const Refusal& refusal) {
      snapshot.failure = refusal.diagnostic();
    }
    return snapshot;
  }

  Diagnostic FirstChange(const Module& module, const Snapshot& before,
                         const Snapshot& after) const {
    for (const Snapshot::Place& place : after.places) {
      const auto old = before.operands.find(place);
      if (old == before.operands.end()) continue;
      const Tensor& value = after.operands.at(place).value;
      // A Reshape or the like may be given another operand of the same elements.
      if (value.dims() != old->second.value.dims()) continue;
      const std::string how = Compare(value, old->second.value, options_.tolerance).how;
      if (how.empty()) continue;
      return module.About(*old->second.producer,
                          {.message = Cat("it is the first to differ, ", how, ",")});
    }
    if (!after.failure) return {.message = "the answers change"};
    Diagnostic failure = *after.failure;
    failure.message = Cat("it fails (", failure.message, ")");
    return failure;
  }

  // Looks among the rules and passes that `fired` for one without which the answers stay.
  Diagnostic Explain(std::string_view step, const std::vector<std::string>& fired,
                     Diagnostic change) const {
    for (const std::string& name : fired) {
      const std::unique_ptr<Module> module = options_.read();
      PipelineOptions pipeline = options_.pipeline;
      pipeline.disabled.push_back(name);
      RuleCounts counts;
      Optimize(*module, pipeline, counts);
      const Snapshot without = Take(*module);
      if (!without.agrees) continue;

      std::string culprit = Cat("the pass '", name, "'");
      if (const auto found = FindRule(name)) {
        culprit = Cat("the rule '", name, "' of the pass '", found->first, "'");
        // Alone, the rule keeps more nodes than its whole step does, and so points closer.
        Rewriter::Run(*module, {&found->second, 1}, counts);
        const Snapshot with = Take(*module);
        if (!with.agrees) change = FirstChange(*module, without, with);
      }
      return Mismatch(std::move(change), culprit, Cat("--disable-pass ", name));
    }
    return Mismatch(std::move(change), Cat("the step '", step, "' (", Join(fired), ")"),
                    "--optimize none");
  }

  const Baseline& baseline_;
  const VerifyOptions& options_;
};

}  // namespace

std::unique_ptr<Module> ReadForEvaluator(const VerifyOptions& options) {
  std::unique_ptr<Module> module = options.read();
  RuleCounts counts;
  Optimize(*module, {.only_required = true}, counts);
  return module;
}

Diagnostic Blame(const Baseline& baseline, const VerifyOptions& options) {
  return Search(baseline, options).Run();
}

}  // namespace thaw
