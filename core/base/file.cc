#include "core/base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>

namespace thaw {

absl::Status SystemError(std::string_view what) {
  const int error = errno;
  return absl::ErrnoToStatus(error, {what.data(), what.size()});
}

File& File::operator=(File&& other) noexcept {
  const File replaced(std::exchange(descriptor_, other.Release()));
  return *this;
}

File::~File() {
  if (is_open()) close(descriptor_);
}

absl::StatusOr<File> File::CreateUnnamed(const std::string& folder) {
  File file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file.is_open() && errno == EOPNOTSUPP) {  // As on NFS.
    std::string path = folder + "/.thaw-XXXXXX";
    file = File(mkostemp(path.data(), O_CLOEXEC));
    if (file.is_open()) unlink(path.c_str());
  }
  if (!file.is_open()) return SystemError("cannot create a scratch file in '" + folder + "'");
  return file;
}

absl::Status File::Reserve(int64_t size) const {
  if (size == 0 || fallocate(descriptor_, 0, 0, size) == 0) return absl::OkStatus();
  // Network file systems cannot reserve space.
  if (errno == EOPNOTSUPP && ftruncate(descriptor_, size) == 0) return absl::OkStatus();
  return SystemError("cannot reserve " + std::to_string(size) + " bytes");
}

absl::Status File::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (count < 0) return SystemError("cannot write");
    bytes.remove_prefix(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::ReadAt(int64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, bytes.data(), bytes.size(), offset));
    if (count < 0) return SystemError("cannot read");
    if (count == 0) return absl::DataLossError("cannot read: the file ends early");
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::Append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) return SystemError("cannot write");
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<Buffer> File::Map() const {
  struct stat info{};
  // The C library's fstat uses a call that also takes paths, which a worker's sandbox denies.
  if (syscall(SYS_fstat, descriptor_, &info) != 0) return SystemError("cannot map");
  const auto size = static_cast<size_t>(info.st_size);
  if (size == 0) return Buffer(std::string());
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (start == MAP_FAILED) return SystemError("cannot map");
  return Buffer({static_cast<const char*>(start), size},
                std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); }));
}

std::string TemporaryFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace thaw
