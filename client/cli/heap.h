// How the command's process allocates.
#pragma once

namespace thaw::cli {

// A graph is many small objects, and its time goes to page faults and misses of the TLB. This puts
// the heap on huge pages, where the system allows. Call it first thing.
void PrepareHeapForLargeGraphs();

}  // namespace thaw::cli
