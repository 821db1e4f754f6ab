#include "core/verify/verify.h"

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/verify/baseline.h"
#include "core/verify/blame.h"
#include "core/verify/difference.h"
#include "core/verify/given_data.h"

namespace thaw {
namespace {

// Adds to each output that was compared how far `shrink` moves it from `results`.
void AddCost(const ShrinkOptions& shrink, const VerifyOptions& options, const Tensors& results,
             Verification& verification) {
  const std::unique_ptr<Module> module = options.read();
  RuleCounts counts;
  Optimize(*module, options.pipeline, counts);
  Shrink(*module, shrink);
  const auto is_error = [](const Diagnostic& found) { return found.severity == Severity::kError; };
  if (std::ranges::any_of(module->diagnostics, is_error)) return;

  std::optional<Tensors> moved;
  try {
    moved = Evaluate(*module, verification.inputs);
  } catch (const Refusal&) {
    // Rounding led to a failure, such as an index out of range. No number can say that cost.
    moved = std::nullopt;
  }
  const char* step = !shrink.int8 ? "fp16" : shrink.float16 ? "fp16+int8" : "int8";
  for (size_t i = 0; i < results.size(); ++i) {
    Verification::Output& output = verification.outputs[i];
    if (!output.error) continue;
    output.costs.push_back({step, moved ? Compare((*moved)[i], results[i], 0).largest : HUGE_VAL});
  }
}

void AddCosts(const VerifyOptions& options, const Tensors& results, Verification& verification) {
  for (const auto& [float16, int8] : {std::pair(true, false), {false, true}, {true, true}}) {
    if ((float16 && !options.shrink.float16) || (int8 && !options.shrink.int8)) continue;
    ShrinkOptions step = options.shrink;
    step.float16 = float16;
    step.int8 = int8;
    AddCost(step, options, results, verification);
  }
}

}  // namespace

Verification VerifyAnswers(const Module& optimized, const VerifyOptions& options) {
  GivenData given;
  given.inputs.resize(optimized.input_names.size());
  given.outputs.resize(optimized.output_names.size());
  if (options.arrays) given = MatchArrays(*options.arrays, optimized);
  const Baseline baseline = RunBaseline(*ReadForEvaluator(options), given.inputs);

  Verification verification = {.inputs = baseline.inputs};
  Tensors results;
  try {
    results = Evaluate(optimized, baseline.inputs);
  } catch (const Refusal&) {
    verification.diagnostics = {Blame(baseline, options)};
    return verification;
  }

  std::optional<Diagnostic> blame;
  for (size_t i = 0; i < results.size(); ++i) {
    Verification::Output& output = verification.outputs.emplace_back();
    const std::string subject = Cat("the output '", optimized.output_names[i], "'");
    if (!baseline.outputs[i]) {
      verification.diagnostics.push_back(
          {.severity = Severity::kWarning,
           .code = Code::kInvalidOption,
           .message = Cat(subject, " depends on random numbers, and is not verified"),
           .remedy = "if the model is in training mode, turn that off with --set-input"});
      continue;
    }
    const Difference change = Compare(results[i], *baseline.outputs[i], options.tolerance);
    output.error = change.largest;
    output.magnitude = Magnitude(results[i]);
    if (!change.how.empty()) {
      if (!blame) verification.diagnostics.push_back(blame.emplace(Blame(baseline, options)));
      verification.diagnostics.push_back(
          {.code = Code::kInternal,
           .message = Cat(subject, " differs after optimising, ", change.how),
           .remedy = blame->remedy});
    } else if (given.outputs[i]) {
      const Difference miss = Compare(results[i], *given.outputs[i], options.tolerance);
      output.error_from_expected = miss.largest;
      if (miss.how.empty()) continue;
      verification.diagnostics.push_back(
          {.code = Code::kInvalidOption,
           .message =
               Cat(subject, " differs from the expected one ", miss.how, "; no pass changed it"),
           .remedy = "check that the data is this model's; --verify-tolerance accepts more "
                     "rounding, and earlier tensors in --outputs find the node"});
    }
  }
  if (!blame) AddCosts(options, results, verification);
  return verification;
}

}  // namespace thaw
