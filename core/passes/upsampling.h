// Recognises nearest-neighbour upsampling that is spelt as repeating rows and columns, as Keras 3
// does. As one Resize it works in any layout, and needs no transposes around it.
#pragma once

#include "core/passes/rules.h"

namespace thaw {

Rules UpsamplingRules();

}  // namespace thaw
