// Reading the files that hold settings, keys and tokens. No error quotes what a file holds.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace thaw {

// Without a byte order mark. `path` may be a pipe.
absl::StatusOr<std::string> ReadText(const std::string& path);

// The bearer tokens in `text`, one a line. Blank lines and those that start with '#' are skipped.
absl::StatusOr<std::vector<std::string>> ParseTokens(const std::string& text);

}  // namespace thaw
