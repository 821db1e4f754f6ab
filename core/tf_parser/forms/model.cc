#include "core/tf_parser/model.h"

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/file_kind.h"

namespace thaw::tf {

std::unique_ptr<Model> OpenModel(const ModelSource& source, const OpenOptions& /*options*/) {
  if (source.files.empty()) Refuse(Code::kUnreadableFile, "the model has no files");
  auto model = std::make_unique<Model>();
  model->source = source;
  const ModelFile& file = model->source.files.front();
  if (KindOf(file.content.bytes()) != FileKind::kGraphDef) RefuseOtherFile(file);
  model->form = "GraphDef";
  model->graph = ReadGraphDef(file.content.bytes(), &file.content);
  return model;
}

const Signature* ChooseSignature(const Model& /*model*/, std::string_view key) {
  if (!key.empty()) Refuse(Code::kUnknownName, Cat("the model has no signature '", key, "'"));
  return nullptr;
}

Buffer ReadAsset(const Model& /*model*/, std::string_view path) {
  Refuse(Code::kUnreadableFile, Cat("the model has no asset '", path, "'"));
}

}  // namespace thaw::tf
