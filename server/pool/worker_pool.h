// Runs jobs in worker processes, a fresh one for each.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/pool/nursery.h"

namespace thaw::server {

// At most `size` jobs run at once, and the rest wait in order of arrival. Workers are forked ahead
// of need and reaped afterwards by a thread of the pool's, so a job waits for neither. Thread-safe.
class WorkerPool {
 public:
  // The functions run on the thread that calls Run.
  struct Job {
    // The worker's first and only message.
    std::string_view request;
    std::span<const int> descriptors;
    // Takes a message from the worker, and returns true for its last.
    std::function<bool(const std::string& message)> on_message;
    // Asked several times a second.
    std::function<bool()> is_cancelled = [] { return false; };
    // Called when the wait for a worker is over.
    std::function<void()> on_start = [] {};
  };

  struct Load {
    int waiting = 0;
    int busy = 0;
  };

  // `command` is as Nursery takes it.
  WorkerPool(std::vector<std::string> command, int size);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  // No call of Run may be under way.
  ~WorkerPool();

  // Errors: CANCELLED; INTERNAL if the worker died; UNAVAILABLE if none could be started.
  absl::Status Run(const Job& job);

  Load load() const;

 private:
  // False if the job was cancelled first.
  bool WaitForTurn(const Job& job);
  absl::Status RunInTurn(const Job& job);
  // A worker that has been sent the job.
  absl::StatusOr<Worker> Assign(const Job& job);
  void Retire(Worker worker);
  void KeepSpares();

  const int size_;
  Nursery nursery_;

  mutable std::mutex mutex_;
  // Each waiting job sleeps on its own, so that a free place wakes only the next.
  std::list<std::condition_variable> waiting_;
  int busy_ = 0;
  std::condition_variable keeper_has_work_;
  std::deque<Worker> spares_;
  std::deque<Worker> retired_;
  bool is_stopping_ = false;

  std::thread keeper_;
};

}  // namespace thaw::server
