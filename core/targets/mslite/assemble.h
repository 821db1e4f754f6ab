// Numbers the values and nodes of a lowered module.
#pragma once

#include "core/ir/module.h"
#include "core/targets/mslite/program.h"

namespace thaw::mslite {

Program Assemble(Module& module);

}  // namespace thaw::mslite
