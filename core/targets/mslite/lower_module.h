// A module as primitives.
#pragma once

#include "core/ir/module.h"

namespace thaw::mslite {

// Leaves only kPrimitive nodes, constants, If and plain loops. False if any node was refused, which
// module.diagnostics then tells, or passed over.
bool LowerModule(Module& module);

}  // namespace thaw::mslite
