// The report as a web page.
#pragma once

#include <string>
#include <string_view>

#include "client/cli/outcome.h"

namespace thaw::cli {

// One file of HTML, which has no script and loads nothing. `version` is thaw's.
std::string ReportPage(const Outcome& outcome, std::string_view version);

}  // namespace thaw::cli
