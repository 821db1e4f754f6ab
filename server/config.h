// The server's settings.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "core/base/address.h"
#include "core/base/cpus.h"
#include "core/base/file.h"
#include "core/base/limits.h"

namespace thaw::server {

struct Config {
  Address listen{.host = "127.0.0.1", .port = 50051};
  Address metrics_listen{.host = "127.0.0.1", .port = 9090};
  int cpus = UsableCpus();
  int workers = cpus;
  // Calls admitted beyond one for each worker.
  int queue = 64;
  int64_t max_upload_bytes = int64_t{32} << 30;
  int64_t max_files = Limits().max_files;
  std::string scratch_folder = TemporaryFolder();
  int grace_seconds = 25;
};

// The settings; or, once help or a usage error is printed, the status to exit with.
std::variant<Config, int> ParseFlags(int argc, const char* const* argv, const std::string& version);

}  // namespace thaw::server
