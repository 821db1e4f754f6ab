// What a worker process is held to.
#pragma once

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "core/base/buffer.h"

namespace thaw::server {

// Inside, a process can compute, start threads, and use the descriptors that it has or is sent.
// It cannot open or look up a file, make a socket, run a program or send a signal: those fail with
// EPERM.
class Sandbox {
 public:
  struct Bounds {
    // Heap and stacks; mapped files do not count. Past it, allocation fails.
    int64_t memory_bytes = 0;
    // Of any file that is written.
    int64_t file_bytes = 0;
  };

  // Compiles the filter, once for all the processes that are forked afterwards.
  static absl::StatusOr<Sandbox> Prepare(Bounds bounds);

  // For good. The process must have one thread.
  absl::Status Enter() const;

  const Bounds& bounds() const { return bounds_; }

 private:
  Sandbox(Bounds bounds, Buffer filter) : bounds_(bounds), filter_(std::move(filter)) {}

  Bounds bounds_;
  Buffer filter_;
};

}  // namespace thaw::server
