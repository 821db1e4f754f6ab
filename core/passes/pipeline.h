// The passes of a conversion, in their order.
#pragma once

#include "core/ir/rewriter.h"

namespace thaw {

// Adds to `counts` how often each rule fired.
void Optimize(Module& module, RuleCounts& counts);

}  // namespace thaw
