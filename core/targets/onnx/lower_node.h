// Choosing how one node is lowered.
#pragma once

#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {

// The values that stand for the results of `node`, by the steps that Lowering lists. `lowering` is
// null if the op has none.
Values LowerNode(const Node& node, const Lowering* lowering, Emitter& onnx);

}  // namespace thaw::onnx
