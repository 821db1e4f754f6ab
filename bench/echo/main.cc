// grpc_echo FILE REPEATS: prints the seconds that bare gRPC takes to send the file over loopback
// and as many bytes back, once for each repeat. Nothing is stored or checked.
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "core/base/chunks.h"
#include "core/base/local_model.h"
#include "core/base/text.h"
#include "thaw/v1/converter_service.grpc.pb.h"

namespace thaw {
namespace {

class Echo final : public v1::ConverterService::Service {
  grpc::Status Convert(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::ConvertResponse, v1::ConvertRequest>* stream) override {
    std::vector<int64_t> sizes;
    v1::ConvertRequest request;
    while (stream->Read(&request)) sizes.push_back(std::ssize(request.chunk().data()));
    v1::ConvertResponse response;
    for (const int64_t size : sizes) {
      response.mutable_chunk()->mutable_data()->resize(size);
      stream->Write(response);
    }
    return grpc::Status::OK;
  }
};

bool RoundTrip(v1::ConverterService::Stub& stub, std::string_view bytes) {
  grpc::ClientContext context;
  const auto stream = stub.Convert(&context);
  v1::ConvertRequest request;
  for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
    request.mutable_chunk()->mutable_data()->assign(bytes.substr(at, kChunkBytes));
    stream->Write(request);
  }
  stream->WritesDone();
  size_t received = 0;
  for (v1::ConvertResponse response; stream->Read(&response);)
    received += response.chunk().data().size();
  return stream->Finish().ok() && received == bytes.size();
}

int Run(const char* path, int repeats) {
  const absl::StatusOr<LocalModel> model = MapLocalModel(path);
  if (!model.ok()) return EXIT_FAILURE;
  Echo echo;
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&echo)
                          .BuildAndStart();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  v1::ConverterService::Stub stub(grpc::CreateCustomChannel(
      Cat("127.0.0.1:", port), grpc::InsecureChannelCredentials(), arguments));
  for (int i = 0; i < repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    if (!RoundTrip(stub, model->source.files.front().content.bytes())) return EXIT_FAILURE;
    std::printf("%f\n",
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace thaw

int main(int argc, char** argv) {
  int repeats = 0;
  return argc == 3 && absl::SimpleAtoi(argv[2], &repeats) ? thaw::Run(argv[1], repeats)
                                                          : EXIT_FAILURE;
}
