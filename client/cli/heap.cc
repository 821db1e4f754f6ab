#include "client/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <climits>
#include <cstddef>
#include <cstdlib>

namespace thaw::cli {

void PrepareHeapForLargeGraphs() {
  constexpr size_t kHugePage = size_t{2} << 20;
  constexpr size_t kReserved = size_t{1536} << 20;
  // One heap that never shrinks, with no fast bins to sweep when a graph is freed. A sanitizer's
  // allocator declines.
  if (mallopt(M_MMAP_MAX, 0) == 0) return;
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  mallopt(M_MXFAST, 0);
  // This takes addresses, not memory; freed, it is the top of the heap.
  void* reserved = std::aligned_alloc(kHugePage, kReserved);
  if (reserved == nullptr) return;
  madvise(reserved, kReserved, MADV_HUGEPAGE);
  std::free(reserved);
}

}  // namespace thaw::cli
