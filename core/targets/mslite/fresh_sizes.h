// The runtime works out a step's sizes and bounds once, and again only when the shape of one of its
// subgraph's inputs changes. Sizes that come from the values in a tensor would so stay those of the
// first run, or of a loop's first trip.
#pragma once

#include "core/targets/mslite/program.h"

namespace thaw::mslite {

bool HasSizesFromValues(const Program& program, const Subgraph& subgraph);

// Makes the runtime work out such a subgraph anew at each call. The first subgraph is never called,
// and must have no such sizes.
void KeepSizesFresh(Program& program);

}  // namespace thaw::mslite
