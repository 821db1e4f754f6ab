// The runtime's order of channels is the IR's.
#include "core/ir/ops/blocks.h"

#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

Values LowerBlocks(const Node& node, Emitter& ms) {
  if (MayBeEmpty(node.input(0), 0) || IsEmpty(node.input(0))) return {};
  Attributes attributes = {{"block_size", node.attrs().Int("block")}, {"format", kNhwc}};
  if (node.Is(op::kDepthToSpace)) attributes = attributes.With({"mode", "DCR"});
  return {ChannelsFirst(ms.Emit(node.op().name, {ChannelsLast(node.input(0))}, attributes,
                                ChannelsLast(node.output().type())))};
}

constexpr Lowering kTable[] = {
    {.op = &op::kSpaceToDepth, .lower = LowerBlocks, .types = kF32, .before_layout = true},
    {.op = &op::kDepthToSpace, .lower = LowerBlocks, .types = kF32, .before_layout = true},
};

}  // namespace

Lowerings BlocksLowerings() { return kTable; }

}  // namespace thaw::mslite
