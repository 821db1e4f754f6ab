// Decides which calls the server takes on.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace thaw::server {

// Bounds the calls that are under way, from their header to their last response. Thread-safe.
class Admission {
 public:
  struct Leave {
    void operator()(Admission* admission) const;
  };
  // Holds a call's place.
  using Ticket = std::unique_ptr<Admission, Leave>;

  explicit Admission(int capacity) : capacity_(capacity) {}

  // UNAVAILABLE when full or closed.
  absl::StatusOr<Ticket> Enter();

  // Admits no more.
  void Close();
  // False if calls are still under way after `timeout`.
  bool WaitUntilEmpty(std::chrono::milliseconds timeout);

  bool is_open() const;
  int calls() const;

 private:
  const int capacity_;
  mutable std::mutex mutex_;
  std::condition_variable call_left_;
  int calls_ = 0;
  bool is_open_ = true;
};

}  // namespace thaw::server
