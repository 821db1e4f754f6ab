// The libFuzzer targets, chosen by $THAW_FUZZ. Each reads its input as a model, and converts it.
// An input is the model's parts with kSeparator between them:
//   graph_def    the file
//   saved_model  saved_model.pb, variables.index, the variables' data
//   bundle       a checkpoint's .index, data and .meta
//   request      ConvertRequest messages
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/base/chunks.h"
#include "core/base/spool.h"
#include "core/base/status.h"
#include "core/convert.h"
#include "thaw/v1/converter_service.pb.h"

namespace thaw {
namespace {

using Strings = std::vector<std::string>;

constexpr const char* kSeparator = "\n--part--\n";
constexpr int64_t kMostBytes = 16 << 20;

class NullSink final : public ModelSink {
 public:
  absl::StatusOr<int> Create(std::string_view /*name*/, int64_t size) override {
    if (size > kMostBytes) return absl::ResourceExhaustedError("too large");
    return files_++;
  }
  absl::Status Write(int /*file*/, int64_t /*offset*/, std::string_view /*bytes*/) override {
    return absl::OkStatus();
  }

 private:
  int files_ = 0;
};

File Scratch() { return *File::CreateUnnamed(TemporaryFolder()); }

// Any model may be refused, but none may show a fault in thaw.
void ConvertOrRefuse(const ModelSource& source, const v1::ConvertOptions& options) {
  const Environment environment{.limits = {.max_unpacked_bytes = kMostBytes,
                                           .max_nodes = 20'000,
                                           .max_folded_bytes = kMostBytes},
                                .open_scratch_file = [] { return Scratch().Release(); }};
  NullSink sink;
  Listener listener;
  const absl::Status status = Convert(source, options, sink, listener, environment).status();
  if (!absl::IsInternal(status)) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

void ConvertFiles(const Strings& names, const Strings& contents) {
  ModelSource source;
  for (size_t i = 0; i < names.size() && i < contents.size(); ++i) {
    source.files.push_back({.name = names[i], .content = Buffer(contents[i])});
  }
  std::ranges::sort(source.files, {}, &ModelFile::name);
  ConvertOrRefuse(source, {});
}

absl::Status ConvertRequests(const Strings& messages) {
  v1::ConvertRequest first;
  if (!first.ParseFromString(messages.front())) return absl::OkStatus();
  Spool spool(Scratch());
  ChunkAssembler model(spool);
  for (const v1::FileInfo& file : first.header().files()) {
    if (file.size() > kMostBytes - model.declared_bytes()) return absl::OkStatus();
    THAW_RETURN_IF_ERROR(model.Declare(file.name(), file.size()));
  }
  for (size_t i = 1; i < messages.size(); ++i) {
    v1::ConvertRequest request;
    if (!request.ParseFromString(messages[i])) return absl::OkStatus();
    THAW_RETURN_IF_ERROR(model.Append(request.chunk().file(), request.chunk().data()));
  }
  THAW_RETURN_IF_ERROR(model.CheckWhole());
  const absl::StatusOr<ModelSource> source = spool.Map();
  if (source.ok() && !source->files.empty()) ConvertOrRefuse(*source, first.header().options());
  return source.status();
}

void Fuzz(std::string_view target, const Strings& parts) {
  if (target == "saved_model") {
    ConvertFiles(
        {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"},
        parts);
  } else if (target == "bundle") {
    ConvertFiles({"m.index", "m.data-00000-of-00001", "m.meta"}, parts);
  } else if (target == "request") {
    ConvertRequests(parts).IgnoreError();
  } else {
    ConvertFiles({"m.pb"}, parts);
  }
}

}  // namespace
}  // namespace thaw

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const char* target = std::getenv("THAW_FUZZ");
  const std::string input(reinterpret_cast<const char*>(data), size);
  thaw::Fuzz(target != nullptr ? target : "", absl::StrSplit(input, thaw::kSeparator));
  return 0;
}
