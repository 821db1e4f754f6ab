// The open sizes of what a loop scans, as far as they are known before its first trip.
#pragma once

#include "core/ir/graph.h"

namespace thaw {

// A scalar with the value of `dim`, read from a tensor that the loop can see; or null.
Value FindSize(const Node& loop, const Dim& dim);

}  // namespace thaw
