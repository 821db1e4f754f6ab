#include "core/verify/verify.h"

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/verify/baseline.h"
#include "core/verify/blame.h"
#include "core/verify/difference.h"
#include "core/verify/given_data.h"

namespace thaw {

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
  return verification;
}

}  // namespace thaw
