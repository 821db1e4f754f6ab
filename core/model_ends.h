// The final form of a module's inputs and outputs.
#pragma once

#include <string>
#include <vector>

#include "core/ir/module.h"

namespace thaw {

// Removes those of the named inputs that nothing uses.
void DropUnusedInputs(Module& module, const std::vector<std::string>& droppable);

// Gives new names, if there are any, to all inputs and to all outputs. Refuses a list of the wrong
// length, and a name that then stands for two values.
void RenameEnds(Module& module, const std::vector<std::string>& inputs,
                const std::vector<std::string>& outputs);

// "NHWC", "NCHW" or the like for an input or output that lies next to a convolution or pool; else
// "".
std::string LayoutOfInput(Value input);
std::string LayoutOfOutput(Value output);

}  // namespace thaw
