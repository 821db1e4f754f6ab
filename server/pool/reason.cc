#include "server/pool/reason.h"

#include "absl/strings/cord.h"

namespace thaw::server {
namespace {

constexpr const char* kPayload = "thaw/reason";

}  // namespace

absl::Status Because(const char* reason, absl::Status status) {
  status.SetPayload(kPayload, absl::Cord(reason));
  return status;
}

std::string ReasonOf(const absl::Status& status) {
  return std::string(status.GetPayload(kPayload).value_or(absl::Cord()));
}

}  // namespace thaw::server
