// Stores weights in their compact forms, which the runtime decodes as it loads a model.
#pragma once

#include "core/targets/mslite/program.h"

namespace thaw::mslite {

// Adds a step before each user that cannot take int8 codes itself. A weight whose compact form is
// lost, or not understood, stays float32 with the same values.
void StoreCompactWeights(Program& program);

}  // namespace thaw::mslite
