#include "core/base/interruption.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <utility>

namespace thaw {
namespace {

constexpr int kStopping = -1;
// As a shell reports the end of a process by a signal.
constexpr int kFirstSignalStatus = 128;

struct State {
  // How many Uninterrupted live, or kStopping.
  std::atomic<int> steps = 0;
  std::atomic<int> signal = 0;
  void (*last_words)() = nullptr;
  // Newest first. They change only within a step, so a stop reads them without the lock.
  std::mutex mutex;
  std::list<std::string> paths;
};

// Never destroyed, since a signal may come while the process exits.
State& TheState() {
  static State& state = *new State();
  return state;
}

void Remove(const std::string& path) {
  if (unlink(path.c_str()) != 0) rmdir(path.c_str());
}

void StopIfDue() {
  State& state = TheState();
  int none = 0;
  if (state.signal == 0 || !state.steps.compare_exchange_strong(none, kStopping)) return;
  for (const std::string& path : state.paths) Remove(path);
  state.last_words();
  std::signal(state.signal, SIG_DFL);
  std::raise(state.signal);
  // The first process of a container outlives that.
  _exit(kFirstSignalStatus + state.signal);
}

void OnSignal(int signal) {
  TheState().signal = signal;
  StopIfDue();
}

}  // namespace

void StopCleanlyOnSignals(void (*last_words)()) {
  TheState().last_words = last_words;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = OnSignal;
    action.sa_flags = SA_RESTART | SA_NODEFER;
    sigaction(signal, &action, nullptr);
  }
}

Uninterrupted::Uninterrupted() {
  std::atomic<int>& steps = TheState().steps;
  int seen = steps;
  while (seen == kStopping || !steps.compare_exchange_weak(seen, seen + 1)) {
    if (seen == kStopping) pause();
  }
}

Uninterrupted::~Uninterrupted() {
  --TheState().steps;
  StopIfDue();
}

TransientPath::TransientPath(std::string path) {
  const Uninterrupted step;
  State& state = TheState();
  const std::scoped_lock lock(state.mutex);
  entry_ = state.paths.insert(state.paths.begin(), std::move(path));
}

TransientPath::~TransientPath() {
  const Uninterrupted step;
  Remove(*entry_);
  State& state = TheState();
  const std::scoped_lock lock(state.mutex);
  state.paths.erase(entry_);
}

}  // namespace thaw
