#include "server/heap.h"

#include <malloc.h>

namespace thaw::server {

void ShareOneHeap() {
  mallopt(M_ARENA_MAX, 1);
  // Each chunk of a stream then takes the place of the last, without page faults.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

void ReleaseFreeMemory() { malloc_trim(0); }

}  // namespace thaw::server
