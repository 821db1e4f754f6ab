// Loops that the runtime can run: they have a condition and variables, and nothing else.
#pragma once

#include "core/ir/graph.h"

namespace thaw::mslite {

bool IsPlainLoop(const Node& loop);

// The results of `loop`, from a new While that takes over its body. That one counts its trips in a
// variable, and writes each scanned value into a row of another.
Values AsPlainLoop(Node& loop);

}  // namespace thaw::mslite
