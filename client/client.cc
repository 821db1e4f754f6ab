#include "client/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "core/base/chunks.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "thaw/v1/converter_service.grpc.pb.h"

namespace thaw {
namespace {

using Stub = v1::ConverterService::Stub;

// A report lists every input and output, so it can pass gRPC's default of 4 MiB.
constexpr int kMaxResponseBytes = 256 << 20;
constexpr int kConnectTimeoutMs = 10'000;
// Finds out a server that vanished in the middle of a call.
constexpr int kKeepaliveMs = 60'000;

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
  // Chunks come in order.
  absl::Status Write(int /*file*/, int64_t /*offset*/, std::string_view bytes) override {
    text_ += bytes;
    return absl::OkStatus();
  }
  std::string Take() { return std::move(text_); }

 private:
  std::string text_;
};

// One call of Convert or Inspect, whose messages differ only in the header and the last response.
template <typename Request, typename Response>
class Call {
 public:
  using Stream = std::unique_ptr<grpc::ClientReaderWriter<Request, Response>>;

  Call(Stub& stub, Stream (Stub::*method)(grpc::ClientContext*), ModelSink& sink,
       const CallObserver& observer)
      : stream_((stub.*method)(&context_)), result_(sink), observer_(observer) {}

  // Adds the files to the header in `request`, and returns the last response.
  absl::StatusOr<Response> Run(Request request, const ModelSource& source) {
    for (const ModelFile& file : source.files) {
      v1::FileInfo& info = *request.mutable_header()->add_files();
      info.set_name(Escaped(file.name));
      info.set_size(std::ssize(file.content));
    }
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
      for (std::string_view rest = source.files[file].content.bytes(); !rest.empty();) {
        const std::string_view bytes = rest.substr(0, kChunkBytes);
        chunk.mutable_data()->assign(bytes);
        rest.remove_prefix(bytes.size());
        sent += bytes.size();
        if (!stream_->Write(request)) return;
        Progress("upload", static_cast<double>(sent) / static_cast<double>(total));
      }
    }
    stream_->WritesDone();
  }

  absl::Status Take(const Response& response) {
    if (response.has_progress()) {
      Progress(response.progress().stage(), response.progress().fraction());
    } else if (response.has_diagnostic()) {
      if (observer_.on_diagnostic) observer_.on_diagnostic(response.diagnostic());
    } else if (response.has_result()) {
      for (const v1::FileInfo& file : response.result().files()) {
        THAW_RETURN_IF_ERROR(OfAnswer(result_.Declare(file.name(), file.size())));
      }
    } else if (response.has_chunk()) {
      const v1::Chunk& chunk = response.chunk();
      THAW_RETURN_IF_ERROR(OfAnswer(result_.Append(chunk.file(), chunk.data())));
      Progress("download", static_cast<double>(result_.received_bytes()) /
                               static_cast<double>(result_.declared_bytes()));
    }
    return absl::OkStatus();
  }

  void Progress(std::string_view stage, double fraction) const {
    if (observer_.on_progress) observer_.on_progress(stage, fraction);
  }

  grpc::ClientContext context_;
  Stream stream_;
  ChunkAssembler result_;
  const CallObserver& observer_;
  bool has_uploaded_ = false;
};

}  // namespace

Client::Client(const Address& server) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  // Despite its name, this bounds an attempt to connect.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC would send even a loopback call to the environment's proxy.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, server.IsLoopback() ? 0 : 1);
  channel_ = grpc::CreateCustomChannel("dns:///" + ToString(server),
                                       grpc::InsecureChannelCredentials(), arguments);
}

absl::StatusOr<v1::Report> Client::Convert(const ModelSource& source,
                                           const v1::ConvertOptions& options, ModelSink& sink,
                                           const CallObserver& observer) const {
  v1::ConvertRequest request;
  *request.mutable_header()->mutable_options() = options;
  Stub stub(channel_);
  absl::StatusOr<v1::ConvertResponse> last =
      Call<v1::ConvertRequest, v1::ConvertResponse>(stub, &Stub::Convert, sink, observer)
          .Run(std::move(request), source);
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
  Stub stub(channel_);
  StringSink graph_json;
  absl::StatusOr<v1::InspectResponse> last =
      Call<v1::InspectRequest, v1::InspectResponse>(stub, &Stub::Inspect, graph_json, observer)
          .Run(std::move(request), source);
  THAW_RETURN_IF_ERROR(last.status());
  if (!last->has_inspection()) return BrokenAnswer("it has no inspection");
  last->mutable_inspection()->set_graph_json(graph_json.Take());
  return std::move(*last->mutable_inspection());
}

absl::StatusOr<v1::GetCapabilitiesResponse> Client::GetCapabilities() const {
  grpc::ClientContext context;
  v1::GetCapabilitiesResponse response;
  THAW_RETURN_IF_ERROR(FromGrpc(Stub(channel_).GetCapabilities(&context, {}, &response)));
  return response;
}

}  // namespace thaw
