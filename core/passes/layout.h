// Chooses the order of axes for the ops that work in any, so that few transposes are left.
#pragma once

#include <cstdint>

#include "core/ir/module.h"

namespace thaw {

// Takes each connected group of such ops that borders on a Transpose, and moves the whole group
// into that Transpose's order if fewer elements are then transposed. Returns how many groups it
// moved. It leaves pairs of transposes for TransposeRules to merge.
int64_t PropagateLayouts(Module& module);

}  // namespace thaw
