// Stores weights in their compact forms, which the runtime decodes as it loads a model.
#pragma once

#include "core/targets/mslite/program.h"

namespace thaw::mslite {

// A weight whose users would not all decode it rightly stays float32, with the same values.
void StoreCompactWeights(Program& program);

}  // namespace thaw::mslite
