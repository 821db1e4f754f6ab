// The MindSpore Lite target.
#pragma once

#include <string>

#include "core/ir/rewriter.h"
#include "core/targets/plan.h"

namespace thaw::mslite {

struct TargetOptions {
  // Computes float64 in float32 instead of refusing it.
  bool allow_float32 = false;
  std::string file_name = "model.ms";
};

// Rewrites `module` into primitives, and adds what it refuses to module.diagnostics.
Plan Lower(Module& module, const TargetOptions& options, RuleCounts& rules_fired);

}  // namespace thaw::mslite
