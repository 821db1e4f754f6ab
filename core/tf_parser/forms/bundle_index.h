// The .index file of a checkpoint, which is a LevelDB table.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/base/model_source.h"

namespace thaw::tf {

using BundleIndex = std::map<std::string, std::string, std::less<>>;

// Refuses a file that is no such table, or does not match its checksums.
BundleIndex ReadBundleIndex(const ModelFile& file);

}  // namespace thaw::tf
