// The invariants of the IR.
#pragma once

#include "core/ir/module.h"

namespace thaw {

// Refuses, as an internal fault, a module in which use lists disagree with operands; an erased node
// is used; a value is used outside its graph or depends on itself; a node has operands or types
// that its op does not allow; or a body does not match its owner. Takes linear time.
void Verify(const Module& module);

}  // namespace thaw
