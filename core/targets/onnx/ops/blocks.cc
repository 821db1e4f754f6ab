// ONNX's order of channels, DCR, is the IR's.
#include "core/ir/ops/blocks.h"

#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

Values LowerBlocks(const Node& node, Emitter& onnx) {
  return onnx.As(node.op().name, node.inputs(), {{"blocksize", node.attrs().Int("block")}});
}

constexpr Lowering kTable[] = {
    {.op = &op::kSpaceToDepth, .lower = LowerBlocks, .types = kF32F64},
    {.op = &op::kDepthToSpace, .lower = LowerBlocks, .types = kF32F64},
};

}  // namespace

Lowerings BlocksLowerings() { return kTable; }

}  // namespace thaw::onnx
