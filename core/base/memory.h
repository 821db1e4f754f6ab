// How much memory this process may use.
#pragma once

#include <cstdint>

namespace thaw {

// The bytes that the machine has and the container's limit allows.
int64_t UsableMemory();

}  // namespace thaw
