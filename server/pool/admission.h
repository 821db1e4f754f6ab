// Decides which calls the server takes on.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace thaw::server {

// Bounds the calls that are under way, from their header to their last response. A quarter of the
// places is kept for small models, whose bytes the count alone bounds. Thread-safe.
class Admission {
 public:
  struct Capacity {
    int calls = 0;
    // Of models that are not small. One that is larger still is admitted by itself.
    int64_t bytes = 0;
    // A model under this is small.
    int64_t small_bytes = 0;
  };

  struct Leave {
    int64_t bytes = 0;
    void operator()(Admission* admission) const;
  };
  // Holds a call's place.
  using Ticket = std::unique_ptr<Admission, Leave>;

  explicit Admission(Capacity capacity) : capacity_(capacity) {}

  // UNAVAILABLE when full or closed.
  absl::StatusOr<Ticket> Enter(int64_t bytes);
  bool IsSmall(int64_t bytes) const { return bytes < capacity_.small_bytes; }

  // Admits no more.
  void Close();
  // False if calls are still under way after `timeout`.
  bool WaitUntilEmpty(std::chrono::milliseconds timeout);

  bool is_open() const;
  int calls() const;
  int64_t bytes() const;

 private:
  const Capacity capacity_;
  mutable std::mutex mutex_;
  std::condition_variable call_left_;
  struct Load {
    int calls = 0;
    int64_t bytes = 0;
  };
  Load& LoadOf(int64_t bytes) { return IsSmall(bytes) ? small_ : large_; }
  Load small_;
  Load large_;
  bool is_open_ = true;
};

}  // namespace thaw::server
