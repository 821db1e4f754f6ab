// Choosing how one node is lowered.
#pragma once

#include "core/base/diagnostic.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {

// The values that stand for the results of `node`, by the steps that Lowering lists. `lowering` is
// null if the op has none. An approximation is added to `warnings`.
Values LowerNode(const Node& node, const Lowering* lowering, Emitter& onnx, bool allow_float32,
                 Diagnostics& warnings);

}  // namespace thaw::onnx
