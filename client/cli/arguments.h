// The arguments as people and other converters' scripts spell them.
#pragma once

#include <string>
#include <vector>

#include "client/cli/usage.h"

namespace thaw::cli {

// Makes "-q convert" "convert -q", "help split" "split --help" and "version" "--version".
std::vector<std::string> WithCommandFirst(std::vector<std::string> arguments);

// Makes "--use_default", "-use-default" and "—use-default" "--use-default", expands "=~/", and
// rejoins a list that the shell split at a space after a comma. Throws UsageError for one of
// `options` that lacks its value or has two, and for another converter's that has no counterpart.
std::vector<std::string> Normalized(const std::vector<std::string>& arguments,
                                    const std::vector<OptionUsage>& options);

}  // namespace thaw::cli
