// Common subexpressions.
#pragma once

#include <cstdint>

#include "core/ir/module.h"

namespace thaw {

// Keeps one of each set of nodes that compute the same from the same, and of equal constants, so
// that equal weights are stored once. Returns how many nodes went, constants aside.
int64_t MergeTwins(Module& module);

// The same, but large constants stay apart: each may yet take a scale of its own.
int64_t MergeTwinNodes(Module& module);

}  // namespace thaw
