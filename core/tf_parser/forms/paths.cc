#include "core/tf_parser/forms/paths.h"

#include <algorithm>

namespace thaw::tf {

std::string_view FolderOf(std::string_view name) { return name.substr(0, name.rfind('/') + 1); }

std::string_view BaseNameOf(std::string_view name) { return name.substr(name.rfind('/') + 1); }

std::optional<std::string> NormalizedPath(std::string_view path) {
  constexpr std::string_view kSeparators = "/\\";
  const size_t first_separator = path.find_first_of(kSeparators);
  const bool has_drive = first_separator == 2 && path[1] == ':';
  if (first_separator == 0 || has_drive) return std::nullopt;
  std::string normalized;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find_first_of(kSeparators));
    path.remove_prefix(std::min(path.size(), part.size() + 1));
    if (part == "..") return std::nullopt;
    if (part.empty() || part == ".") continue;
    if (!normalized.empty()) normalized += '/';
    normalized += part;
  }
  return normalized;
}

const ModelFile* FindFile(const ModelSource& source, std::string_view name) {
  for (const ModelFile& file : source.files) {
    if (file.name == name) return &file;
  }
  return nullptr;
}

}  // namespace thaw::tf
