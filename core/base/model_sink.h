// Where the files of a result go.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace thaw {

// Nothing written to a sink is visible to its reader unless the conversion succeeds.
class ModelSink {
 public:
  virtual ~ModelSink() = default;

  // Starts a file of exactly `size` bytes and returns its number. `name` has no folder. The first
  // file is the model itself.
  virtual absl::StatusOr<int> Create(std::string_view name, int64_t size) = 0;

  // May be called from several threads at once, for ranges that do not overlap. Bytes that are
  // never written are zero.
  virtual absl::Status Write(int file, int64_t offset, std::string_view bytes) = 0;
};

}  // namespace thaw
