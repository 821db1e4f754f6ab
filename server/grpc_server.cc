#include "server/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <string>
#include <type_traits>
#include <utility>

#include "core/base/text.h"
#include "health.pb.h"
#include "server/log.h"
#include "thaw/v1/converter_service.grpc.pb.h"

namespace thaw::server {
namespace {

using Clock = std::chrono::steady_clock;

// A status travels in a header, and clients drop a call whose headers are large.
constexpr size_t kMaxStatusBytes = 1000;
constexpr const char* kRetryAfterMs = "250";
// Finds out a caller that vanished, and so frees its place.
constexpr int kKeepaliveMs = 60'000;
constexpr int kShortestClientKeepaliveMs = 10'000;
// For the last responses to leave, after their calls have given up their places.
constexpr std::chrono::seconds kFlushTime(1);

template <typename Request, typename Response>
class StreamCaller final : public Caller {
 public:
  StreamCaller(grpc::ServerContext& context, grpc::ServerReaderWriter<Response, Request>& stream)
      : context_(context), stream_(stream) {}

  absl::Status Serve(const Backend& backend) {
    if (!stream_.Read(&request_) || !request_.has_header()) {
      return absl::InvalidArgumentError("the first message must be a header");
    }
    worker::v1::Job job;
    if constexpr (kIsConvert) {
      job.set_allocated_convert(request_.release_header());
    } else {
      job.set_allocated_inspect(request_.release_header());
    }
    return ServeCall(backend, std::move(job), *this);
  }

  absl::StatusOr<const v1::Chunk*> ReadChunk() override {
    if (!stream_.Read(&request_)) return nullptr;
    if (!request_.has_chunk())
      return absl::InvalidArgumentError("only chunks may follow the header");
    return &request_.chunk();
  }

  bool IsCancelled() override { return context_.IsCancelled(); }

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
    const bool is_sent = stream_.Write(response);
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
    return stream_.Write(response);
  }

  grpc::ServerContext& context_;
  grpc::ServerReaderWriter<Response, Request>& stream_;
  Request request_;
};

class Service final : public v1::ConverterService::Service {
 public:
  Service(const Backend& backend, v1::GetCapabilitiesResponse capabilities)
      : backend_(backend), capabilities_(std::move(capabilities)) {}

  grpc::Status Convert(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::ConvertResponse, v1::ConvertRequest>* stream) override {
    const Clock::time_point start = Clock::now();
    return Finish("Convert", start, *context, StreamCaller(*context, *stream).Serve(backend_));
  }

  grpc::Status Inspect(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<v1::InspectResponse, v1::InspectRequest>* stream) override {
    const Clock::time_point start = Clock::now();
    return Finish("Inspect", start, *context, StreamCaller(*context, *stream).Serve(backend_));
  }

  grpc::Status GetCapabilities(grpc::ServerContext* context,
                               const v1::GetCapabilitiesRequest* /*request*/,
                               v1::GetCapabilitiesResponse* response) override {
    const Clock::time_point start = Clock::now();
    *response = capabilities_;
    return Finish("GetCapabilities", start, *context, absl::OkStatus());
  }

 private:
  grpc::Status Finish(const std::string& method, Clock::time_point start,
                      grpc::ServerContext& context, const absl::Status& status) const {
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    const std::string message = Escaped(std::string(status.message().substr(0, kMaxStatusBytes)));
    backend_.metrics.CountRequest(method, status.code(), seconds);
    // A refusal quotes the caller's model, which is not the log's business.
    const bool is_ours = absl::IsInternal(status) || absl::IsUnavailable(status);
    Log(Cat(method, " from ", context.peer(), ": ", absl::StatusCodeToString(status.code()), " in ",
            seconds, " s", is_ours ? ": " + message : ""));
    if (absl::IsUnavailable(status)) {
      context.AddTrailingMetadata("grpc-retry-pushback-ms", kRetryAfterMs);
    }
    return {static_cast<grpc::StatusCode>(status.code()), message};
  }

  const Backend backend_;
  const v1::GetCapabilitiesResponse capabilities_;
};

}  // namespace

GrpcServer::GrpcServer(const Backend& backend, v1::GetCapabilitiesResponse capabilities)
    : admission_(backend.admission),
      service_(std::make_unique<Service>(backend, std::move(capabilities))) {}

GrpcServer::~GrpcServer() = default;

absl::StatusOr<int> GrpcServer::Listen(const Address& address) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Links the health service's messages in, for reflection to describe.
  grpc::health::v1::HealthCheckRequest::descriptor();

  grpc::ServerBuilder builder;
  // Otherwise a second server on the same port would start, and take half of the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestClientKeepaliveMs);
  int port = 0;
  builder.AddListeningPort(ToString(address), grpc::InsecureServerCredentials(), &port);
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
