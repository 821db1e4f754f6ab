// Why the server turned a call away, as a label for metrics and logs.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace thaw::server {

// `reason` is a word, such as "busy".
absl::Status Because(const char* reason, absl::Status status);

// Empty if `status` was given none.
std::string ReasonOf(const absl::Status& status);

}  // namespace thaw::server
