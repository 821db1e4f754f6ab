// Rewrites among the primitives of a lowered module.
#pragma once

#include "core/ir/rewriter.h"

namespace thaw::mslite {

// Moves biases and activations into the primitives before them, and parts the pairs that the
// runtime would merge wrongly.
void FusePrimitives(Module& module, RuleCounts& rules_fired);

}  // namespace thaw::mslite
