#include "server/job/request.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/base/text.h"
#include "server/pool/reason.h"

namespace thaw::server {
namespace {

using worker::v1::Job;

constexpr size_t kMaxNameBytes = 4096;

absl::Status NoHeader() { return absl::InvalidArgumentError("the first message must be a header"); }

bool IsRelativePath(const std::string& name) {
  const std::string fenced = Cat("/", name, "/");
  return name.size() <= kMaxNameBytes && name.find('\0') == std::string::npos &&
         std::ranges::none_of(std::array{"//", "/./", "/../"}, [&](const char* part) {
           return fenced.find(part) != std::string::npos;
         });
}

}  // namespace

absl::StatusOr<Job> JobOf(v1::ConvertRequest first) {
  if (!first.has_header()) return NoHeader();
  Job job;
  job.set_allocated_convert(first.release_header());
  return job;
}

absl::StatusOr<Job> JobOf(v1::InspectRequest first) {
  if (!first.has_header()) return NoHeader();
  Job job;
  job.set_allocated_inspect(first.release_header());
  return job;
}

const Files& FilesOf(const Job& job) {
  return job.has_convert() ? job.convert().files() : job.inspect().files();
}

absl::StatusOr<int64_t> CheckedSize(const Files& files, int64_t max_files, int64_t max_bytes) {
  if (files.empty()) return absl::InvalidArgumentError("the header lists no files");
  if (files.size() > max_files) {
    return Because("max-files", absl::ResourceExhaustedError(Cat("the model has ", files.size(),
                                                                 " files; the server's limit is ",
                                                                 max_files, " (--max-files)")));
  }
  std::set<std::string_view> names;
  int64_t room = max_bytes;
  for (const v1::FileInfo& file : files) {
    const auto refusal = [&](std::string_view why) {
      return absl::InvalidArgumentError(Cat("the file '", Escaped(file.name()), "' ", why));
    };
    if (!IsRelativePath(file.name())) return refusal("is not named by a path inside the model");
    if (!names.insert(file.name()).second) return refusal("is listed twice");
    if (file.size() < 0) return refusal("has a negative size");
    if (file.size() > room) {
      return Because("max-upload", absl::ResourceExhaustedError(
                                       Cat("the model is larger than the server's limit of ",
                                           max_bytes, " bytes (--max-upload)")));
    }
    room -= file.size();
  }
  return max_bytes - room;
}

absl::Status Append(const v1::Chunk& chunk, ChunkAssembler& model) {
  return model.Append(chunk.file(), chunk.data(),
                      chunk.has_crc32() ? std::optional(chunk.crc32()) : std::nullopt);
}

}  // namespace thaw::server
