// Who may call.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace thaw::server {

// The bearer tokens in a file, which is read again once a second while calls come. Thread-safe.
class Tokens {
 public:
  // With an empty `path`, everyone may call.
  explicit Tokens(std::string path) : path_(std::move(path)) {}

  // Fails unless the file holds a token.
  absl::Status Load();
  // `authorization` is the header's value. Fails with UNAUTHENTICATED.
  absl::Status Check(std::string_view authorization);

 private:
  absl::Status Read();

  const std::string path_;
  std::mutex mutex_;
  std::vector<std::string> tokens_;
  std::chrono::steady_clock::time_point next_read_;
};

}  // namespace thaw::server
