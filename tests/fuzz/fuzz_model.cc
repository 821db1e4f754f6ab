// The libFuzzer targets, chosen by $THAW_FUZZ. Each reads its input as a model, and converts it.
// An input is the model's parts with kSeparator between them:
//   graph_def    the file
//   saved_model  saved_model.pb, variables.index, the variables' data
//   bundle       a checkpoint's .index, data and .meta
//   request      a call's messages, which pass the server's checks and are run as a worker does;
//                as Inspect if the header asks for the graph, and else as Convert
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/base/chunks.h"
#include "core/base/spool.h"
#include "core/base/status.h"
#include "core/convert.h"
#include "server/job/request.h"
#include "server/job/run.h"

namespace thaw {
namespace {

using Strings = std::vector<std::string>;

constexpr const char* kSeparator = "\n--part--\n";
constexpr int64_t kMostBytes = 16 << 20;
constexpr Limits kLimits{
    .max_unpacked_bytes = kMostBytes, .max_nodes = 20'000, .max_folded_bytes = kMostBytes};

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
void CheckNoFault(const absl::Status& status) {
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
  const Environment environment{.limits = kLimits,
                                .open_scratch_file = [] { return Scratch().Release(); }};
  NullSink sink;
  Listener listener;
  CheckNoFault(Convert(source, {}, sink, listener, environment).status());
}

template <typename Request>
absl::Status Serve(const Strings& messages) {
  Request request;
  if (!request.ParseFromString(messages.front())) return absl::OkStatus();
  absl::StatusOr<worker::v1::Job> job = server::JobOf(request);
  THAW_RETURN_IF_ERROR(job.status());
  const server::Files& listed = server::FilesOf(*job);
  THAW_RETURN_IF_ERROR(server::CheckedSize(listed, kLimits.max_files, kMostBytes).status());

  Spool spool(Scratch());
  ChunkAssembler model(spool);
  for (const v1::FileInfo& file : listed) {
    THAW_RETURN_IF_ERROR(model.Declare(file.name(), file.size()));
  }
  for (size_t i = 1; i < messages.size(); ++i) {
    if (!request.ParseFromString(messages[i])) break;
    const absl::StatusOr<const v1::Chunk*> chunk = server::ChunkOf(request);
    THAW_RETURN_IF_ERROR(chunk.ok() ? server::Append(**chunk, model) : chunk.status());
  }
  THAW_RETURN_IF_ERROR(model.CheckWhole());

  job->set_threads(1);
  *job->mutable_limits() = server::LimitsOfJob(kLimits, kMostBytes);
  std::vector<File> files;
  files.emplace_back(dup(spool.file().descriptor()));
  while (files.size() < server::kFilesOfJob) files.push_back(Scratch());
  Listener listener;
  worker::v1::Outcome outcome;
  return server::RunJob(*job, std::move(files), listener, outcome);
}

void Fuzz(std::string_view target, const Strings& parts) {
  if (target == "saved_model") {
    ConvertFiles(
        {"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"},
        parts);
  } else if (target == "bundle") {
    ConvertFiles({"m.index", "m.data-00000-of-00001", "m.meta"}, parts);
  } else if (target == "request") {
    v1::InspectRequest first;
    const bool is_inspect =
        first.ParseFromString(parts.front()) && first.header().with_graph_json();
    CheckNoFault(is_inspect ? Serve<v1::InspectRequest>(parts) : Serve<v1::ConvertRequest>(parts));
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
