// Where a command's files go.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "thaw/v1/report.pb.h"

namespace thaw::cli {

// Checks the paths of one conversion against each other, and names its result. Throws UsageError.
void PlanOne(Command& command);

// Gives each model its result in the output folder, and a report for each of `report_extensions`.
// Throws UsageError.
void PlanBatch(Command& command, const std::vector<std::string>& models,
               const std::vector<std::string>& report_extensions);

// The files beside a split's manifest that are named as its parts, and are not among those of
// `report`; sorted.
std::vector<std::string> StaleParts(const Command& command, const v1::Report& report);

// What the converter is told that the file at `output` is called.
std::string OutputName(const std::string& output, v1::Format format);

// Whether a report at `path` is a page, and not JSON.
bool IsPage(const std::string& path);

}  // namespace thaw::cli
