#include "core/base/local_model.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/diagnostic.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

// In the order that TensorFlow's loader tries them.
constexpr std::array<std::string_view, 2> kSavedModelNames = {"saved_model.pb",
                                                              "saved_model.pbtxt"};
// Where tf.train.Saver notes its latest checkpoint.
constexpr std::string_view kCheckpointState = "checkpoint";

std::string Quoted(const fs::path& path) { return Cat("'", Escaped(path.native()), "'"); }

void Check(const absl::Status& status, const fs::path& path) {
  if (status.ok()) return;
  Refuse(Code::kUnreadableFile, Cat(Quoted(path), ": ", Escaped(std::string(status.message()))));
}

// True for a broken link too, so that it is reported instead of skipped.
bool IsPresent(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

Names List(const fs::path& folder) {
  Names names;
  for (const auto& entry : fs::directory_iterator(folder)) {
    names.push_back(entry.path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

// Leaves out hidden files, such as the "._model.pb" that macOS adds to a copy.
Names WithExtension(const Names& names, std::string_view extension) {
  Names matches;
  for (const std::string& name : names) {
    if (name.ends_with(extension) && !name.starts_with('.')) matches.push_back(name);
  }
  return matches;
}

bool IsSavedModelName(const fs::path& path) {
  return std::count(kSavedModelNames.begin(), kSavedModelNames.end(), path.filename().native()) > 0;
}

std::optional<std::string> SavedModelIn(const fs::path& folder) {
  for (const std::string_view name : kSavedModelNames) {
    std::error_code unreadable;
    if (fs::exists(fs::symlink_status(folder / name, unreadable))) return std::string(name);
  }
  return std::nullopt;
}

// The prefix of the checkpoint that a file of this name would belong to.
std::optional<std::string> CheckpointPrefix(const std::string& name) {
  const std::string extension = fs::path(name).extension();
  const bool is_shard =
      extension.starts_with(".data-") && extension.find("-of-") != std::string::npos;
  if (extension != ".meta" && extension != ".index" && !is_shard) return std::nullopt;
  return name.substr(0, name.size() - extension.size());
}

// The step in a prefix such as "model-1000", and the name before it.
std::optional<std::pair<uint64_t, std::string>> StepOf(const std::string& prefix) {
  const size_t dash = prefix.rfind('-');
  uint64_t step = 0;
  if (dash == std::string::npos || !absl::SimpleAtoi(prefix.substr(dash + 1), &step))
    return std::nullopt;
  return std::pair(step, prefix.substr(0, dash));
}

// A run may write its graph only once, as "model.meta" beside "model-1000.index".
std::optional<std::string> GraphOfCheckpoint(const fs::path& folder, const std::string& prefix) {
  if (IsPresent(folder / (prefix + ".meta"))) return prefix + ".meta";
  const auto step = StepOf(prefix);
  if (step && IsPresent(folder / (step->second + ".meta"))) return step->second + ".meta";
  return std::nullopt;
}

// `prefix` itself, unless it has no values and later steps of it have: then the last of those.
std::string ValuesOfCheckpoint(const Names& names, const std::string& prefix) {
  std::pair<uint64_t, std::string> last(0, prefix);
  for (const std::string& name : names) {
    if (!name.ends_with(".index")) continue;
    const std::string candidate = fs::path(name).stem();
    if (candidate == prefix) return prefix;
    const auto step = StepOf(candidate);
    if (step && step->second == prefix) last = std::max(last, {step->first, candidate});
  }
  return last.second;
}

File CopyOfPipe(const File& pipe, const fs::path& path) {
  absl::StatusOr<File> copy = File::CreateUnnamed(TemporaryFolder());
  Check(copy.status(), path);
  std::string block(size_t{1} << 16, '\0');
  while (const ssize_t count =
             TEMP_FAILURE_RETRY(read(pipe.descriptor(), block.data(), block.size()))) {
    if (count < 0) Check(SystemError("cannot read"), path);
    Check(copy->Append({block.data(), static_cast<size_t>(count)}), path);
  }
  return *std::move(copy);
}

class Gatherer {
 public:
  explicit Gatherer(const Limits& limits) : limits_(limits) {}

  LocalModel Gather(const fs::path& path) && {
    if (path == "-") {
      AddStandardInput();
    } else if (fs::is_directory(path)) {
      AddFolder(path);
    } else {
      given_ = FolderOf(path) / path.filename();
      AddByFile(path);
    }
    std::sort(model_.source.files.begin(), model_.source.files.end(),
              [](const ModelFile& a, const ModelFile& b) { return a.name < b.name; });
    return std::move(model_);
  }

 private:
  void AddStandardInput() {
    const std::string name = "standard input";
    File file(dup(STDIN_FILENO));
    struct stat info{};
    if (fstat(file.descriptor(), &info) != 0) Check(SystemError("cannot open"), name);
    if (!S_ISREG(info.st_mode) || lseek(file.descriptor(), 0, SEEK_CUR) != 0) {
      file = CopyOfPipe(file, name);
    }
    absl::StatusOr<Buffer> content = file.Map();
    Check(content.status(), name);
    model_.source.files.push_back({.name = name, .content = *std::move(content)});
    model_.ids.push_back({.device = info.st_dev, .inode = info.st_ino});
  }

  void AddByFile(const fs::path& path) {
    const fs::path folder = FolderOf(path);
    const std::string name = path.filename();
    if (fs::is_symlink(path) && fs::is_regular_file(path)) {
      // The rest of a model lies beside the file, not beside the link.
      const fs::path target = fs::canonical(path);
      if (IsSavedModelName(target) || CheckpointPrefix(target.filename())) {
        AddByFile(target);
        return;
      }
    }
    const std::optional<std::string> prefix = CheckpointPrefix(name);
    const bool is_prefix = IsPresent(folder / (name + ".index")) ||
                           (IsPresent(folder / (name + ".meta")) && !IsPresent(path));
    if (IsSavedModelName(path)) {
      AddSavedModel(folder, name);
    } else if (is_prefix) {
      AddCheckpoint(folder, name);
    } else if (prefix && IsPresent(path)) {
      AddCheckpoint(folder, *prefix);
    } else if (const auto latest =
                   name == kCheckpointState ? LatestCheckpoint(folder) : std::nullopt) {
      AddCheckpoint(folder, *latest);
    } else {
      Add(folder, name);
    }
  }

  void AddFolder(const fs::path& folder) {
    if (const auto name = SavedModelIn(folder)) {
      AddSavedModel(folder, *name);
      return;
    }
    const Names candidates = ModelsIn(folder);
    RefuseIfOnlyHuggingFace(folder, candidates);
    if (candidates.size() > 1) {
      Refuse(Code::kAmbiguousChoice,
             Cat(Quoted(folder), " holds several models: ", Escaped(Join(candidates))),
             "give the path of one of them");
    }
    if (candidates.empty()) {
      Refuse(Code::kForeignFormat,
             Cat("the folder ", Quoted(folder),
                 " holds no saved_model.pb, numbered version, checkpoint or GraphDef"));
    }
    const std::string& name = candidates.front();
    if (const auto graph = SavedModelIn(folder / name)) {
      CheckStaysInside(folder, name);
      AddSavedModel(folder / name, *graph);
    } else if (const auto prefix = CheckpointPrefix(name)) {
      AddCheckpoint(folder, *prefix);
    } else {
      Add(folder, name);
    }
  }

  static void RefuseIfOnlyHuggingFace(const fs::path& folder, const Names& candidates) {
    const auto is_weights = [](std::string_view name) {
      return name.starts_with("tf_model") || name.ends_with(".safetensors") ||
             name.starts_with("pytorch_model");
    };
    if (!IsPresent(folder / "config.json") || !std::ranges::all_of(candidates, is_weights)) return;
    const Names names = List(folder);
    const auto weights = std::ranges::find_if(names, is_weights);
    if (weights == names.end()) return;
    Refuse(Code::kForeignFormat,
           Cat("the folder ", Quoted(folder), " is a Hugging Face model: ", Quoted(*weights),
               " holds weights but no graph"),
           "load it with TFAutoModel.from_pretrained, call save_pretrained(DIR, saved_model=True), "
           "and convert DIR/saved_model");
  }

  // The entries of `folder` that could be meant by it.
  static Names ModelsIn(const fs::path& folder) {
    const Names names = List(folder);
    Names models;
    std::optional<std::pair<uint64_t, std::string>> highest_version;
    for (const std::string& name : names) {
      if (!SavedModelIn(folder / name)) continue;
      models.push_back(name);
      if (uint64_t version = 0; absl::SimpleAtoi(name, &version)) {
        highest_version = std::max(highest_version, std::make_optional(std::pair(version, name)));
      }
    }
    if (highest_version) return {highest_version->second};

    const std::optional<std::string> latest = LatestCheckpoint(folder);
    for (const Names& more : {latest ? Names{*latest + ".meta"} : WithExtension(names, ".meta"),
                              WithExtension(names, ".pb")}) {
      models.insert(models.end(), more.begin(), more.end());
    }
    // Beside another model, these are a label map, a copy or a result. Alone, the parser either
    // reads one or says what it is.
    for (const char* extension : {".pbtxt", ".zip", ".tar.gz", ".tgz", ".index", ".keras", ".h5",
                                  ".tflite", ".safetensors", ".bin", ".pt", ".pth"}) {
      if (models.empty()) models = WithExtension(names, extension);
    }
    return models;
  }

  // The prefix that the folder's state file names first, if its graph is in the folder. The file
  // often holds a path on the machine that trained, so only the last part counts.
  static std::optional<std::string> LatestCheckpoint(const fs::path& folder) {
    if (!fs::is_regular_file(fs::symlink_status(folder / kCheckpointState))) return std::nullopt;
    const Buffer state = Map(folder / kCheckpointState, /*may_be_pipe=*/false).first;
    const std::string_view text = state.bytes();
    const size_t open = text.find('"', text.find("model_checkpoint_path:"));
    const size_t close = open == std::string_view::npos ? open : text.find('"', open + 1);
    if (close == std::string_view::npos) return std::nullopt;
    const std::string_view path = text.substr(open + 1, close - open - 1);
    std::string prefix(path.substr(path.find_last_of("/\\") + 1));
    if (!GraphOfCheckpoint(folder, prefix)) return std::nullopt;
    return prefix;
  }

  void AddSavedModel(const fs::path& folder, const std::string& graph) {
    Add(folder, graph);
    for (const char* part : {"variables", "assets"}) {
      if (!IsPresent(folder / part)) continue;
      CheckStaysInside(folder, part);
      if (!fs::is_directory(folder / part)) continue;
      for (const auto& entry : fs::recursive_directory_iterator(folder / part)) {
        const fs::path name = entry.path().lexically_relative(folder);
        if (entry.is_directory()) {
          CheckStaysInside(folder, name);
        } else {
          Add(folder, name);
        }
      }
    }
  }

  void AddCheckpoint(const fs::path& folder, const std::string& prefix) {
    const std::optional<std::string> graph = GraphOfCheckpoint(folder, prefix);
    if (!graph && prefix == "variables" && SavedModelIn(folder / "..")) {
      Refuse(Code::kForeignFormat, Cat(Quoted(folder), " holds only the weights of a SavedModel"),
             Cat("give the SavedModel's folder, ", Quoted((folder / "..").lexically_normal())));
    }
    if (!graph) {
      Refuse(Code::kForeignFormat,
             Cat("the checkpoint ", Quoted(folder / prefix),
                 " holds weights but no graph: ", Quoted(prefix + ".meta"), " is missing"),
             "put the .meta file beside it, or load the weights and export a SavedModel");
    }
    const Names names = List(folder);
    const std::string values = ValuesOfCheckpoint(names, prefix);
    for (const std::string& name : names) {
      // The oldest format keeps the values in a file that is named as the prefix.
      const bool is_old_format = name == prefix && !fs::is_directory(folder / name);
      const bool holds_values = CheckpointPrefix(name) == values && !name.ends_with(".meta");
      if (name == *graph || holds_values || is_old_format) Add(folder, name);
    }
  }

  static void CheckStaysInside(const fs::path& folder, const fs::path& name) {
    if (!IsPresent(folder / name)) return;
    const fs::path inside = fs::canonical(folder / name).lexically_relative(fs::canonical(folder));
    if (!inside.empty() && *inside.begin() != "..") return;
    Refuse(Code::kUnsafePath,
           Cat(Quoted(folder / name), " is a link that leaves the model's folder"),
           "copy the model with 'cp -rL', which puts files in the place of links");
  }

  void Add(const fs::path& folder, const fs::path& name) {
    if (std::ssize(model_.ids) >= limits_.max_files) {
      Refuse(Code::kLimitExceeded, Cat("the model has more than ", limits_.max_files, " files"),
             "remove from its folder the files that it does not need");
    }
    const bool is_given = folder / name == given_;
    if (!is_given) CheckStaysInside(folder, name);
    auto [content, id] = Map((folder / name), /*may_be_pipe=*/is_given);
    model_.source.files.push_back({.name = name, .content = std::move(content)});
    model_.ids.push_back(id);
  }

  static std::pair<Buffer, FileId> Map(const fs::path& path, bool may_be_pipe) {
    File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | (may_be_pipe ? 0 : O_NONBLOCK)));
    struct stat info{};
    if (!file.is_open() || fstat(file.descriptor(), &info) != 0) {
      Check(SystemError("cannot open"), path);
    }
    if (may_be_pipe && S_ISFIFO(info.st_mode)) {
      file = CopyOfPipe(file, path);
    } else if (!S_ISREG(info.st_mode)) {
      Refuse(Code::kUnreadableFile, Cat(Quoted(path), " is not a regular file"));
    }
    absl::StatusOr<Buffer> content = file.Map();
    Check(content.status(), path);
    return {*std::move(content), {.device = info.st_dev, .inode = info.st_ino}};
  }

  Limits limits_;
  // The file that the user named, which may be a link to anywhere.
  fs::path given_;
  LocalModel model_;
};

}  // namespace

absl::StatusOr<LocalModel> MapLocalModel(const std::string& path, const Limits& limits) {
  try {
    return Gatherer(limits).Gather(path);
  } catch (const Refusal& refusal) {
    return StatusOf(refusal.diagnostic());
  } catch (const fs::filesystem_error& error) {
    return StatusOf({.code = Code::kUnreadableFile,
                     .message = Cat(Quoted(error.path1().empty() ? fs::path(path) : error.path1()),
                                    ": cannot open: ", error.code().message())});
  }
}

}  // namespace thaw
