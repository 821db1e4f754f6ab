// The sets of rules. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "core/ir/rewriter.h"

namespace thaw {

using Rules = std::vector<Rule>;

Rules AlgebraRules();
Rules ReshapeRules();
Rules SliceRules();
Rules ShapeRules();
Rules LinearRules();
Rules DilationRules();
Rules LoopRules();
Rules ListRules();

}  // namespace thaw
