#include "client/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/chunks.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "thaw/v1/converter_service.grpc.pb.h"

namespace thaw {
namespace {

using std::chrono::milliseconds;
using Clock = std::chrono::system_clock;
using Stub = v1::ConverterService::Stub;

// A report lists every input and output, so it can pass gRPC's default of 4 MiB.
constexpr int kMaxResponseBytes = 256 << 20;
constexpr int kConnectTimeoutMs = 10'000;
// Finds out a server that vanished in the middle of a call.
constexpr int kKeepaliveMs = 60'000;
constexpr int kLookAgainMs = 1'000;
constexpr milliseconds kFirstPause(100);
constexpr milliseconds kLongestPause(5'000);

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::Status BrokenAnswer(std::string_view how) {
  return absl::DataLossError(Cat("the server's answer is broken: ", how));
}

// The assembler blames the sender of the chunks, which here is the server.
absl::Status OfAnswer(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ? BrokenAnswer(std::string(status.message())) : status;
}

class StringSink final : public ModelSink {
 public:
  absl::StatusOr<int> Create(std::string_view /*name*/, int64_t /*size*/) override { return 0; }
  // Chunks come in order, and from the start again after a retry.
  absl::Status Write(int /*file*/, int64_t offset, std::string_view bytes) override {
    text_.resize(offset);
    text_ += bytes;
    return absl::OkStatus();
  }
  std::string Take() { return std::move(text_); }

 private:
  std::string text_;
};

// Lets a second attempt write over the files of one that broke off in its download.
class RestartableSink final : public ModelSink {
 public:
  explicit RestartableSink(ModelSink& sink) : sink_(sink) {}

  void Restart() { next_ = 0; }
  absl::Status CheckAllRewritten() const {
    return next_ == files_.size() ? absl::OkStatus() : Changed();
  }

  absl::StatusOr<int> Create(std::string_view name, int64_t size) override {
    if (next_ == files_.size()) {
      const absl::StatusOr<int> number = sink_.Create(name, size);
      THAW_RETURN_IF_ERROR(number.status());
      files_.push_back({.name = std::string(name), .size = size, .number = *number});
    }
    const Created& file = files_[next_++];
    if (file.name != name || file.size != size) return Changed();
    return file.number;
  }

  absl::Status Write(int file, int64_t offset, std::string_view bytes) override {
    return sink_.Write(file, offset, bytes);
  }

 private:
  struct Created {
    std::string name;
    int64_t size = 0;
    int number = 0;
  };

  static absl::Status Changed() {
    return BrokenAnswer("its files differ from the first attempt's");
  }

  ModelSink& sink_;
  std::vector<Created> files_;
  size_t next_ = 0;
};

std::shared_ptr<grpc::Channel> Connect(const Address& server, const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  arguments.SetLoadBalancingPolicyName("round_robin");
  // Despite its name, this bounds an attempt to connect.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstPause.count());
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLookAgainMs);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, kLookAgainMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC would send even a loopback call to the environment's proxy.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, server.IsLoopback() ? 0 : 1);
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  return grpc::CreateCustomChannel("dns:///" + ToString(server),
                                   options.tls
                                       ? grpc::SslCredentials({.pem_root_certs = options.tls_ca,
                                                               .pem_private_key = options.tls_key,
                                                               .pem_cert_chain = options.tls_cert})
                                       : grpc::InsecureChannelCredentials(),
                                   arguments);
}

// gRPC aborts the process for a header with other bytes.
bool IsWord(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isgraph);
}

absl::Status CheckOptions(const ClientOptions& options) {
  if (options.servers.empty()) return absl::InvalidArgumentError("no server is given");
  if (options.token.empty()) return absl::OkStatus();
  if (!IsWord(options.token)) return absl::UnauthenticatedError("a token is one word of ASCII");
  if (options.tls || std::ranges::all_of(options.servers, &Address::IsLoopback))
    return absl::OkStatus();
  return absl::UnauthenticatedError("without TLS, a token is sent only to loopback");
}

// The pause that the server asks for.
milliseconds Pushback(const grpc::ClientContext& context) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find("grpc-retry-pushback-ms");
  int pause = 0;
  if (found == trailers.end() ||
      !absl::SimpleAtoi({found->second.data(), found->second.size()}, &pause)) {
    return {};
  }
  return std::min<milliseconds>(milliseconds(pause), std::chrono::minutes(1));
}

// Up to half as much again, so that callers who were turned away together do not return together.
milliseconds WithJitter(milliseconds pause) {
  return pause + milliseconds(std::random_device()() % (pause.count() / 2));
}

// One call of Convert or Inspect, whose messages differ only in the header and the last response.
template <typename Request, typename Response>
class Call {
 public:
  using Stream = std::unique_ptr<grpc::ClientReaderWriter<Request, Response>>;

  Call(grpc::ClientContext& context, Stream stream, ModelSink& sink, const CallObserver& observer)
      : context_(context), stream_(std::move(stream)), result_(sink), observer_(observer) {}

  // `request` is the header. Returns the last response.
  absl::StatusOr<Response> Run(const Request& request, const ModelSource& source) {
    // When a write fails, Finish says why.
    stream_->Write(request);
    Response response;
    absl::Status own;
    while (own.ok() && stream_->Read(&response)) {
      if (response.has_accepted()) {
        Upload(source);
      } else {
        own = Take(response);
      }
    }
    if (!own.ok()) context_.TryCancel();
    const absl::Status servers = FromGrpc(stream_->Finish());
    THAW_RETURN_IF_ERROR(own);
    if constexpr (std::is_same_v<Request, v1::ConvertRequest>) {
      if (!servers.ok() && response.has_report()) observer_.on_refusal(response.report());
    }
    THAW_RETURN_IF_ERROR(servers);
    THAW_RETURN_IF_ERROR(OfAnswer(result_.CheckWhole()));
    if (std::is_same_v<Request, v1::ConvertRequest> && result_.declared_bytes() == 0) {
      return BrokenAnswer("it has no result");
    }

    return response;
  }

 private:
  void Upload(const ModelSource& source) {
    if (std::exchange(has_uploaded_, true)) return;
    size_t total = 0;
    for (const ModelFile& file : source.files) total += file.content.size();
    size_t sent = 0;
    Request request;
    v1::Chunk& chunk = *request.mutable_chunk();
    for (int file = 0; file < std::ssize(source.files); ++file) {
      chunk.set_file(file);
      chunk.set_crc32(0);
      for (std::string_view rest = source.files[file].content.bytes(); !rest.empty();) {
        const std::string_view bytes = rest.substr(0, kChunkBytes);
        chunk.mutable_data()->assign(bytes);
        chunk.set_crc32(ExtendCrc32(chunk.crc32(), bytes));
        rest.remove_prefix(bytes.size());
        sent += bytes.size();
        // The last chunk closes our side too.
        grpc::WriteOptions options;
        if (sent == total) options.set_last_message();
        if (!stream_->Write(request, options)) return;
        Progress("upload", static_cast<double>(sent) / static_cast<double>(total));
      }
    }
    if (total == 0) stream_->WritesDone();
  }

  absl::Status Take(const Response& response) {
    if (response.has_progress()) {
      Progress(response.progress().stage(), response.progress().fraction());
    } else if (response.has_diagnostic()) {
      observer_.on_diagnostic(response.diagnostic());
    } else if (response.has_result()) {
      for (const v1::FileInfo& file : response.result().files()) {
        THAW_RETURN_IF_ERROR(OfAnswer(result_.Declare(file.name(), file.size())));
      }
    } else if (response.has_chunk()) {
      const v1::Chunk& chunk = response.chunk();
      THAW_RETURN_IF_ERROR(OfAnswer(
          result_.Append(chunk.file(), chunk.data(),
                         chunk.has_crc32() ? std::optional(chunk.crc32()) : std::nullopt)));
      Progress("download", static_cast<double>(result_.received_bytes()) /
                               static_cast<double>(result_.declared_bytes()));
    }
    return absl::OkStatus();
  }

  void Progress(std::string_view stage, double fraction) const {
    if (observer_.on_progress) observer_.on_progress(stage, fraction);
  }

  grpc::ClientContext& context_;
  Stream stream_;
  ChunkAssembler result_;
  const CallObserver& observer_;
  bool has_uploaded_ = false;
};

}  // namespace

Client::Client(ClientOptions options)
    : options_(std::move(options)), next_channel_(std::random_device()()) {
  for (const Address& server : options_.servers) channels_.push_back(Connect(server, options_));
}

absl::Status Client::WithRetries(const Attempt& attempt) const {
  THAW_RETURN_IF_ERROR(CheckOptions(options_));
  const Clock::time_point deadline =
      options_.timeout ? Clock::now() + *options_.timeout : Clock::time_point::max();
  const size_t first = next_channel_++;
  milliseconds backoff = kFirstPause;
  for (int round = 0;; ++round) {
    absl::Status status;
    milliseconds pause = backoff;
    for (size_t i = 0; i < channels_.size(); ++i) {
      grpc::ClientContext context;
      context.set_deadline(deadline);
      if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
      if (IsWord(options_.traceparent)) context.AddMetadata("traceparent", options_.traceparent);
      status = attempt(channels_[(first + i) % channels_.size()], context);
      // A server that shuts down cancels the calls that it has not begun.
      if (!absl::IsUnavailable(status) && !absl::IsCancelled(status)) return status;
      pause = std::max(pause, Pushback(context));
    }
    if (round >= options_.retries) return absl::UnavailableError(status.message());
    const Clock::time_point resume = Clock::now() + WithJitter(pause);
    if (resume >= deadline) {
      return absl::DeadlineExceededError(Cat("the time is up: ", std::string(status.message())));
    }
    // A channel gets on with connecting only while someone waits for it.
    channels_[(first + round) % channels_.size()]->WaitForConnected(resume);
    std::this_thread::sleep_until(resume);
    backoff = std::min(2 * backoff, kLongestPause);
  }
}

template <typename Request, typename Response, typename Method>
absl::StatusOr<Response> Client::Stream(Method method, Request request, const ModelSource& source,
                                        ModelSink& sink, const CallObserver& observer) const {
  for (const ModelFile& file : source.files) {
    v1::FileInfo& info = *request.mutable_header()->add_files();
    info.set_name(Escaped(file.name));
    info.set_size(std::ssize(file.content));
  }
  RestartableSink result(sink);
  // The observer hears those of the last attempt alone.
  std::vector<v1::Diagnostic> diagnostics;
  std::optional<v1::Report> refusal;
  const CallObserver of_attempt{
      .on_progress = observer.on_progress,
      .on_diagnostic = [&](const v1::Diagnostic& diagnostic) { diagnostics.push_back(diagnostic); },
      .on_refusal = [&](const v1::Report& report) { refusal = report; }};
  absl::StatusOr<Response> last;
  const absl::Status status = WithRetries([&](const auto& channel, grpc::ClientContext& context) {
    diagnostics.clear();
    refusal.reset();
    result.Restart();
    Stub stub(channel);
    last = Call<Request, Response>(context, (stub.*method)(&context), result, of_attempt)
               .Run(request, source);
    return last.status();
  });
  if (observer.on_diagnostic) std::ranges::for_each(diagnostics, observer.on_diagnostic);
  if (refusal && observer.on_refusal) observer.on_refusal(*refusal);
  THAW_RETURN_IF_ERROR(status);
  THAW_RETURN_IF_ERROR(result.CheckAllRewritten());
  return last;
}

absl::StatusOr<v1::Report> Client::Convert(const ModelSource& source,
                                           const v1::ConvertOptions& options, ModelSink& sink,
                                           const CallObserver& observer) const {
  v1::ConvertRequest request;
  *request.mutable_header()->mutable_options() = options;
  absl::StatusOr<v1::ConvertResponse> last = Stream<v1::ConvertRequest, v1::ConvertResponse>(
      &Stub::Convert, std::move(request), source, sink, observer);
  THAW_RETURN_IF_ERROR(last.status());
  if (!last->has_report()) return BrokenAnswer("it has no report");
  return std::move(*last->mutable_report());
}

absl::StatusOr<v1::Inspection> Client::Inspect(const ModelSource& source,
                                               const v1::ConvertOptions& options,
                                               bool with_graph_json,
                                               const CallObserver& observer) const {
  v1::InspectRequest request;
  *request.mutable_header()->mutable_options() = options;
  request.mutable_header()->set_with_graph_json(with_graph_json);
  StringSink graph_json;
  absl::StatusOr<v1::InspectResponse> last = Stream<v1::InspectRequest, v1::InspectResponse>(
      &Stub::Inspect, std::move(request), source, graph_json, observer);
  THAW_RETURN_IF_ERROR(last.status());
  if (!last->has_inspection()) return BrokenAnswer("it has no inspection");
  last->mutable_inspection()->set_graph_json(graph_json.Take());
  return std::move(*last->mutable_inspection());
}

absl::StatusOr<v1::GetCapabilitiesResponse> Client::GetCapabilities() const {
  v1::GetCapabilitiesResponse response;
  THAW_RETURN_IF_ERROR(WithRetries([&](const auto& channel, grpc::ClientContext& context) {
    return FromGrpc(Stub(channel).GetCapabilities(&context, {}, &response));
  }));
  return response;
}

}  // namespace thaw
