// TensorFlow's messages in protobuf's text format.
#pragma once

#include "core/base/model_source.h"
#include "core/tf_parser/forms/file_kind.h"

namespace thaw::tf {

// The binary form of a file of one of the text kinds. Fields that thaw does not read are left out.
// Refuses a syntax error, giving its line.
Buffer BinaryFromText(const ModelFile& file, FileKind kind);

}  // namespace thaw::tf
