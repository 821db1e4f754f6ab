// Finding the model among the files that were given.
#pragma once

#include <string>

#include "core/base/model_source.h"

namespace thaw::tf {

struct Layout {
  // The files in and below the model's own folder, named relative to it.
  ModelSource source;
  // The one of them that holds the graph. Its content may still be anything.
  std::string graph_file;
};

// Looks through top folders, takes the latest of TensorFlow Serving's version folders or of a
// training run's checkpoints, and ignores what macOS adds. Refuses no model, or an unclear choice.
Layout FindModel(const ModelSource& source);

// The common beginning of the names of the checkpoint files that go with `meta_file`.
std::string CheckpointPrefix(const ModelSource& source, const std::string& meta_file);

}  // namespace thaw::tf
