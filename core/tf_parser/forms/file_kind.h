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

inline constexpr std::string_view kExportFromKeras =
    "load it with keras.models.load_model, call model.export('FOLDER'), and convert that folder";

inline constexpr std::string_view kExportFromTransformers =
    "if it is a Hugging Face model, call "
    "TFAutoModel.from_pretrained('FOLDER').save_pretrained('OUT', saved_model=True), "
    "and convert OUT/saved_model";

inline constexpr std::string_view kExportFromPyTorch =
    "export it with torch.onnx.export; or if it is a Hugging Face model, call "
    "TFAutoModel.from_pretrained('FOLDER', from_pt=True).save_pretrained('OUT', saved_model=True), "
    "and convert OUT/saved_model";

FileKind KindOf(std::string_view content);

bool IsZip(std::string_view content);
bool IsGzip(std::string_view content);
bool IsTar(std::string_view content);
bool IsLevelDbTable(std::string_view content);
bool IsLfsPointer(std::string_view content);

// Refuses a file that has a well-known format of another kind, such as Keras's; else returns.
void RefuseIfForeign(const ModelFile& file);

// Refuses a file that holds no model, saying what it is where that can be told.
[[noreturn]] void RefuseOtherFile(const ModelFile& file);

}  // namespace thaw::tf
