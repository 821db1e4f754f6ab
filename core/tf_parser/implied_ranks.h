// Old graphs declare no shapes for their inputs; the ops that use them often tell the rank.
#pragma once

#include <utility>
#include <vector>

#include "core/ir/graph.h"

namespace thaw::tf {

// The parameters of unknown rank whose rank follows from x having `rank`, each with that rank.
std::vector<std::pair<Value, int>> ImpliedInputRanks(Value x, int rank);

}  // namespace thaw::tf
