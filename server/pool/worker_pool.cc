#include "server/pool/worker_pool.h"

#include <chrono>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw::server {
namespace {

constexpr std::chrono::milliseconds kCancelCheckInterval(50);
constexpr std::chrono::seconds kPauseAfterFailedFork(1);

absl::Status Cancelled() { return absl::CancelledError("the call was cancelled"); }

std::optional<Worker> TakeFirst(std::deque<Worker>& workers) {
  if (workers.empty()) return std::nullopt;
  Worker first = std::move(workers.front());
  workers.pop_front();
  return first;
}

}  // namespace

WorkerPool::WorkerPool(std::vector<std::string> command, int size)
    : size_(size), nursery_(std::move(command)), keeper_([this] { KeepSpares(); }) {}

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  keeper_has_work_.notify_one();
  keeper_.join();
  for (Worker& worker : spares_) nursery_.Reap(std::move(worker));
  for (Worker& worker : retired_) nursery_.Reap(std::move(worker));
}

absl::Status WorkerPool::Run(const Job& job) {
  if (!WaitForTurn(job)) return Cancelled();
  job.on_start();
  absl::Status status = RunInTurn(job);
  const std::scoped_lock lock(mutex_);
  --busy_;
  if (!waiting_.empty()) waiting_.front().notify_one();
  return status;
}

WorkerPool::Load WorkerPool::load() const {
  const std::scoped_lock lock(mutex_);
  return {.waiting = static_cast<int>(waiting_.size()), .busy = busy_};
}

bool WorkerPool::WaitForTurn(const Job& job) {
  std::unique_lock lock(mutex_);
  const auto place = waiting_.emplace(waiting_.end());
  const auto is_next = [&] { return place == waiting_.begin() && busy_ < size_; };
  bool is_cancelled = false;
  while (!is_cancelled && !place->wait_for(lock, kCancelCheckInterval, is_next)) {
    lock.unlock();
    is_cancelled = job.is_cancelled();
    lock.lock();
  }
  waiting_.erase(place);
  if (!is_cancelled) ++busy_;
  if (!waiting_.empty() && busy_ < size_) waiting_.front().notify_one();
  return !is_cancelled;
}

absl::Status WorkerPool::RunInTurn(const Job& job) {
  absl::StatusOr<Worker> worker = Assign(job);
  THAW_RETURN_IF_ERROR(worker.status());
  while (!job.is_cancelled()) {
    if (!worker->channel.Wait(kCancelCheckInterval)) continue;
    const absl::StatusOr<Channel::Message> message = worker->channel.Receive();
    if (!message.ok()) {
      return absl::InternalError(Cat("the worker process ", nursery_.Reap(*std::move(worker))));
    }
    if (job.on_message(message->bytes)) {
      Retire(*std::move(worker));
      return absl::OkStatus();
    }
  }
  nursery_.Reap(*std::move(worker));
  return Cancelled();
}

absl::StatusOr<Worker> WorkerPool::Assign(const Job& job) {
  // Any spare may have been killed while it waited, but not the one forked here.
  for (bool is_spare = true; is_spare;) {
    std::unique_lock lock(mutex_);
    std::optional<Worker> spare = TakeFirst(spares_);
    lock.unlock();
    keeper_has_work_.notify_one();
    is_spare = spare.has_value();
    absl::StatusOr<Worker> worker = is_spare ? *std::move(spare) : nursery_.Fork();
    if (!worker.ok()) {
      return absl::UnavailableError(
          Cat("cannot start a worker: ", std::string(worker.status().message())));
    }
    if (worker->channel.Send(job.request, job.descriptors).ok()) return worker;
    Retire(*std::move(worker));
  }
  return absl::UnavailableError("a new worker did not take the job");
}

void WorkerPool::Retire(Worker worker) {
  const std::scoped_lock lock(mutex_);
  retired_.push_back(std::move(worker));
  keeper_has_work_.notify_one();
}

void WorkerPool::KeepSpares() {
  std::unique_lock lock(mutex_);
  while (!is_stopping_) {
    if (std::optional<Worker> retired = TakeFirst(retired_)) {
      lock.unlock();
      nursery_.Reap(*std::move(retired));
      lock.lock();
    } else if (std::ssize(spares_) < size_) {
      lock.unlock();
      absl::StatusOr<Worker> worker = nursery_.Fork();
      lock.lock();
      if (worker.ok()) {
        spares_.push_back(*std::move(worker));
      } else if (!is_stopping_) {
        keeper_has_work_.wait_for(lock, kPauseAfterFailedFork);
      }
    } else {
      keeper_has_work_.wait(lock);
    }
  }
}

}  // namespace thaw::server
