// The thaw-server program.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <variant>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/convert.h"
#include "server/config.h"
#include "server/grpc_server.h"
#include "server/heap.h"
#include "server/library_log.h"
#include "server/log.h"
#include "server/monitoring.h"
#include "server/pool/nursery.h"
#include "server/worker.h"

namespace thaw::server {
namespace {

// The server runs itself again with this argument and the sandbox's bounds, to have a clean process
// to fork workers from.
constexpr const char* kNurseryArgument = "--as-nursery";

v1::GetCapabilitiesResponse Advertised(const Capabilities& core, const Config& config) {
  v1::GetCapabilitiesResponse response;
  response.set_version(core.version);
  response.mutable_formats()->Add(core.formats.begin(), core.formats.end());
  response.set_min_opset(core.min_opset);
  response.set_max_opset(core.max_opset);
  response.set_default_opset(core.default_opset);
  response.mutable_extra_domains()->Add(core.extra_domains.begin(), core.extra_domains.end());
  response.mutable_ops()->Add(core.ops.begin(), core.ops.end());
  response.set_max_upload_bytes(config.max_upload_bytes);
  response.set_max_files(config.limits.max_files);
  return response;
}

std::vector<std::string> NurseryCommand(const Config& config) {
  // Above the limits that are checked with a message, and the padding between spooled files.
  const int64_t file_bytes =
      std::max(config.max_output_bytes, config.limits.max_unpacked_bytes) + (int64_t{1} << 20);
  return {"/proc/self/exe", kNurseryArgument, Cat(config.worker_memory_bytes), Cat(file_bytes)};
}

int ServeAsNursery(const char* memory_bytes, const char* file_bytes) {
  Sandbox::Bounds bounds;
  if (!absl::SimpleAtoi(memory_bytes, &bounds.memory_bytes) ||
      !absl::SimpleAtoi(file_bytes, &bounds.file_bytes)) {
    return EXIT_FAILURE;
  }
  const absl::StatusOr<Sandbox> sandbox = Sandbox::Prepare(bounds);
  if (!sandbox.ok()) return EXIT_FAILURE;
  WarmUp();
  return RunNursery([&](const Channel& server) { ServeOneJob(*sandbox, server); });
}

// Returns only if the server cannot start.
absl::Status Serve(const Config& config, const Capabilities& capabilities) {
  THAW_RETURN_IF_ERROR(File::CreateUnnamed(config.scratch_folder).status());
  Tokens tokens(config.token_file);
  THAW_RETURN_IF_ERROR(tokens.Load());

  // Blocked before any thread starts, so that only sigtimedwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  Admission admission({.calls = config.workers + config.queue,
                       .bytes = config.max_bytes_in_flight,
                       .small_bytes = config.small_model_bytes});
  WorkerPool pool(NurseryCommand(config), config.workers);
  Metrics metrics(admission, pool, config.workers);
  GrpcServer grpc({.config = config, .admission = admission, .pool = pool, .metrics = metrics},
                  tokens, Advertised(capabilities, config));
  MonitoringServer monitoring(metrics, admission);

  const absl::StatusOr<int> port = grpc.Listen();
  THAW_RETURN_IF_ERROR(port.status());
  const absl::StatusOr<int> metrics_port = monitoring.Listen(config.metrics_listen);
  THAW_RETURN_IF_ERROR(metrics_port.status());
  Log(Level::kInfo, Cat("listening on ", config.listen.host, ":", *port, ", metrics on ",
                        config.metrics_listen.host, ":", *metrics_port, ", workers: ",
                        config.workers, ", each with ", config.worker_memory_bytes >> 20, " MiB"));

  constexpr timespec kSecond{.tv_sec = 1};
  while (sigtimedwait(&stop_signals, nullptr, &kSecond) < 0) ReleaseFreeMemory();
  Log(Level::kInfo, Cat("stopping; calls under way: ", admission.calls()));
  grpc.Stop(std::chrono::seconds(config.grace_seconds));
  // The HTTP server would take up to 2 s more to stop. The nursery and its workers follow us.
  std::quick_exit(EXIT_SUCCESS);
}

int Main(int argc, char** argv) {
  // A closed log or a limit on file size then fails one write, instead of ending the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (argc == 4 && std::string_view(argv[1]) == kNurseryArgument) {
    return ServeAsNursery(argv[2], argv[3]);
  }

  const Capabilities capabilities = GetCapabilities();
  const std::variant<Config, int> parsed = Configure(argc, argv, capabilities.version);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  ShareOneHeap();
  CaptureLibraryLogs();
  const absl::Status status = Serve(*std::get_if<Config>(&parsed), capabilities);
  Log(Level::kError, std::string(status.message()));
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace thaw::server

int main(int argc, char** argv) { return thaw::server::Main(argc, argv); }
