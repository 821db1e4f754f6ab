// Scripts that complete thaw's commands and options in a shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cli/usage.h"

namespace thaw::cli {

// The first of `commands` is thaw itself. Throws UsageError unless `shell` is bash, zsh or fish.
std::string CompletionScript(std::string_view shell, const std::vector<CommandUsage>& commands);

}  // namespace thaw::cli
