#include "core/tf_parser/model.h"

#include "core/base/diagnostic.h"
#include "core/base/nearest_name.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/archive.h"
#include "core/tf_parser/forms/file_kind.h"
#include "core/tf_parser/forms/layout.h"
#include "core/tf_parser/forms/meta_graph.h"
#include "core/tf_parser/forms/paths.h"
#include "core/tf_parser/forms/text_format.h"

namespace thaw::tf {
namespace {

ModelSource Unpacked(const ModelSource& source, const OpenOptions& options) {
  if (std::ssize(source.files) > options.limits.max_files) {
    Refuse(Code::kLimitExceeded,
           Cat("the model has more than ", options.limits.max_files, " files"));
  }
  const bool is_archive =
      source.files.size() == 1 && KindOf(source.files[0].content.bytes()) == FileKind::kArchive;
  return is_archive ? Unpack(source.files[0], options) : source;
}

bool IsText(FileKind kind) {
  return kind == FileKind::kTextGraphDef || kind == FileKind::kTextMetaGraph ||
         kind == FileKind::kTextSavedModel;
}

}  // namespace

std::unique_ptr<Model> OpenModel(const ModelSource& source, const OpenOptions& options) {
  Layout layout = FindModel(Unpacked(source, options));
  auto model = std::make_unique<Model>();
  model->source = std::move(layout.source);
  const ModelFile& file = *FindFile(model->source, layout.graph_file);
  const FileKind kind = KindOf(file.content.bytes());
  const Buffer& binary = *model->buffers.emplace_back(
      std::make_unique<const Buffer>(IsText(kind) ? BinaryFromText(file, kind) : file.content));
  switch (kind) {
    case FileKind::kGraphDef:
    case FileKind::kTextGraphDef:
      model->form = IsText(kind) ? "text GraphDef" : "GraphDef";
      model->graph = ReadGraphDef(binary.bytes(), &binary);
      break;
    case FileKind::kMetaGraph:
    case FileKind::kTextMetaGraph:
      model->form = "checkpoint";
      ReadMetaGraph(binary, CheckpointPrefix(model->source, file.name), *model);
      break;
    case FileKind::kSavedModel:
    case FileKind::kTextSavedModel:
      model->form = "SavedModel";
      ReadSavedModel(binary, options.tags, *model);
      break;
    default:
      RefuseOtherFile(file);
  }
  if (model->graph.nodes.empty()) {
    Refuse(Code::kMalformedModel, Cat("the graph in '", file.name, "' has no nodes"));
  }
  if (!options.tags.empty() && model->form != "SavedModel") {
    Refuse(Code::kInvalidOption, Cat("a ", model->form, " has no tags"), "leave out --tag");
  }
  return model;
}

const Signature* ChooseSignature(const Model& model, std::string_view key) {
  const std::string_view wanted = key.empty() ? "serving_default" : key;
  std::vector<std::string_view> keys;
  for (const Signature& signature : model.signatures) {
    if (signature.key == wanted) return &signature;
    keys.push_back(signature.key);
  }
  if (key.empty() && keys.size() <= 1) return keys.empty() ? nullptr : model.signatures.data();
  if (keys.empty()) {
    Refuse(Code::kUnknownName,
           Cat("there is no signature '", key, "': this ", model.form, " has none"),
           "leave out --signature, and name the tensors with --inputs and --outputs");
  }
  const std::string offered = Cat("'", Join(keys, "', '"), "'");
  if (key.empty()) {
    Refuse(Code::kAmbiguousChoice, Cat("the model has several signatures: ", offered),
           "choose one with --signature");
  }
  Refuse(Code::kUnknownName, Cat("there is no signature '", key, "'; the model has ", offered),
         SuggestNearest(key, keys));
}

Buffer ReadAsset(const Model& model, std::string_view path) {
  const std::optional<std::string> name = NormalizedPath(path);
  if (!name) {
    Refuse(Code::kUnsafePath, Cat("the graph reads the file '", path, "', outside the model"),
           "export a SavedModel that holds the file as an asset");
  }
  const ModelFile* file = FindFile(model.source, Cat("assets/", *name));
  if (file == nullptr) {
    Refuse(Code::kUnreadableFile, Cat("the asset 'assets/", *name, "' is missing"),
           "give a SavedModel with its assets folder");
  }
  if (IsLfsPointer(file->content.bytes())) RefuseIfForeign(*file);
  return file->content;
}

}  // namespace thaw::tf
