// Finding a model's files on disk.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/file.h"
#include "core/base/limits.h"
#include "core/base/model_source.h"

namespace thaw {

struct LocalModel {
  ModelSource source;
  // The same files, for FileSink to leave alone.
  std::vector<FileId> ids;
};

// Maps the files of the model at `path`, and no others. `path` is one of:
//   a file, a pipe, or "-" for standard input;
//   a SavedModel's folder, or its saved_model.pb or saved_model.pbtxt;
//   a TensorFlow Serving folder, whose highest version is taken;
//   a checkpoint's prefix, or any of its files;
//   a folder that holds one model, or the checkpoints of one run, whose latest is taken.
// `path` may be a link, but a link inside a model's folder must stay inside. DiagnosticOf explains
// a failure.
absl::StatusOr<LocalModel> MapLocalModel(const std::string& path, const Limits& limits = {});

}  // namespace thaw
