// The process that workers are forked from. It has one thread and never sees a job, so a worker
// starts in under a millisecond and holds nothing of any caller's.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "server/pool/channel.h"

namespace thaw::server {

struct Worker {
  pid_t pid = 0;
  // Which run of the nursery forked it.
  int64_t generation = 0;
  Channel channel;
};

struct Ending {
  // Such as "was ended by signal 11 (SEGV)".
  std::string text;
  // By a signal that a process sends, unlike those that a fault raises.
  bool was_killed = false;
};

// The server's side. Starts the process when it is needed, and again if it has died. Thread-safe.
class Nursery {
 public:
  // `command` is a program and its arguments, whose main returns RunNursery.
  explicit Nursery(std::vector<std::string> command) : command_(std::move(command)) {}
  Nursery(const Nursery&) = delete;
  Nursery& operator=(const Nursery&) = delete;
  ~Nursery() { Stop(); }

  absl::StatusOr<Worker> Fork();
  // Kills the worker if it still runs.
  Ending Reap(Worker worker);

 private:
  absl::Status Start();
  void Stop();
  absl::StatusOr<Channel::Message> Ask(const std::string& request);

  const std::vector<std::string> command_;
  std::mutex mutex_;
  pid_t pid_ = 0;
  int64_t generation_ = 0;
  std::optional<Channel> channel_;
};

// The nursery's side. Each worker calls `work` with its end of a channel to the server, and exits.
// Returns an exit status once the server is gone; the workers go with it.
int RunNursery(const std::function<void(const Channel&)>& work);

}  // namespace thaw::server
