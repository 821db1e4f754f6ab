// The C++ client of a thaw-server.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/address.h"
#include "core/base/model_sink.h"
#include "core/base/model_source.h"
#include "thaw/v1/converter_service.pb.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace thaw {

// Any may be empty. They run on the thread that made the call.
struct CallObserver {
  // The stages are the server's, with "upload" before them and "download" after.
  std::function<void(std::string_view stage, double fraction)> on_progress;
  std::function<void(const v1::Diagnostic& diagnostic)> on_diagnostic;
  // When Convert is refused, last of all: the report as far as the conversion got.
  std::function<void(const v1::Report& report)> on_refusal;
};

struct ClientOptions {
  // Calls take turns among these, and among all the addresses of a name.
  std::vector<Address> servers;

  bool tls = false;
  // PEM text. Without `tls_ca`, the system's authorities are trusted.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  // The name to expect in the server's certificate, if not the host's.
  std::string tls_server_name;
  // Needs TLS, unless every server is on loopback.
  std::string token;
  // W3C trace context, for the server's log.
  std::string traceparent;

  // For a whole call, with its retries.
  std::optional<std::chrono::milliseconds> timeout;
  // Further rounds over the servers when all are unavailable. The pause before a round doubles
  // from 0.1 s to 5 s.
  int retries = 8;
};

// Does what thaw::Convert and thaw::Inspect do, with the same results, holding only a chunk of a
// file at a time. Thread-safe. Besides their errors, a call gives UNAVAILABLE when the servers stay
// unreachable or busy, UNAUTHENTICATED, DEADLINE_EXCEEDED, and DATA_LOSS when an answer is broken.
class Client {
 public:
  // Connects at the first call.
  explicit Client(ClientOptions options);

  // After a failure, `sink` may hold a part of the result.
  absl::StatusOr<v1::Report> Convert(const ModelSource& source, const v1::ConvertOptions& options,
                                     ModelSink& sink, const CallObserver& observer = {}) const;

  absl::StatusOr<v1::Inspection> Inspect(const ModelSource& source,
                                         const v1::ConvertOptions& options, bool with_graph_json,
                                         const CallObserver& observer = {}) const;

  absl::StatusOr<v1::GetCapabilitiesResponse> GetCapabilities() const;

 private:
  using Attempt =
      std::function<absl::Status(const std::shared_ptr<grpc::Channel>&, grpc::ClientContext&)>;

  absl::Status WithRetries(const Attempt& attempt) const;
  template <typename Request, typename Response, typename Method>
  absl::StatusOr<Response> Stream(Method method, Request request, const ModelSource& source,
                                  ModelSink& sink, const CallObserver& observer) const;

  const ClientOptions options_;
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
  mutable std::atomic<size_t> next_channel_;
};

}  // namespace thaw
