#include "server/pool/watchdog.h"

#include <algorithm>
#include <utility>

namespace thaw::server {

Watchdog::Timer::Timer(Watchdog& watchdog, std::function<void()> on_expiry)
    : watchdog_(watchdog), on_expiry_(std::move(on_expiry)) {
  const std::scoped_lock lock(watchdog_.mutex_);
  place_ = watchdog_.timers_.insert(watchdog_.timers_.end(), this);
}

Watchdog::Timer::~Timer() {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.timers_.erase(place_);
}

bool Watchdog::Timer::has_expired() const {
  const std::scoped_lock lock(watchdog_.mutex_);
  return has_expired_;
}

void Watchdog::Timer::Set(Clock::time_point deadline) {
  const std::scoped_lock lock(watchdog_.mutex_);
  deadline_ = deadline;
}

Watchdog::Watchdog(std::chrono::milliseconds timeout)
    : timeout_(timeout), thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

void Watchdog::Watch(const std::stop_token& stop) {
  std::condition_variable_any sleep;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Clock::time_point now = Clock::now();
    // No timer that starts meanwhile can be due before this.
    Clock::time_point next = now + timeout_;
    for (Timer* timer : timers_) {
      if (timer->deadline_ > now) {
        next = std::min(next, timer->deadline_);
      } else if (!std::exchange(timer->has_expired_, true)) {
        timer->on_expiry_();
      }
    }
    sleep.wait_until(lock, stop, next, [] { return false; });
  }
}

}  // namespace thaw::server
