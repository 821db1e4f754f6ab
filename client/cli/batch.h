// Many models in one command.
#pragma once

#include <string>
#include <vector>

namespace thaw::cli {

// What each model's result is called in --output-dir, without its extension. Throws UsageError if
// two would be called the same.
std::vector<std::string> ResultNames(const std::vector<std::string>& models);

}  // namespace thaw::cli
