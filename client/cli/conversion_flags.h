// The flags that fill thaw.v1.ConvertOptions.
#pragma once

#include <functional>
#include <string>

#include "client/cli/command.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace thaw::cli {

using TakeValue = std::function<void(const std::string&)>;

// An option whose value is a path, and not empty. `type` starts with "FILE", or is "DIR".
CLI::Option* AddPath(CLI::App& app, const std::string& name, const char* type, const char* help,
                     TakeValue take);

// Parsing `app` then fills what is given here, and throws UsageError for a wrong value.
void AddInterfaceFlags(CLI::App& app, v1::ConvertOptions* options);
void AddTargetFlags(CLI::App& app, v1::ConvertOptions* options);
void AddPassFlags(CLI::App& app, v1::ConvertOptions* options);
void AddSplitFlags(CLI::App& app, v1::ConvertOptions* options);
void AddCheckingFlags(CLI::App& app, Command* command);

// Settles what depends on several flags. `output` is the value of -o.
void FinishOptions(v1::ConvertOptions& options, const std::string& output);

}  // namespace thaw::cli
