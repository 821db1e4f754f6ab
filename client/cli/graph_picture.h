// The graph by name scope, as SVG.
#pragma once

#include "client/cli/html.h"
#include "thaw/v1/report.pb.h"

namespace thaw::cli {

// A figure of the report's scopes; empty if it has none.
Html GraphPicture(const v1::Report& report);

}  // namespace thaw::cli
