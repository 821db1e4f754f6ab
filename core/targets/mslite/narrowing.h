// The runtime computes in 32 bits. This finds where that would change a result.
#pragma once

#include "core/ir/module.h"

namespace thaw::mslite {

// Narrows the int64 inputs, and adds an error to module.diagnostics for each node that needs more
// than 32 bits of an int64 value.
void NarrowIntegers(Module& module);

// Adds an error for each node with a float64 result; or, if float32 is allowed in its
// place, one warning.
void NarrowFloats(Module& module, bool allow_float32);

}  // namespace thaw::mslite
