// How the server's own process allocates.
#pragma once

namespace thaw::server {

// Left to itself, the C library gives threads many heaps, each of which keeps the buffers of its
// busiest moment. This makes one heap, which keeps freed buffers only until ReleaseFreeMemory. Call
// it before any thread starts.
void ShareOneHeap();

void ReleaseFreeMemory();

}  // namespace thaw::server
