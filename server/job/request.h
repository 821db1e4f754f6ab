// The checks of what a caller sends.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/chunks.h"
#include "thaw/worker/v1/job.pb.h"

namespace thaw::server {

using Files = google::protobuf::RepeatedPtrField<v1::FileInfo>;

// The job that a call's first message asks for.
absl::StatusOr<worker::v1::Job> JobOf(v1::ConvertRequest first);
absl::StatusOr<worker::v1::Job> JobOf(v1::InspectRequest first);

// The model's, as the header lists them.
const Files& FilesOf(const worker::v1::Job& job);

// The sum of the files' sizes, if their names are sound and they are within the limits.
absl::StatusOr<int64_t> CheckedSize(const Files& files, int64_t max_files, int64_t max_bytes);

// The content of any later message.
template <typename Request>
absl::StatusOr<const v1::Chunk*> ChunkOf(const Request& request) {
  if (!request.has_chunk()) return absl::InvalidArgumentError("only chunks may follow the header");
  return &request.chunk();
}

absl::Status Append(const v1::Chunk& chunk, ChunkAssembler& model);

}  // namespace thaw::server
