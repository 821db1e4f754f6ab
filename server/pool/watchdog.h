// Breaks off waits that last too long.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace thaw::server {

// One thread for any number of timers, which all have the same timeout. Thread-safe.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  // Starts stopped. `on_expiry` runs at most once, on the watchdog's thread, and never after the
  // timer is gone. It must be quick, and use no timer.
  class Timer {
   public:
    Timer(Watchdog& watchdog, std::function<void()> on_expiry);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer();

    void Restart() { Set(Clock::now() + watchdog_.timeout_); }
    void Stop() { Set(Clock::time_point::max()); }
    bool has_expired() const;

   private:
    friend class Watchdog;
    void Set(Clock::time_point deadline);

    Watchdog& watchdog_;
    const std::function<void()> on_expiry_;
    std::list<Timer*>::iterator place_;
    Clock::time_point deadline_ = Clock::time_point::max();
    bool has_expired_ = false;
  };

  explicit Watchdog(std::chrono::milliseconds timeout);

 private:
  void Watch(const std::stop_token& stop);

  const std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  std::list<Timer*> timers_;
  std::jthread thread_;
};

}  // namespace thaw::server
