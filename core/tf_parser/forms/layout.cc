#include "core/tf_parser/forms/layout.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/file_kind.h"
#include "core/tf_parser/forms/paths.h"

namespace thaw::tf {
namespace {

using Files = std::vector<const ModelFile*>;

template <typename Predicate>
Files Filtered(Files files, Predicate keep) {
  std::erase_if(files, [&](const ModelFile* file) { return !keep(*file); });
  return files;
}

Files WithoutLitter(const ModelSource& source) {
  Files files;
  for (const ModelFile& file : source.files) {
    const std::string_view base = BaseNameOf(file.name);
    const bool is_litter = file.name.starts_with("__MACOSX/") || base == ".DS_Store" ||
                           base.starts_with("._") || base == "Thumbs.db";
    if (!is_litter || source.files.size() == 1) files.push_back(&file);
  }
  return files;
}

std::string ListOf(const Files& files) {
  constexpr size_t kMaxListed = 12;
  std::vector<std::string> names;
  for (const ModelFile* file : files) {
    if (names.size() < kMaxListed) names.push_back(Cat("'", file->name, "'"));
  }
  if (files.size() > kMaxListed) names.push_back(Cat("and ", files.size() - kMaxListed, " more"));
  return Join(names);
}

[[noreturn]] void RefuseSeveral(const Files& files) {
  Refuse(Code::kAmbiguousChoice, Cat("there are several models: ", ListOf(files)),
         "give the one that you want; unpack it first if it is in an archive");
}

std::string_view WithoutExtension(std::string_view name) { return name.substr(0, name.rfind('.')); }

struct Version {
  std::string_view parent;
  // Without leading zeros.
  std::string_view digits;
};

// For "models/007/saved_model.pb", "models/" and "7".
std::optional<Version> VersionOf(const ModelFile& file) {
  std::string_view folder = FolderOf(file.name);
  if (folder.empty()) return std::nullopt;
  folder.remove_suffix(1);
  std::string_view digits = BaseNameOf(folder);
  if (!std::all_of(digits.begin(), digits.end(), absl::ascii_isdigit)) return std::nullopt;
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return Version{FolderOf(folder), digits};
}

// Null unless all are version folders side by side.
const ModelFile* LatestVersion(const Files& models) {
  const ModelFile* latest = nullptr;
  Version best;
  for (const ModelFile* file : models) {
    const std::optional<Version> version = VersionOf(*file);
    if (!version || (latest != nullptr && version->parent != best.parent)) return nullptr;
    if (latest == nullptr || std::pair(version->digits.size(), version->digits) >
                                 std::pair(best.digits.size(), best.digits)) {
      latest = file;
      best = *version;
    }
  }
  return latest;
}

const ModelFile* FindSavedModel(const ModelSource& source, const Files& files) {
  // As in TensorFlow, the binary file goes before the text.
  const Files models = Filtered(files, [&](const ModelFile& file) {
    const std::string_view base = BaseNameOf(file.name);
    return base == "saved_model.pb" ||
           (base == "saved_model.pbtxt" &&
            FindFile(source, Cat(FolderOf(file.name), "saved_model.pb")) == nullptr);
  });
  if (models.empty()) return nullptr;
  // One may lie inside another, among its extra assets.
  const ModelFile* outermost =
      *std::min_element(models.begin(), models.end(), [](const ModelFile* a, const ModelFile* b) {
        return FolderOf(a->name).size() < FolderOf(b->name).size();
      });
  if (std::all_of(models.begin(), models.end(), [&](const ModelFile* file) {
        return file->name.starts_with(FolderOf(outermost->name));
      })) {
    return outermost;
  }
  if (const ModelFile* latest = LatestVersion(models)) return latest;
  RefuseSeveral(models);
}

// The prefix that the file "checkpoint" in `folder` names as the latest; empty if there is none.
// Its own folder is that of the machine that trained the model, and is ignored.
std::string LatestCheckpoint(const ModelSource& source, std::string_view folder) {
  const ModelFile* state = FindFile(source, Cat(folder, "checkpoint"));
  if (state == nullptr) return {};
  constexpr std::string_view kField = "model_checkpoint_path: \"";
  std::string_view path = state->content.bytes();
  if (!path.starts_with(kField)) return {};
  path.remove_prefix(kField.size());
  path = path.substr(0, path.find('"'));
  return Cat(folder, path.substr(path.find_last_of("/\\") + 1));
}

bool IsMetaGraph(const ModelFile& file) {
  const FileKind kind = KindOf(file.content.bytes());
  return kind == FileKind::kMetaGraph || kind == FileKind::kTextMetaGraph;
}

const ModelFile* FindGraph(const ModelSource& source, const Files& files) {
  Files graphs = Filtered(files, [](const ModelFile& file) {
    const FileKind kind = KindOf(file.content.bytes());
    return kind != FileKind::kOther && kind != FileKind::kArchive;
  });
  if (graphs.size() <= 1) return graphs.empty() ? nullptr : graphs[0];
  // A training run writes its graph as text beside the checkpoints, without the weights.
  const Files metas = Filtered(graphs, IsMetaGraph);
  if (!metas.empty()) {
    graphs = Filtered(graphs, [](const ModelFile& file) {
      return KindOf(file.content.bytes()) != FileKind::kTextGraphDef;
    });
  }
  if (graphs.size() == 1) return graphs[0];
  if (graphs == metas) {
    const Files latest = Filtered(metas, [&](const ModelFile& file) {
      return WithoutExtension(file.name) == LatestCheckpoint(source, FolderOf(file.name));
    });
    if (latest.size() == 1) return latest[0];
  }
  RefuseSeveral(graphs);
}

[[noreturn]] void RefuseNoModel(const ModelSource& source, const Files& files) {
  if (FindFile(source, "config.json") != nullptr && FindFile(source, "metadata.json") != nullptr) {
    Refuse(Code::kForeignFormat, "the model is in Keras's own format (.keras), which has no graph",
           kExportFromKeras);
  }
  for (const ModelFile* file : files) {
    const std::string_view base = BaseNameOf(file->name);
    if (base == "data.pkl" || base == "pytorch_model.bin") {
      Refuse(Code::kForeignFormat, "the model is PyTorch's", kExportFromPyTorch);
    }
    for (std::string_view extension :
         {".pb", ".pbtxt", ".meta", ".h5", ".tflite", ".onnx", ".safetensors"}) {
      if (file->name.ends_with(extension)) RefuseOtherFile(*file);
    }
  }
  for (const ModelFile* file : files) {
    if (file->name.ends_with(".index")) RefuseIfForeign(*file);
  }
  Refuse(Code::kForeignFormat,
         files.empty() ? "the model has no files"
                       : Cat("there is no TensorFlow model among ", ListOf(files)),
         "give a GraphDef, a SavedModel or a checkpoint's .meta file");
}

}  // namespace

Layout FindModel(const ModelSource& source) {
  const Files files = WithoutLitter(source);
  const ModelFile* graph = files.size() == 1 ? files[0] : FindSavedModel(source, files);
  if (graph == nullptr) graph = FindGraph(source, files);
  if (graph == nullptr) RefuseNoModel(source, files);

  const std::string_view folder = FolderOf(graph->name);
  Layout layout{.graph_file = graph->name.substr(folder.size())};
  for (const ModelFile* file : files) {
    if (!file->name.starts_with(folder)) continue;
    layout.source.files.push_back({file->name.substr(folder.size()), file->content});
  }
  return layout;
}

std::string CheckpointPrefix(const ModelSource& source, const std::string& meta_file) {
  std::string own(WithoutExtension(meta_file));
  if (FindFile(source, Cat(own, ".index")) != nullptr) return own;
  // A run may write its graph once, as "model.meta", and then only "model-1000.index" and its like.
  const std::string stem = Cat(own, "-");
  if (std::string latest = LatestCheckpoint(source, ""); latest.starts_with(stem)) return latest;
  const Files steps = Filtered(WithoutLitter(source), [&](const ModelFile& file) {
    return file.name.starts_with(stem) && file.name.ends_with(".index");
  });
  if (steps.size() > 1) RefuseSeveral(steps);
  return steps.empty() ? own : std::string(WithoutExtension(steps[0]->name));
}

}  // namespace thaw::tf
