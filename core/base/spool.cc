#include "core/base/spool.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw {
namespace {

constexpr int64_t kPageBytes = 4096;
// Beyond any disk, and far from overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 60;

absl::Status OfDisk(const absl::Status& status) {
  if (status.ok()) return status;
  return absl::UnavailableError(Cat("scratch space failed: ", std::string(status.message())));
}

}  // namespace

absl::Status Spool::Declare(std::string_view name, int64_t size) {
  const int64_t offset = (end() + kPageBytes - 1) / kPageBytes * kPageBytes;
  if (size < 0 || size > kMaxBytes - offset) {
    return absl::InvalidArgumentError(Cat("'", Escaped(name), "' cannot have ", size, " bytes"));
  }
  entries_.push_back({.name = std::string(name), .size = size, .offset = offset});
  return absl::OkStatus();
}

absl::StatusOr<int> Spool::Create(std::string_view name, int64_t size) {
  THAW_RETURN_IF_ERROR(Declare(name, size));
  THAW_RETURN_IF_ERROR(OfDisk(file_.Reserve(end())));
  return static_cast<int>(entries_.size()) - 1;
}

absl::Status Spool::Write(int file, int64_t offset, std::string_view bytes) {
  const absl::StatusOr<int64_t> start = Locate(file, offset, std::ssize(bytes));
  return start.ok() ? OfDisk(file_.WriteAt(*start, bytes)) : start.status();
}

absl::Status Spool::Read(int file, int64_t offset, std::span<char> bytes) const {
  const absl::StatusOr<int64_t> start = Locate(file, offset, std::ssize(bytes));
  return start.ok() ? OfDisk(file_.ReadAt(*start, bytes)) : start.status();
}

absl::StatusOr<ModelSource> Spool::Map() const {
  const absl::StatusOr<Buffer> whole = file_.Map();
  THAW_RETURN_IF_ERROR(OfDisk(whole.status()));
  if (std::ssize(*whole) < end()) return absl::InternalError("the spool is shorter than its files");
  ModelSource source;
  for (const Entry& entry : entries_) {
    source.files.push_back(
        {.name = entry.name,
         .content = whole->Part(whole->bytes().substr(entry.offset, entry.size))});
  }
  std::sort(source.files.begin(), source.files.end(),
            [](const ModelFile& a, const ModelFile& b) { return a.name < b.name; });
  return source;
}

absl::StatusOr<int64_t> Spool::Locate(int file, int64_t offset, int64_t size) const {
  if (file < 0 || file >= std::ssize(entries_) || offset < 0 ||
      offset > entries_[file].size - size) {
    return absl::OutOfRangeError(Cat("file ", file, " has no ", size, " bytes at ", offset));
  }
  return entries_[file].offset + offset;
}

}  // namespace thaw
