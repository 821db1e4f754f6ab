// Ops that trade blocks of an image for batches or channels.
#include "core/ir/ops/blocks.h"

#include "core/tf_parser/elements.h"
#include "core/tf_parser/image_layout.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

template <Value (*kMove)(Value, Value, Value)>
Values AnyBlocks(OpContext& op) {
  return {kMove(op.Input(0), Int64(op.Input(1, 1)), Int64(op.Input(2, 2)))};
}

template <Value (*kMove)(Value, Value, Value)>
Values SquareBlocks(OpContext& op) {
  return {kMove(op.Input(0, 4), op.Vector(Ints(2, op.Int("block_size"))), Int64(op.Input(1, 2)))};
}

template <Value (*kMove)(Value, int64_t)>
Values ChannelBlocks(OpContext& op) {
  const ImageLayout layout(op, 2);
  return {layout.FromIr(kMove(layout.ToIr(op.Input(0, 4)), op.Int("block_size")))};
}

constexpr std::string_view kRanks = "needs a known rank, and a block of known length";
constexpr std::string_view kLayouts = "not for the layout NCHW_VECT_C";

constexpr Translator kTable[] = {
    {.ops = "SpaceToBatchND", .translate = AnyBlocks<SpaceToBatch>, .limits = kRanks},
    {.ops = "BatchToSpaceND", .translate = AnyBlocks<BatchToSpace>, .limits = kRanks},
    {.ops = "SpaceToBatch", .translate = SquareBlocks<SpaceToBatch>},
    {.ops = "BatchToSpace", .translate = SquareBlocks<BatchToSpace>},
    {.ops = "SpaceToDepth", .translate = ChannelBlocks<SpaceToDepth>, .limits = kLayouts},
    {.ops = "DepthToSpace", .translate = ChannelBlocks<DepthToSpace>, .limits = kLayouts},
};

}  // namespace

Translators BlocksTranslators() { return kTable; }

}  // namespace thaw::tf
