// How the commands are used: the text of --help.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace thaw::cli {

struct OptionUsage {
  std::string group;
  // Without the dashes. The letter may be empty.
  std::string name;
  std::string letter;
  // Empty for a flag; else such as "FILE", "DIR" or "onnx|mslite".
  std::string value;
  std::string help;
  bool is_repeatable = false;
};

struct CommandUsage {
  // Empty for thaw itself.
  std::string name;
  std::vector<OptionUsage> options;
};

// One line on what the command does.
std::string_view SummaryOf(std::string_view command);

std::string Help(const CommandUsage& command);

// The line that tells where to find help on a mistake in `arguments`.
std::string HelpHint(const std::vector<std::string>& arguments);

}  // namespace thaw::cli
