// Converts a model in this process or, given an address, through a thaw-server.
//
//   convert-model MODEL OUT.onnx [HOST:PORT]
#include <filesystem>
#include <iostream>
#include <optional>

#include "client/client.h"
#include "core/base/file_sink.h"
#include "core/base/local_model.h"
#include "core/base/status.h"
#include "core/convert.h"

namespace {

absl::Status ConvertFile(const char* from, const char* to,
                         const std::optional<thaw::Address>& server) {
  const absl::StatusOr<thaw::LocalModel> model = thaw::MapLocalModel(from);
  THAW_RETURN_IF_ERROR(model.status());
  thaw::v1::ConvertOptions options;
  options.set_output_name(std::filesystem::path(to).filename().string());
  thaw::FileSink sink(to, model->ids);
  if (server) {
    const thaw::Client client({.servers = {*server}});
    THAW_RETURN_IF_ERROR(client.Convert(model->source, options, sink).status());
  } else {
    thaw::Listener silent;
    THAW_RETURN_IF_ERROR(thaw::Convert(model->source, options, sink, silent).status());
  }
  return sink.Commit();
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<thaw::Address> server =
      argc == 4 ? thaw::Address::Parse(argv[3]) : std::nullopt;
  if (argc != 3 && !server) {
    std::cerr << "usage: convert-model MODEL OUT.onnx [HOST:PORT]\n";
    return 2;
  }
  const absl::Status status = ConvertFile(argv[1], argv[2], server);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
