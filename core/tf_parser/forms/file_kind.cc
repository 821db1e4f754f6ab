#include "core/tf_parser/forms/file_kind.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/paths.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

using std::literals::operator""sv;

bool HasAt(std::string_view content, size_t offset, std::string_view magic) {
  return content.size() >= offset && content.substr(offset).starts_with(magic);
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// A NodeDef begins with its name, and its op is an identifier or the name of a function.
bool IsNode(std::string_view bytes) {
  const std::string_view op = PeekField(bytes, 2);
  return !PeekField(bytes, 1).empty() && !op.empty() &&
         std::all_of(op.begin(), op.end(), absl::ascii_isgraph);
}

bool IsGraph(std::string_view bytes) { return IsNode(PeekField(bytes, 1)); }

bool IsMetaGraph(std::string_view bytes) { return IsGraph(PeekField(bytes, 2)); }

// Its list of ops comes before the graph, and may be all that is left of a truncated file.
bool IsSavedModel(std::string_view bytes) {
  return IsMetaGraph(PeekField(bytes, 2)) || bytes.starts_with("\x08\x01\x12"sv);
}

// The first word outside comments. Skips byte-order marks, and the zero bytes of UTF-16.
std::string FirstWord(std::string_view text) {
  constexpr size_t kMaxLength = 64;
  for (std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
    if (text.starts_with(mark)) text.remove_prefix(mark.size());
  }
  std::string word;
  bool in_comment = false;
  char previous = ' ';
  for (char c : text) {
    const bool is_padding = c == '\0' && previous != '\0';
    previous = c;
    if (is_padding) continue;
    if (in_comment) {
      in_comment = c != '\n' && c != '\r';
    } else if (IsWordCharacter(c) && word.size() < kMaxLength) {
      word += c;
    } else if (word.empty() && (c == '#' || absl::ascii_isspace(c))) {
      in_comment = c == '#';
    } else {
      break;
    }
  }
  return word;
}

FileKind KindOfText(std::string_view content) {
  const std::string word = FirstWord(content);
  for (std::string_view field : {"node", "library", "versions", "version", "debug_info"}) {
    if (word == field) return FileKind::kTextGraphDef;
  }
  if (word == "meta_info_def" || word == "graph_def") return FileKind::kTextMetaGraph;
  if (word == "saved_model_schema_version" || word == "meta_graphs") {
    return FileKind::kTextSavedModel;
  }
  // A field that we do not know may come first.
  constexpr size_t kSearched = 64 << 10;
  const bool has_node = content.substr(0, kSearched).find("\nnode {") != std::string_view::npos;
  return !word.empty() && has_node ? FileKind::kTextGraphDef : FileKind::kOther;
}

struct Verdict {
  std::string_view what;
  std::string_view remedy;
};

Verdict Identify(std::string_view content) {
  if (IsLfsPointer(content)) {
    return {"a Git LFS pointer, which stands in for the real file",
            "run 'git lfs pull' in its repository, or download the file itself"};
  }
  if (content.starts_with("\x89HDF\r\n\x1a\n")) {
    return {"an HDF5 file, as Keras saves a model or its weights (.h5)", kExportFromKeras};
  }
  // The length of a header in eight bytes, and then that header, which is JSON.
  if (HasAt(content, 4, "\0\0\0\0{"sv)) {
    return {"a safetensors file, which holds weights but no graph", kExportFromTransformers};
  }
  // PyTorch's older format is a pickle that begins with this number.
  if (HasAt(content, 2, "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19")) {
    return {"a PyTorch file", kExportFromPyTorch};
  }
  if (HasAt(content, 4, "TFL3")) {
    return {"a TensorFlow Lite model", "convert the SavedModel or GraphDef that it was made from"};
  }
  // ModelProto begins with its IR version, and field 7 is the graph.
  if (content.starts_with('\x08') && !PeekField(content, 7).empty()) {
    return {"an ONNX model already", "use it as it is, or give the TensorFlow model"};
  }
  if (IsLevelDbTable(content) || FirstWord(content) == "model_checkpoint_path") {
    return {"part of a checkpoint, and holds no graph",
            "give the checkpoint's .meta file; without one, restore the checkpoint in the code "
            "that built the model, and export a SavedModel"};
  }
  if (content.starts_with("\x80\x02") || content.starts_with("\x80\x03") ||
      content.starts_with("\x80\x04") || content.starts_with("\x80\x05")) {
    return {"a Python pickle", "load it in Python, and export a SavedModel"};
  }
  for (std::string_view magic :
       {"BZh"sv, "\xfd\x37zXZ"sv, "\x28\xb5\x2f\xfd"sv, "7z\xbc"sv, "Rar!"sv}) {
    if (content.starts_with(magic)) {
      return {"an archive other than zip, tar or tar.gz", "unpack it, and give the model in it"};
    }
  }
  const size_t start = content.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (HasAt(content, start, "<!") || HasAt(content, start, "<html")) {
    return {"a web page", "download the model again, from the link to the raw file"};
  }
  if (HasAt(content, start, "{")) {
    return {"JSON, such as the description of a Keras or TensorFlow.js model",
            "load the model in Python, and export a SavedModel"};
  }
  return {};
}

}  // namespace

bool IsLfsPointer(std::string_view content) {
  return content.starts_with("version https://git-lfs.github.com/spec/");
}

bool IsLevelDbTable(std::string_view content) {
  return content.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb");
}

bool IsZip(std::string_view content) {
  return content.starts_with("PK\x03\x04") || content.starts_with("PK\x05\x06");
}

bool IsGzip(std::string_view content) { return content.starts_with("\x1f\x8b"); }

bool IsTar(std::string_view content) {
  return HasAt(content, 257, "ustar\0"sv) || HasAt(content, 257, "ustar  \0"sv);
}

FileKind KindOf(std::string_view content) {
  if (IsZip(content) || IsGzip(content) || IsTar(content)) return FileKind::kArchive;
  // Before text, because a binary graph begins with a newline and its second byte may be '#'.
  if (IsGraph(content)) return FileKind::kGraphDef;
  if (IsMetaGraph(content)) return FileKind::kMetaGraph;
  if (!Identify(content).what.empty()) return FileKind::kOther;
  if (IsSavedModel(content)) return FileKind::kSavedModel;
  return KindOfText(content);
}

void RefuseIfForeign(const ModelFile& file) {
  Verdict verdict = Identify(file.content.bytes());
  if (verdict.what.empty()) return;
  // Hugging Face saves only the weights under this name, so Keras cannot load it.
  if (verdict.remedy == kExportFromKeras && BaseNameOf(file.name) == "tf_model.h5") {
    verdict.remedy = kExportFromTransformers;
  }
  Refuse(Code::kForeignFormat, Cat("'", file.name, "' is ", verdict.what), verdict.remedy);
}

void RefuseOtherFile(const ModelFile& file) {
  if (file.content.size() == 0) {
    Refuse(Code::kMalformedModel, Cat("'", file.name, "' is empty"),
           "save, copy or download the model again");
  }
  if (KindOf(file.content.bytes()) == FileKind::kArchive) {
    Refuse(Code::kForeignFormat, Cat("'", file.name, "' is an archive inside another"),
           "unpack the outer one, and give this");
  }
  RefuseIfForeign(file);
  Refuse(Code::kForeignFormat,
         Cat("'", file.name, "' is not a TensorFlow model, or its beginning is damaged"),
         "give a GraphDef, a SavedModel or a checkpoint's .meta file");
}

}  // namespace thaw::tf
