// Files as a stream of chunks.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/base/model_sink.h"

namespace thaw {

// Large enough to hide the cost of a message, and within gRPC's default limit.
inline constexpr int64_t kChunkBytes = int64_t{1} << 20;

// The CRC-32 of a file up to the end of `bytes`, given that of what came before, or 0.
uint32_t ExtendCrc32(uint32_t crc32, std::string_view bytes);

// Puts a peer's chunks into a sink, and holds the peer to the sizes that it declared. A peer's
// mistake is INVALID_ARGUMENT, and a wrong checksum DATA_LOSS.
class ChunkAssembler {
 public:
  explicit ChunkAssembler(ModelSink& sink) : sink_(sink) {}

  absl::Status Declare(std::string_view name, int64_t size);
  // `file` counts the calls of Declare.
  absl::Status Append(int file, std::string_view bytes, std::optional<uint32_t> crc32 = {});
  // A stream that was cut off ends as a finished one does; this tells them apart.
  absl::Status CheckWhole() const;

  int64_t declared_bytes() const { return declared_bytes_; }
  int64_t received_bytes() const { return received_bytes_; }

 private:
  struct Part {
    int in_sink = 0;
    int64_t size = 0;
    int64_t received = 0;
    uint32_t crc32 = 0;
  };

  ModelSink& sink_;
  std::vector<Part> parts_;
  int64_t declared_bytes_ = 0;
  int64_t received_bytes_ = 0;
};

}  // namespace thaw
