#include "core/verify/baseline.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/verify/seeded_inputs.h"

namespace thaw {
namespace {

// By node id: whether a node of the main graph is one of `drawn`, or depends on one.
std::vector<bool> Dependents(const Module& module, std::vector<bool> drawn) {
  for (const Node* node : module.main().Ordered()) {
    for (const Values& operands : {node->inputs(), node->Captures()}) {
      for (const Value operand : operands) {
        if (drawn[operand.node().id()]) drawn[node->id()] = true;
      }
    }
  }
  return drawn;
}

Baseline Run(const Module& module, const Tensors& inputs) {
  // Only what really ran counts, so that dropout in a branch for training spoils nothing.
  std::vector<bool> drawn(module.node_count());
  const Tensors results = Evaluate(module, inputs, [&](Value value, const Tensor& /*tensor*/) {
    if (!value.node().op().has_effects) return;
    const Node* outermost = &value.node();
    while (outermost->graph().owner() != nullptr) outermost = outermost->graph().owner();
    drawn[outermost->id()] = true;
  });
  const std::vector<bool> is_random = Dependents(module, std::move(drawn));
  Baseline baseline = {.inputs = inputs};
  for (size_t i = 0; i < results.size(); ++i) {
    baseline.outputs.emplace_back();
    if (!is_random[module.main().results()[i].node().id()]) baseline.outputs.back() = results[i];
  }
  return baseline;
}

// A NaN hides whatever else went into a value.
bool HasNan(const Baseline& baseline) {
  return std::any_of(baseline.outputs.begin(), baseline.outputs.end(), [](const auto& output) {
    if (!output || !IsFloat(output->dtype())) return false;
    const std::vector<double> values = output->Doubles();
    return std::any_of(values.begin(), values.end(), [](double x) { return std::isnan(x); });
  });
}

[[noreturn]] void RefuseToRun(Diagnostic cause, std::string_view what, std::string_view remedy) {
  cause.message = Cat(what, ": ", cause.message);
  cause.remedy = remedy;
  throw Refusal(std::move(cause));
}

}  // namespace

Baseline RunBaseline(const Module& module, const std::vector<std::optional<Tensor>>& given) {
  const bool is_given =
      std::any_of(given.begin(), given.end(), [](const auto& input) { return input.has_value(); });
  std::vector<Tensors> tried;
  std::optional<Baseline> with_nan;
  std::optional<Diagnostic> first_failure;
  int past_a_limit = 0;
  for (const Guess& guess : GuessesFor(module)) {
    try {
      Tensors inputs;
      for (int i = 0; i < std::ssize(given); ++i) {
        inputs.push_back(given[i] ? *given[i] : SeededInput(module, i, guess));
      }
      if (std::find(tried.begin(), tried.end(), inputs) == tried.end()) {
        Baseline baseline = Run(module, tried.emplace_back(std::move(inputs)));
        if (is_given || !HasNan(baseline)) return baseline;
        if (!with_nan) with_nan = std::move(baseline);
      }
    } catch (const Refusal& refusal) {
      const Diagnostic& failure = refusal.diagnostic();
      if (failure.code == Code::kUnsupportedOp) {
        RefuseToRun(failure, "--verify cannot run the model",
                    "verify the parts around that node, with --inputs and --outputs");
      }
      if (!first_failure) first_failure = failure;
      past_a_limit += failure.code == Code::kLimitExceeded;
    }
    if (with_nan && guess.is_tame) return *std::move(with_nan);
    // It takes long to reach a limit, as an endless loop does.
    if ((is_given || past_a_limit > 1) && guess.is_tame) break;
  }
  if (is_given) {
    RefuseToRun(*first_failure, "the model fails on the inputs of --verify-data",
                "check the arrays' shapes and values against 'thaw inspect'");
  }
  RefuseToRun(*first_failure, "the model fails on all the inputs that --verify made up",
              "give the inputs' shapes with --inputs, or their values with --verify-data");
}

}  // namespace thaw
