// Open files, and the system calls on them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "core/base/buffer.h"

namespace thaw {

// "WHAT: the system's words for errno", with the status code that fits errno.
absl::Status SystemError(std::string_view what);

// Which file a path leads to, whatever links are on the way.
struct FileId {
  uint64_t device = 0;
  uint64_t inode = 0;
  bool operator==(const FileId&) const = default;
};

// Owns a descriptor.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(other.Release()) {}
  File& operator=(File&& other) noexcept;
  ~File();

  // An empty file in `folder` that has no name, and so goes with its last descriptor.
  static absl::StatusOr<File> CreateUnnamed(const std::string& folder);

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  int Release() { return std::exchange(descriptor_, -1); }

  // Grows the file to `size` and takes the disk space now, so that a full disk shows at once.
  absl::Status Reserve(int64_t size) const;
  absl::Status WriteAt(int64_t offset, std::string_view bytes) const;
  // Fails unless it fills `bytes`.
  absl::Status ReadAt(int64_t offset, std::span<char> bytes) const;
  // Writes at the current position; works on pipes too.
  absl::Status Append(std::string_view bytes) const;
  // The whole file. The mapping outlives the descriptor.
  absl::StatusOr<Buffer> Map() const;

 private:
  int descriptor_ = -1;
};

// $TMPDIR, or /tmp.
std::string TemporaryFolder();

}  // namespace thaw
