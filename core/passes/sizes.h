// Arithmetic on shapes that is left after folding.
#pragma once

#include <cstdint>

#include "core/ir/module.h"

namespace thaw {

// Builds each vector of sizes whose elements are known as symbols afresh, from the first tensors
// that have those sizes. Chains of Shape, Slice, Cast and Concat shrink, leave loops, and no longer
// count as users of the tensors that they measured. Returns how many it rebuilt.
int64_t RebuildSizes(Module& module);

}  // namespace thaw
