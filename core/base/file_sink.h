// A result on disk that appears whole or not at all.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/file.h"
#include "core/base/model_sink.h"

namespace thaw {

// The first file goes to `path`, whatever its name. The others go beside it, and each must be named
// as it is plus a suffix ("model.onnx.data") or as a part of it ("model.part0.onnx" for
// "model.json"), so whoever names them cannot reach any other file. Nothing on disk changes before
// Commit. A device, a pipe, or standard output ("-") is written to, never replaced.
class FileSink final : public ModelSink {
 public:
  // Refuses to replace any of `inputs`.
  explicit FileSink(std::string path, std::vector<FileId> inputs = {});
  FileSink(const FileSink&) = delete;
  FileSink& operator=(const FileSink&) = delete;
  ~FileSink() override;

  // Fails if the first file clearly cannot be written, so that the caller can spare the work.
  absl::Status CheckDestination() const;

  absl::StatusOr<int> Create(std::string_view name, int64_t size) override;
  absl::Status Write(int file, int64_t offset, std::string_view bytes) override;

  // Gives the files their names, the first file last.
  absl::Status Commit();

 private:
  class PendingFile;

  std::string path_;
  std::vector<FileId> inputs_;
  std::vector<std::unique_ptr<PendingFile>> files_;
};

}  // namespace thaw
