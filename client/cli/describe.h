// Reports for people. Each text ends with a newline, and is safe to print on a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cli/palette.h"
#include "core/convert.h"
#include "thaw/v1/report.pb.h"

namespace thaw::cli {

// The remedy, on a line of its own, is left out when `with_remedy` is false.
std::string Describe(const v1::Diagnostic& diagnostic, bool with_remedy, const Palette& palette);

// A few lines on a conversion that wrote `output`; `in_full` adds ops, rules and stages.
std::string Describe(const v1::Report& report, std::string_view output, double seconds,
                     bool in_full, const Palette& palette);

std::string Describe(const v1::Inspection& inspection, const Palette& palette);

std::string Describe(const std::vector<PassInfo>& passes, const Palette& palette);

}  // namespace thaw::cli
