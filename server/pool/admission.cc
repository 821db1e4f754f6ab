#include "server/pool/admission.h"

#include "core/base/text.h"
#include "server/pool/reason.h"

namespace thaw::server {
namespace {

absl::Status Busy(const std::string& why) {
  return Because("busy", absl::UnavailableError("the server is busy: " + why));
}

}  // namespace

void Admission::Leave::operator()(Admission* admission) const {
  const std::scoped_lock lock(admission->mutex_);
  Load& load = admission->LoadOf(bytes);
  --load.calls;
  load.bytes -= bytes;
  admission->call_left_.notify_all();
}

absl::StatusOr<Admission::Ticket> Admission::Enter(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (!is_open_) return Because("stopping", absl::UnavailableError("the server is stopping"));
  if (small_.calls + large_.calls >= capacity_.calls) {
    return Busy(Cat("all ", capacity_.calls, " places are taken"));
  }
  if (!IsSmall(bytes) && large_.calls > 0) {
    if (capacity_.small_bytes > 0 && large_.calls >= capacity_.calls - capacity_.calls / 4) {
      return Busy("all the places for large models are taken");
    }
    if (bytes > capacity_.bytes - large_.bytes) {
      return Busy(Cat("it holds ", large_.bytes, " bytes of models, of at most ", capacity_.bytes));
    }
  }
  Load& load = LoadOf(bytes);
  ++load.calls;
  load.bytes += bytes;
  return Ticket(this, {.bytes = bytes});
}

void Admission::Close() {
  const std::scoped_lock lock(mutex_);
  is_open_ = false;
}

bool Admission::WaitUntilEmpty(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  return call_left_.wait_for(lock, timeout, [this] { return small_.calls + large_.calls == 0; });
}

bool Admission::is_open() const {
  const std::scoped_lock lock(mutex_);
  return is_open_;
}

int Admission::calls() const {
  const std::scoped_lock lock(mutex_);
  return small_.calls + large_.calls;
}

int64_t Admission::bytes() const {
  const std::scoped_lock lock(mutex_);
  return small_.bytes + large_.bytes;
}

}  // namespace thaw::server
