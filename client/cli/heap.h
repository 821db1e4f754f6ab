// How the command's process allocates.
#pragma once

namespace thaw::cli {

// A graph of many nodes is millions of small objects, and its time goes to page faults and misses
// of the TLB. This puts the heap past its first part on huge pages, where the system allows; a
// usual model never reaches that far, and so takes no more memory. Call it first thing.
void PrepareHeapForLargeGraphs();

}  // namespace thaw::cli
