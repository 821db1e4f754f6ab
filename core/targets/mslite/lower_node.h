// Chooses how one node is lowered; see Lowering.
#pragma once

#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {

// Null for an op that has none.
const Lowering* FindLowering(const OpDef& op);

// What stands for the results of `node`, built in the current graph. Refuses if nothing can.
Values LowerNode(const Node& node);

}  // namespace thaw::mslite
