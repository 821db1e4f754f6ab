// Names of files within a model, with '/' between their parts.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/model_source.h"

namespace thaw::tf {

// "a/b/" and "c" for "a/b/c".
std::string_view FolderOf(std::string_view name);
std::string_view BaseNameOf(std::string_view name);

// `path` without empty and "." parts, and with '/' for '\'. Nothing if it is absolute or has a
// "..".
std::optional<std::string> NormalizedPath(std::string_view path);

// Null when there is none.
const ModelFile* FindFile(const ModelSource& source, std::string_view name);

}  // namespace thaw::tf
