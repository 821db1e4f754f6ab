#include "server/grpc_server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/random.h>

#include <algorithm>
#include <functional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/chunks.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "health.pb.h"
#include "server/job/request.h"
#include "server/log.h"
#include "server/pool/reason.h"
#include "server/pool/watchdog.h"
#include "server/tls.h"
#include "thaw/v1/converter_service.grpc.pb.h"

namespace thaw::server {
namespace {

using Clock = std::chrono::steady_clock;

// A status travels in a header, and clients drop a call whose headers are large.
constexpr size_t kMaxStatusBytes = 1000;
constexpr const char* kRequestId = "x-request-id";
// Each open call has a thread.
constexpr int kMaxCallsPerConnection = 256;
constexpr int kIdleThreads = 8;
constexpr const char* kRetryAfterMs = "250";
// Finds out a caller that vanished, and so frees its place.
constexpr int kKeepaliveMs = 60'000;
constexpr int kShortestClientKeepaliveMs = 10'000;
// For the last responses to leave, after their calls have given up their places.
constexpr std::chrono::seconds kFlushTime(1);
constexpr const char* kStalled =
    "the caller stalled for longer than the server's limit (--stall-seconds)";

// Ends a read or a write that another thread is held in. TryCancel would not tell the caller why.
void BreakOff(grpc::ServerContext& context) {
  grpc_call_cancel_with_status(context.c_call(), GRPC_STATUS_DEADLINE_EXCEEDED, kStalled, nullptr);
}

template <typename Request, typename Response>
class StreamCaller final : public Caller {
 public:
  StreamCaller(grpc::ServerContext& context, grpc::ServerReaderWriter<Response, Request>& stream,
               Watchdog& watchdog)
      : context_(context), stream_(stream), stall_(watchdog, [&context] { BreakOff(context); }) {}

  absl::Status Serve(const Backend& backend) {
    stall_.Restart();
    absl::Status status = ServeFromHeader(backend);
    if (status.ok() || !stall_.has_expired()) return status;
    return Because("stalled", absl::DeadlineExceededError(kStalled));
  }

  absl::StatusOr<const v1::Chunk*> ReadChunk() override {
    if (!stream_.Read(&request_)) return nullptr;
    // A trickle must not keep a place for ever.
    bytes_since_restart_ += std::ssize(request_.chunk().data());
    if (bytes_since_restart_ >= kChunkBytes) {
      bytes_since_restart_ = 0;
      stall_.Restart();
    }
    return ChunkOf(request_);
  }

  bool IsCancelled() override { return context_.IsCancelled(); }
  void KeepWaiting() override { stall_.Stop(); }

  bool Send(const v1::Accepted& part) override { return SendAs(&Response::mutable_accepted, part); }
  bool Send(const v1::Progress& part) override { return SendAs(&Response::mutable_progress, part); }
  bool Send(const v1::Diagnostic& part) override {
    return SendAs(&Response::mutable_diagnostic, part);
  }
  bool Send(const v1::ResultHeader& part) override {
    return SendAs(&Response::mutable_result, part);
  }

  bool Send(v1::Chunk& chunk) override {
    Response response;
    response.mutable_chunk()->Swap(&chunk);
    const bool is_sent = Write(response);
    response.mutable_chunk()->Swap(&chunk);
    return is_sent;
  }

  bool Send(const worker::v1::Outcome& outcome) override {
    if constexpr (kIsConvert) {
      return SendAs(&Response::mutable_report, outcome.report());
    } else {
      return SendAs(&Response::mutable_inspection, outcome.inspection());
    }
  }

 private:
  static constexpr bool kIsConvert = std::is_same_v<Request, v1::ConvertRequest>;

  template <typename Part>
  bool SendAs(Part* (Response::*field)(), const Part& part) {
    Response response;
    *(response.*field)() = part;
    return Write(response);
  }

  bool Write(const Response& response) {
    stall_.Restart();
    // More follows these at once, so a small result leaves in one packet with its status.
    grpc::WriteOptions options;
    if (!response.has_accepted() && !response.has_progress()) options.set_buffer_hint();
    return stream_.Write(response, options);
  }

  absl::Status ServeFromHeader(const Backend& backend) {
    if (!stream_.Read(&request_)) {
      if (IsCancelled()) return absl::CancelledError("the caller is gone");
      request_.Clear();
    }
    absl::StatusOr<worker::v1::Job> job = JobOf(std::exchange(request_, {}));
    return job.ok() ? ServeCall(backend, *std::move(job), *this) : job.status();
  }

  grpc::ServerContext& context_;
  grpc::ServerReaderWriter<Response, Request>& stream_;
  Request request_;
  Watchdog::Timer stall_;
  int64_t bytes_since_restart_ = 0;
};

// Empty unless the caller sent it.
std::string Header(const grpc::ServerContext& context, const char* name) {
  const auto found = context.client_metadata().find(name);
  if (found == context.client_metadata().end()) return "";
  return {found->second.data(), found->second.size()};
}

// A header that names a request or a trace; empty if it is anything more than a short word.
std::string IdHeader(const grpc::ServerContext& context, const char* name) {
  constexpr size_t kLongest = 128;
  std::string id = Header(context, name);
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  return id.size() <= kLongest && std::ranges::all_of(id, is_plain) ? id : "";
}

std::string RequestId(const grpc::ServerContext& context) {
  std::string id = IdHeader(context, kRequestId);
  if (!id.empty()) return id;
  uint64_t random = 0;
  if (getentropy(&random, sizeof(random)) != 0) return "";
  return absl::StrCat(absl::Hex(random, absl::kZeroPad16));
}

// Empty for a call that the server did not turn away.
std::string RefusalReason(const absl::Status& status) {
  std::string reason = ReasonOf(status);
  if (!reason.empty()) return reason;
  if (absl::IsDataLoss(status)) return "bad-checksum";
  if (absl::IsResourceExhausted(status)) return "limit-exceeded";
  return absl::IsInvalidArgument(status) ? "bad-request" : "";
}

class Service final : public v1::ConverterService::Service {
 public:
  Service(const Backend& backend, Tokens& tokens, v1::GetCapabilitiesResponse capabilities)
      : backend_(backend),
        tokens_(tokens),
        capabilities_(std::move(capabilities)),
        watchdog_(std::chrono::seconds(backend.config.stall_seconds)) {}

  grpc::Status Convert(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::ConvertResponse, v1::ConvertRequest>* stream) override {
    return Handle("Convert", *context,
                  [&] { return StreamCaller(*context, *stream, watchdog_).Serve(backend_); });
  }

  grpc::Status Inspect(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::InspectResponse, v1::InspectRequest>* stream) override {
    return Handle("Inspect", *context,
                  [&] { return StreamCaller(*context, *stream, watchdog_).Serve(backend_); });
  }

  grpc::Status GetCapabilities(grpc::ServerContext* context,
                               const v1::GetCapabilitiesRequest* /*request*/,
                               v1::GetCapabilitiesResponse* response) override {
    return Handle("GetCapabilities", *context, [&] {
      *response = capabilities_;
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status Handle(const std::string& method, grpc::ServerContext& context,
                      const std::function<absl::Status()>& serve) {
    const Clock::time_point start = Clock::now();
    const std::string id = RequestId(context);
    const std::string peer = context.peer();
    context.AddTrailingMetadata(kRequestId, id);
    absl::Status status = tokens_.Check(Header(context, "authorization"));
    if (status.ok()) status = serve();
    if (absl::IsCancelled(status) && context.deadline() <= std::chrono::system_clock::now()) {
      status = absl::DeadlineExceededError("the caller's deadline passed");
    }

    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    const std::string message = Escaped(std::string(status.message().substr(0, kMaxStatusBytes)));
    const std::string reason = RefusalReason(status);
    backend_.metrics.CountRequest(method, status.code(), seconds);
    if (!reason.empty()) backend_.metrics.CountRefusal(reason);
    // A refusal quotes the caller's model, which is not the log's business.
    const bool is_ours = absl::IsInternal(status) || absl::IsUnavailable(status);
    Log(absl::IsInternal(status) ? Level::kError : Level::kInfo, "call",
        {{"request_id", id},
         {"traceparent", IdHeader(context, "traceparent")},
         {"method", method},
         {"peer", peer},
         {"status", absl::StatusCodeToString(status.code())},
         {"reason", reason},
         {"error", is_ours ? message : ""},
         {"seconds", seconds}});
    if (absl::IsUnavailable(status)) {
      context.AddTrailingMetadata("grpc-retry-pushback-ms", kRetryAfterMs);
    }
    return {static_cast<grpc::StatusCode>(status.code()), message};
  }

  const Backend backend_;
  Tokens& tokens_;
  const v1::GetCapabilitiesResponse capabilities_;
  Watchdog watchdog_;
};

}  // namespace

GrpcServer::GrpcServer(const Backend& backend, Tokens& tokens,
                       v1::GetCapabilitiesResponse capabilities)
    : config_(backend.config),
      admission_(backend.admission),
      service_(std::make_unique<Service>(backend, tokens, std::move(capabilities))) {}

GrpcServer::~GrpcServer() = default;

absl::StatusOr<int> GrpcServer::Listen() {
  const Address& address = config_.listen;
  const absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> credentials =
      MakeCredentials(config_);
  THAW_RETURN_IF_ERROR(credentials.status());
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Links the health service's messages in, for reflection to describe.
  std::ignore = grpc::health::v1::HealthCheckRequest::descriptor();

  grpc::ServerBuilder builder;
  // Otherwise a second server on the same port would start, and take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestClientKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  // Clients then connect anew, and find new replicas. Calls under way go on.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, config_.connection_seconds * 1000);
  // With gRPC's default of 2, most calls would start a thread and end it.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  int port = 0;
  builder.AddListeningPort(ToString(address), *credentials, &port);
  builder.RegisterService(service_.get());
  server_ = builder.BuildAndStart();
  if (server_ == nullptr || port == 0) {
    return absl::UnavailableError(
        Cat("cannot listen on ", address, "; choose another address with --listen"));
  }
  server_->GetHealthCheckService()->SetServingStatus(v1::ConverterService::service_full_name(),
                                                     true);
  return port;
}

void GrpcServer::Stop(std::chrono::seconds grace) {
  admission_.Close();
  server_->GetHealthCheckService()->Shutdown();
  // Shutdown alone would wait out the grace for any open Health/Watch.
  admission_.WaitUntilEmpty(grace);
  server_->Shutdown(std::chrono::system_clock::now() + kFlushTime);
}

}  // namespace thaw::server
