// No target has complex numbers.
#pragma once

#include "core/ir/module.h"

namespace thaw {

// Rewrites every node on complex values into nodes on their real and imaginary parts. A complex
// input or output of the module, or of a custom op, becomes real with a last axis of 2. Refuses an
// op that has no such form.
void SplitComplex(Module& module);

}  // namespace thaw
