// Telling what a file is from its content.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/model_source.h"

namespace thaw::tf {

enum class FileKind : uint8_t {
  // TensorFlow's messages in the binary format, whole or cut short.
  kGraphDef,
  kMetaGraph,
  kSavedModel,
  // Text that begins as one of those does.
  kTextGraphDef,
  kTextMetaGraph,
  kTextSavedModel,
  kArchive,
  kOther,
};

FileKind KindOf(std::string_view content);

bool IsLfsPointer(std::string_view content);

// Refuses a file that is not what it should be, saying what it is where that can be told.
[[noreturn]] void RefuseOtherFile(const ModelFile& file);

}  // namespace thaw::tf
