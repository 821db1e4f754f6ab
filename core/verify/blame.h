// Finds the pass that changed a model's answers.
#pragma once

#include <memory>

#include "core/verify/baseline.h"
#include "core/verify/verify.h"

namespace thaw {

// The model after the required passes alone, without which the evaluator cannot run it either.
std::unique_ptr<Module> ReadForEvaluator(const VerifyOptions& options);

// Optimises the model again, running it after each step. The error names the first step after which
// it departs from `baseline`, the first node whose value that step changed, and a pass or rule that
// was seen to cure it when disabled.
Diagnostic Blame(const Baseline& baseline, const VerifyOptions& options);

}  // namespace thaw
