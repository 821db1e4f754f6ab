#include "server/pool/worker_pool.h"

#include <chrono>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/pool/reason.h"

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
  const Lane lane = WaitForTurn(job);
  if (lane == Lane::kNone) return Cancelled();
  const absl::Cleanup give_up_turn = [&] {
    const std::scoped_lock lock(mutex_);
    --(lane == Lane::kFast ? busy_in_fast_ : busy_in_main_);
    HandOutTurns();
  };
  job.on_start();
  absl::Status status = RunOnce(job);
  if (!absl::IsAborted(status)) return status;
  THAW_RETURN_IF_ERROR(job.on_retry());
  status = RunOnce(job);
  if (!absl::IsAborted(status)) return status;
  return absl::InternalError(Cat(std::string(status.message()), ", as was one before it"));
}

WorkerPool::Load WorkerPool::load() const {
  const std::scoped_lock lock(mutex_);
  return {.waiting = static_cast<int>(waiting_.size()), .busy = busy_in_main_ + busy_in_fast_};
}

WorkerPool::Lane WorkerPool::WaitForTurn(const Job& job) {
  Waiter waiter{.is_small = job.is_small};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&waiter);
  HandOutTurns();
  const auto has_turn = [&] { return waiter.lane != Lane::kNone; };
  bool is_cancelled = false;
  while (!is_cancelled && !waiter.turn.wait_for(lock, kCancelCheckInterval, has_turn)) {
    lock.unlock();
    is_cancelled = job.is_cancelled();
    lock.lock();
  }
  if (!has_turn()) waiting_.remove(&waiter);
  return waiter.lane;
}

void WorkerPool::HandOutTurns() {
  for (auto next = waiting_.begin();
       next != waiting_.end() && (busy_in_main_ < size_ || busy_in_fast_ == 0);) {
    Waiter& waiter = **next;
    if (waiter.is_small && busy_in_fast_ == 0) {
      waiter.lane = Lane::kFast;
      ++busy_in_fast_;
    } else if (busy_in_main_ < size_) {
      waiter.lane = Lane::kMain;
      ++busy_in_main_;
    } else {
      ++next;
      continue;
    }
    waiter.turn.notify_one();
    next = waiting_.erase(next);
  }
}

absl::Status WorkerPool::RunOnce(const Job& job) {
  absl::StatusOr<Worker> worker = Assign(job);
  THAW_RETURN_IF_ERROR(worker.status());
  const auto deadline = std::chrono::steady_clock::now() + job.time_limit;
  while (!job.is_cancelled()) {
    if (std::chrono::steady_clock::now() >= deadline) {
      nursery_.Reap(*std::move(worker));
      job.on_loss("timeout");
      const double seconds = std::chrono::duration<double>(job.time_limit).count();
      return Because("job-seconds", absl::ResourceExhaustedError(
                                        Cat("the job took longer than the server's limit of ",
                                            seconds, " s (--job-seconds)")));
    }
    if (!worker->channel.Wait(kCancelCheckInterval)) continue;
    const absl::StatusOr<Channel::Message> message = worker->channel.Receive();
    if (!message.ok()) {
      const Ending ending = nursery_.Reap(*std::move(worker));
      job.on_loss(ending.was_killed ? "killed" : "crashed");
      return {ending.was_killed ? absl::StatusCode::kAborted : absl::StatusCode::kInternal,
              Cat("the worker process ", ending.text)};
    }
    if (job.on_message(message->bytes)) {
      Retire(*std::move(worker));
      return absl::OkStatus();
    }
  }
  nursery_.Reap(*std::move(worker));
  job.on_loss("cancelled");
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
