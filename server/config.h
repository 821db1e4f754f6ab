// The server's settings.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "core/base/address.h"
#include "core/base/cpus.h"
#include "core/base/file.h"
#include "core/base/limits.h"
#include "core/base/memory.h"

namespace thaw::server {

// docs/api.md explains each. A 0 here is replaced by a share of the CPUs and the memory.
struct Config {
  Address listen{.host = "127.0.0.1", .port = 50051};
  Address metrics_listen{.host = "127.0.0.1", .port = 9090};
  std::string scratch_folder = TemporaryFolder();
  int grace_seconds = 25;
  int connection_seconds = 300;

  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  bool insecure = false;

  int cpus = UsableCpus();
  int64_t memory_bytes = UsableMemory();
  int workers = 0;
  // Calls admitted beyond one for each worker.
  int queue = 64;
  int64_t max_bytes_in_flight = 0;
  int64_t small_model_bytes = int64_t{4} << 20;

  int64_t max_upload_bytes = int64_t{32} << 30;
  int64_t max_output_bytes = int64_t{64} << 30;
  int64_t worker_memory_bytes = 0;
  int job_seconds = 600;
  int stall_seconds = 60;
  Limits limits;
};

// From the flags, then the environment, then the JSON file that they name. Once help or a usage
// error is printed, gives the status to exit with instead.
std::variant<Config, int> Configure(int argc, const char* const* argv, const std::string& version);

}  // namespace thaw::server
