#include "core/base/file_sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "core/base/interruption.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;
constexpr std::string_view kStandardOutput = "-";

// Every failure of the sink has one code, whatever errno was, and names the file.
absl::Status Failure(std::string_view path, std::string_view why) {
  return absl::FailedPreconditionError(Escaped(
      path == kStandardOutput ? Cat("standard output: ", why) : Cat("'", path, "': ", why)));
}

absl::Status About(std::string_view path, const absl::Status& status) {
  return status.ok() ? status : Failure(path, std::string(status.message()));
}

struct Destination {
  // Absolute, with links followed.
  fs::path path;
  // Standard output, a device or a pipe.
  bool is_stream = false;
  // The permissions of the file that is there now.
  std::optional<mode_t> mode;
};

absl::StatusOr<Destination> FindDestination(const std::string& path,
                                            const std::vector<FileId>& inputs) {
  Destination destination{.path = path};
  const bool is_standard = path == kStandardOutput;
  struct stat info{};
  if ((is_standard ? fstat(STDOUT_FILENO, &info) : stat(path.c_str(), &info)) == 0) {
    if (S_ISDIR(info.st_mode)) return Failure(path, "is a folder; give the name of a file");
    if (S_ISREG(info.st_mode) && std::ranges::count(inputs, FileId{info.st_dev, info.st_ino}) > 0) {
      return Failure(path, "is a file of the model itself, and will not be overwritten");
    }
    if (!is_standard && access(path.c_str(), W_OK) != 0)
      return About(path, SystemError("cannot replace"));
    destination.is_stream = is_standard || !S_ISREG(info.st_mode);
    if (destination.is_stream) return destination;
    destination.mode = info.st_mode & ACCESSPERMS;
  } else if (errno != ENOENT) {
    return About(path, SystemError("cannot create"));
  }
  std::error_code error;
  destination.path = fs::weakly_canonical(fs::path(".") / path, error);
  if (error) return Failure(path, Cat("cannot create: ", error.message()));
  if (access(destination.path.parent_path().c_str(), W_OK) != 0) {
    return About(path, SystemError("cannot write in its folder"));
  }
  return destination;
}

bool IsNamedAfter(std::string_view name, const fs::path& first) {
  return name.starts_with(first.filename().native()) ||
         (first.extension() == ".json" && name.starts_with(first.stem().native() + ".part"));
}

fs::path HiddenNameBeside(const fs::path& path) {
  std::random_device random;
  return path.parent_path() / Cat(".thaw-", random(), "-", random());
}

}  // namespace

// Has no name while it is written, where the file system allows, so a kill leaves nothing behind.
class FileSink::PendingFile {
 public:
  PendingFile(std::string path, Destination destination, int64_t size)
      : path_(std::move(path)), destination_(std::move(destination)), size_(size) {}

  const std::string& path() const { return path_; }
  bool is_stream() const { return destination_.is_stream; }

  absl::Status Open() {
    if (destination_.is_stream) {
      absl::StatusOr<File> scratch = File::CreateUnnamed(TemporaryFolder());
      THAW_RETURN_IF_ERROR(scratch.status());
      file_ = *std::move(scratch);
      return file_.Reserve(size_);
    }
    const fs::path folder = destination_.path.parent_path();
    file_ = File(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode));
    if (!file_.is_open() && errno == EOPNOTSUPP) {  // As on NFS.
      const Uninterrupted step;
      hidden_.emplace(HiddenNameBeside(destination_.path));
      file_ = File(open(hidden_->c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kNewFileMode));
    }
    if (!file_.is_open()) return SystemError("cannot create");
    if (destination_.mode && fchmod(file_.descriptor(), *destination_.mode) != 0) {
      return SystemError("cannot keep its permissions");
    }
    return file_.Reserve(size_);
  }

  absl::Status Write(int64_t offset, std::string_view bytes) const {
    if (offset < 0 || offset > size_ - std::ssize(bytes)) {
      return absl::OutOfRangeError("a write goes past its end");
    }
    return file_.WriteAt(offset, bytes);
  }

  // Does all that can fail for lack of space, and leaves the destination as it is.
  absl::Status Stage() {
    if (destination_.is_stream) return absl::OkStatus();
    if (!hidden_) {
      const Uninterrupted step;
      hidden_.emplace(HiddenNameBeside(destination_.path));
      const std::string self = Cat("/proc/self/fd/", file_.descriptor());
      if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, hidden_->c_str(), AT_SYMLINK_FOLLOW) != 0) {
        return SystemError("cannot create");
      }
    }
    return close(file_.Release()) == 0 ? absl::OkStatus() : SystemError("cannot write");
  }

  absl::Status Publish() {
    if (!hidden_) {
      const File stream(path_ == kStandardOutput ? dup(STDOUT_FILENO)
                                                 : open(path_.c_str(), O_WRONLY | O_CLOEXEC));
      if (!stream.is_open()) return SystemError("cannot open");
      const absl::StatusOr<Buffer> content = file_.Map();
      return content.ok() ? stream.Append(content->bytes()) : content.status();
    }
    if (rename(hidden_->c_str(), destination_.path.c_str()) != 0)
      return SystemError("cannot create");
    return absl::OkStatus();
  }

 private:
  std::string path_;
  Destination destination_;
  int64_t size_;
  File file_;
  // Once staged, every file but a stream has it.
  std::optional<TransientPath> hidden_;
};

FileSink::FileSink(std::string path, std::vector<FileId> inputs)
    : path_(std::move(path)), inputs_(std::move(inputs)) {}

FileSink::~FileSink() = default;

absl::Status FileSink::CheckDestination() const { return FindDestination(path_, inputs_).status(); }

absl::StatusOr<int> FileSink::Create(std::string_view name, int64_t size) {
  std::string path = path_;
  if (!files_.empty()) {
    if (files_.front()->is_stream()) {
      return Failure(path_, "is a device or a pipe, but the result has several files");
    }
    path = fs::path(path_).replace_filename(name);
    const bool is_plain = name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
    const bool is_new = std::none_of(files_.begin(), files_.end(),
                                     [&](const auto& file) { return file->path() == path; });
    if (!is_plain || !is_new || !IsNamedAfter(name, path_)) {
      return Failure(name, Cat("is not a name for a further file of '", path_, "'"));
    }
  }
  absl::StatusOr<Destination> destination = FindDestination(path, inputs_);
  THAW_RETURN_IF_ERROR(destination.status());
  auto file = std::make_unique<PendingFile>(path, *std::move(destination), size);
  THAW_RETURN_IF_ERROR(About(path, file->Open()));
  files_.push_back(std::move(file));
  return static_cast<int>(files_.size()) - 1;
}

absl::Status FileSink::Write(int file, int64_t offset, std::string_view bytes) {
  if (file < 0 || file >= std::ssize(files_)) return Failure(path_, "has no such file");
  return About(files_[file]->path(), files_[file]->Write(offset, bytes));
}

absl::Status FileSink::Commit() {
  for (const auto& file : files_) THAW_RETURN_IF_ERROR(About(file->path(), file->Stage()));
  // A stream may wait for its reader without end.
  std::optional<Uninterrupted> step;
  if (std::ranges::none_of(files_, &PendingFile::is_stream)) step.emplace();
  for (; !files_.empty(); files_.pop_back()) {
    THAW_RETURN_IF_ERROR(About(files_.back()->path(), files_.back()->Publish()));
  }
  return absl::OkStatus();
}

}  // namespace thaw
