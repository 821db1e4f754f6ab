// Runs jobs in worker processes, a fresh one for each.
#pragma once

#include <chrono>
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

// At most `size` jobs run at once, and the rest wait in order of arrival; but one more, the fast
// lane, runs small jobs alone, so that those never wait for large ones. Workers are forked ahead
// of need and reaped afterwards by a thread of the pool's, so a job waits for neither. Thread-safe.
class WorkerPool {
 public:
  // The functions run on the thread that calls Run.
  struct Job {
    // The worker's first and only message.
    std::string_view request;
    std::span<const int> descriptors;
    bool is_small = false;
    // For a worker to finish in.
    std::chrono::milliseconds time_limit = std::chrono::hours(24);
    // Takes a message from the worker, and returns true for its last.
    std::function<bool(const std::string& message)> on_message;
    // Asked several times a second.
    std::function<bool()> is_cancelled = [] { return false; };
    // Called when the wait for a worker is over.
    std::function<void()> on_start = [] {};
    // Called before the job goes to a second worker, since its first was killed from outside.
    std::function<absl::Status()> on_retry = [] { return absl::OkStatus(); };
    // Called for a worker that did not finish: "killed", "crashed", "timeout" or "cancelled".
    std::function<void(const char* how)> on_loss = [](const char*) {};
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

  // Errors: CANCELLED; RESOURCE_EXHAUSTED past the time limit; INTERNAL if the worker crashed, or
  // two were killed; UNAVAILABLE if none could be started.
  absl::Status Run(const Job& job);

  Load load() const;

 private:
  enum class Lane : uint8_t { kNone, kMain, kFast };
  // Each sleeps on its own, so that a free place wakes only the next.
  struct Waiter {
    bool is_small = false;
    Lane lane = Lane::kNone;
    std::condition_variable turn;
  };

  // kNone if the job was cancelled first.
  Lane WaitForTurn(const Job& job);
  // Gives the free places to those who wait. Needs the mutex.
  void HandOutTurns();
  // ABORTED if the worker was killed from outside.
  absl::Status RunOnce(const Job& job);
  // A worker that has been sent the job.
  absl::StatusOr<Worker> Assign(const Job& job);
  void Retire(Worker worker);
  void KeepSpares();

  const int size_;
  Nursery nursery_;

  mutable std::mutex mutex_;
  std::list<Waiter*> waiting_;
  int busy_in_main_ = 0;
  int busy_in_fast_ = 0;
  std::condition_variable keeper_has_work_;
  std::deque<Worker> spares_;
  std::deque<Worker> retired_;
  bool is_stopping_ = false;

  std::thread keeper_;
};

}  // namespace thaw::server
