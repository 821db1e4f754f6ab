#include "server/library_log.h"

#include <grpcpp/version_info.h>

#include <string>
#include <string_view>

#include "server/log.h"

// These releases, and the protobuf that they come with, log through abseil.
#if GRPC_CPP_VERSION_MAJOR > 1 || GRPC_CPP_VERSION_MINOR >= 65
#define THAW_LOGS_THROUGH_ABSEIL
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#else
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#endif

namespace thaw::server {
namespace {

void LogFor(std::string_view source, bool is_error, std::string_view message) {
  Log(is_error ? Level::kError : Level::kInfo, message, {{"source", std::string(source)}});
}

}  // namespace

#ifdef THAW_LOGS_THROUGH_ABSEIL

void CaptureLibraryLogs() {
  class Sink final : public absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      LogFor(entry.source_basename(), entry.log_severity() >= absl::LogSeverity::kError,
             entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  static Sink* const kSink = new Sink;
  absl::AddLogSink(kSink);
}

#else

void CaptureLibraryLogs() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    LogFor(entry->file, entry->severity == GPR_LOG_SEVERITY_ERROR, entry->message);
  });
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel level, const char* file,
                                     int /*line*/, const std::string& message) {
    LogFor(file, level >= google::protobuf::LOGLEVEL_ERROR, message);
  });
}

#endif

}  // namespace thaw::server
