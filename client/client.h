// The C++ client of a thaw-server.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/address.h"
#include "core/base/model_sink.h"
#include "core/base/model_source.h"
#include "thaw/v1/converter_service.pb.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace thaw {

// Either may be empty. They run on the thread that made the call.
struct CallObserver {
  // The stages are the server's, with "upload" before them and "download" after.
  std::function<void(std::string_view stage, double fraction)> on_progress;
  std::function<void(const v1::Diagnostic& diagnostic)> on_diagnostic;
};

// Does what thaw::Convert and thaw::Inspect do, with the same results, holding only a chunk of a
// file at a time. Thread-safe. Besides their errors, a call gives UNAVAILABLE when the server is
// unreachable, busy or stopping, and DATA_LOSS when its answer breaks the protocol.
class Client {
 public:
  // Connects at the first call.
  explicit Client(const Address& server);

  // After a failure, `sink` may hold a part of the result.
  absl::StatusOr<v1::Report> Convert(const ModelSource& source, const v1::ConvertOptions& options,
                                     ModelSink& sink, const CallObserver& observer = {}) const;

  absl::StatusOr<v1::Inspection> Inspect(const ModelSource& source,
                                         const v1::ConvertOptions& options, bool with_graph_json,
                                         const CallObserver& observer = {}) const;

  absl::StatusOr<v1::GetCapabilitiesResponse> GetCapabilities() const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace thaw
