// TensorFlow's SavedModel and MetaGraphDef messages.
#pragma once

#include <string>
#include <vector>

#include "core/tf_parser/model.h"

namespace thaw::tf {

// These fill `model`, whose source is set, from `file`, which is in the binary format and which the
// model keeps.

// Reads the graph that has exactly `tags`; for no tags, the only graph or the one for serving.
void ReadSavedModel(const Buffer& file, const std::vector<std::string>& tags, Model& model);

// `prefix` is that of the checkpoint's files.
void ReadMetaGraph(const Buffer& file, const std::string& prefix, Model& model);

}  // namespace thaw::tf
