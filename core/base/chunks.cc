#include "core/base/chunks.h"

#include <isa-l/crc.h>

#include <limits>

#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw {

uint32_t ExtendCrc32(uint32_t crc32, std::string_view bytes) {
  return crc32_gzip_refl(crc32, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

absl::Status ChunkAssembler::Declare(std::string_view name, int64_t size) {
  if (size < 0 || size > std::numeric_limits<int64_t>::max() - declared_bytes_) {
    return absl::InvalidArgumentError(Cat("'", Escaped(name), "' cannot have ", size, " bytes"));
  }
  const absl::StatusOr<int> file = sink_.Create(name, size);
  THAW_RETURN_IF_ERROR(file.status());
  parts_.push_back({.in_sink = *file, .size = size});
  declared_bytes_ += size;
  return absl::OkStatus();
}

absl::Status ChunkAssembler::Append(int file, std::string_view bytes,
                                    std::optional<uint32_t> crc32) {
  if (file < 0 || file >= std::ssize(parts_)) {
    return absl::InvalidArgumentError(
        Cat("a chunk is for file ", file, ", but the header lists ", parts_.size()));
  }
  Part& part = parts_[file];
  if (std::ssize(bytes) > part.size - part.received) {
    return absl::InvalidArgumentError(
        Cat("file ", file, " has more than the ", part.size, " bytes that the header gives"));
  }
  part.crc32 = ExtendCrc32(part.crc32, bytes);
  if (crc32 && *crc32 != part.crc32) {
    return absl::DataLossError(Cat("the chunk at byte ", part.received, " of file ", file,
                                   " does not match its checksum"));
  }
  THAW_RETURN_IF_ERROR(sink_.Write(part.in_sink, part.received, bytes));
  part.received += std::ssize(bytes);
  received_bytes_ += std::ssize(bytes);
  return absl::OkStatus();
}

absl::Status ChunkAssembler::CheckWhole() const {
  if (received_bytes_ == declared_bytes_) return absl::OkStatus();
  return absl::InvalidArgumentError(Cat("the stream ended after ", received_bytes_, " of the ",
                                        declared_bytes_, " bytes that the header gives"));
}

}  // namespace thaw
