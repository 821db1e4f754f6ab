// Gives a module the order of axes that the runtime's image kernels have.
#pragma once

#include "core/ir/rewriter.h"

namespace thaw::mslite {

// Lowers the ops that are marked `before_layout`, and decomposes the composites that the runtime
// lacks. The shared passes then cancel the transposes that this leaves.
void MakeChannelsLast(Module& module, RuleCounts& rules_fired);

}  // namespace thaw::mslite
