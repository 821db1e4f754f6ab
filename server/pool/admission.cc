#include "server/pool/admission.h"

#include "core/base/text.h"

namespace thaw::server {

void Admission::Leave::operator()(Admission* admission) const {
  const std::scoped_lock lock(admission->mutex_);
  --admission->calls_;
  admission->call_left_.notify_all();
}

absl::StatusOr<Admission::Ticket> Admission::Enter() {
  const std::scoped_lock lock(mutex_);
  if (!is_open_) return absl::UnavailableError("the server is stopping");
  if (calls_ >= capacity_) {
    return absl::UnavailableError(Cat("the server is busy: all ", capacity_, " places are taken"));
  }
  ++calls_;
  return Ticket(this);
}

void Admission::Close() {
  const std::scoped_lock lock(mutex_);
  is_open_ = false;
}

bool Admission::WaitUntilEmpty(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  return call_left_.wait_for(lock, timeout, [this] { return calls_ == 0; });
}

bool Admission::is_open() const {
  const std::scoped_lock lock(mutex_);
  return is_open_;
}

int Admission::calls() const {
  const std::scoped_lock lock(mutex_);
  return calls_;
}

}  // namespace thaw::server
