#include "core/ir/ops/blocks.h"

#include <algorithm>

#include "core/base/diagnostic.h"
#include "core/ir/infer.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

bool IsNegative(const Dim& size) { return size.is_static() && size.size() < 0; }

Dim Divided(const Node& node, const Dim& size, int64_t divisor) {
  Expect(node, !size.is_static() || size.size() % divisor == 0,
         "a size is not a multiple of the block");
  return size / divisor;
}

// What the second operand adds to or takes from each spatial axis, both sides together.
Dims Margins(const Node& node) {
  const Ints& block = node.attrs().IntList("block");
  Expect(node, std::all_of(block.begin(), block.end(), [](int64_t side) { return side > 0; }),
         "a block's sides must be positive");
  Expect(node, node.input(0).rank() > std::ssize(block), "the block has too many axes");
  Expect(node, node.input(1).dtype() == DType::kInt64, "the margins must be int64");
  Unify(node.input(1).shape(), Shape::Of({std::ssize(block), 2}));
  Dims margins(block.size());
  if (const std::optional<Dims> sides = Contents(node.input(1))) {
    for (const Dim& side : *sides) Expect(node, !IsNegative(side), "a margin is negative");
    for (size_t i = 0; i < block.size(); ++i) margins[i] = (*sides)[2 * i] + (*sides)[(2 * i) + 1];
  }
  return margins;
}

Types InferSpaceToBatch(const Node& node) {
  const Ints& block = node.attrs().IntList("block");
  const Dims margins = Margins(node);
  Dims dims = node.input(0).shape().dims();
  dims[0] = dims[0] * Product(block);
  for (size_t i = 0; i < block.size(); ++i) {
    dims[i + 1] = Divided(node, dims[i + 1] + margins[i], block[i]);
  }
  return OneResult(node.input(0).dtype(), dims);
}

Types InferBatchToSpace(const Node& node) {
  const Ints& block = node.attrs().IntList("block");
  const Dims margins = Margins(node);
  Dims dims = node.input(0).shape().dims();
  dims[0] = Divided(node, dims[0], Product(block));
  for (size_t i = 0; i < block.size(); ++i) {
    dims[i + 1] = dims[i + 1] * block[i] - margins[i];
    Expect(node, !IsNegative(dims[i + 1]), "crops more than there is");
  }
  return OneResult(node.input(0).dtype(), dims);
}

int SpatialRank(Value x, Value block) {
  if (!block.dim(0).is_static()) Refuse(Code::kUnknownRank, "the block's length is not known");
  if (block.dim(0).size() >= x.rank()) Refuse(Code::kShapeMismatch, "the block has too many axes");
  return static_cast<int>(block.dim(0).size());
}

// From [batch, blocks 0, place 0, blocks 1, place 1, ..., rest] to [places, batch, blocks, rest].
Ints PlacesFirst(int spatial_rank, int rank) {
  Ints perm;
  for (int64_t i = 1; i <= spatial_rank; ++i) perm.push_back(2 * i);
  perm.push_back(0);
  for (int64_t i = 1; i <= spatial_rank; ++i) perm.push_back((2 * i) - 1);
  for (int axis = spatial_rank + 1; axis < rank; ++axis) perm.push_back(axis + spatial_rank);
  return perm;
}

Value PadAndDeal(Value x, Value block, Value paddings) {
  const int spatial_rank = SpatialRank(x, block);
  if (spatial_rank == 0) return x;
  const Value zero = Constant(x.module(), Tensor::Zeros(x.dtype(), {}));
  x = Pad(x, At(paddings, 0, 1), At(paddings, 1, 1), Iota(1, spatial_rank + 1), zero);
  Values apart = {DimOf(x, 0)};
  Values dealt = {DimOf(x, 0) * ReduceProd(block, {0})};
  for (int i = 0; i < spatial_rank; ++i) {
    const Value blocks = DimOf(x, i + 1) / At(block, i);
    apart.insert(apart.end(), {blocks, At(block, i)});
    dealt.push_back(blocks);
  }
  apart.push_back(ShapeOf(x, spatial_rank + 1));
  dealt.push_back(apart.back());
  return Reshape(Transpose(Reshape(x, apart), PlacesFirst(spatial_rank, x.rank())), dealt);
}

Value CollectAndCrop(Value x, Value block, Value crops) {
  const int spatial_rank = SpatialRank(x, block);
  if (spatial_rank == 0) return x;
  const Value batch = DimOf(x, 0) / ReduceProd(block, {0});
  const Value sizes = ShapeOf(x, 1, spatial_rank + 1) * block;
  const Value apart = Reshape(x, {block, batch, ShapeOf(x, 1)});
  const Value whole = Reshape(Transpose(apart, Inverse(PlacesFirst(spatial_rank, x.rank()))),
                              {batch, sizes, ShapeOf(x, spatial_rank + 1)});
  return Slice(whole, At(crops, 0, 1), sizes - At(crops, 1, 1), Iota(1, spatial_rank + 1));
}

Value BlockOf(const Node& node) {
  return Constant(node.module(), Tensor::Vector(node.attrs().IntList("block")));
}

Values DecomposeSpaceToBatch(const Node& node) {
  return {PadAndDeal(node.input(0), BlockOf(node), node.input(1))};
}

Values DecomposeBatchToSpace(const Node& node) {
  return {CollectAndCrop(node.input(0), BlockOf(node), node.input(1))};
}

int64_t SideOf(const Node& node) {
  const int64_t side = node.attrs().Int("block");
  Expect(node, side > 0, "a block's side must be positive");
  ExpectRank(node, node.input(0), 4);
  return side;
}

Types InferSpaceToDepth(const Node& node) {
  const int64_t side = SideOf(node);
  const Value x = node.input(0);
  return OneResult(x.dtype(), Dims{x.dim(0), x.dim(1) * Product({side, side}),
                                   Divided(node, x.dim(2), side), Divided(node, x.dim(3), side)});
}

Types InferDepthToSpace(const Node& node) {
  const int64_t side = SideOf(node);
  const Value x = node.input(0);
  return OneResult(x.dtype(), Dims{x.dim(0), Divided(node, x.dim(1), Product({side, side})),
                                   x.dim(2) * side, x.dim(3) * side});
}

Values DecomposeSpaceToDepth(const Node& node) {
  const int64_t side = SideOf(node);
  const Value x = node.input(0);
  const Value height = DimOf(x, 2) / side;
  const Value width = DimOf(x, 3) / side;
  const Value apart = Reshape(x, {ShapeOf(x, 0, 2), height, side, width, side});
  return {Reshape(Transpose(apart, {0, 3, 5, 1, 2, 4}),
                  {DimOf(x, 0), DimOf(x, 1) * (side * side), height, width})};
}

Values DecomposeDepthToSpace(const Node& node) {
  const int64_t side = SideOf(node);
  const Value x = node.input(0);
  const Value channels = DimOf(x, 1) / (side * side);
  const Value apart = Reshape(x, {DimOf(x, 0), side, side, channels, ShapeOf(x, 2)});
  return {Reshape(Transpose(apart, {0, 3, 4, 1, 5, 2}),
                  {DimOf(x, 0), channels, DimOf(x, 2) * side, DimOf(x, 3) * side})};
}

}  // namespace

namespace op {

const OpDef kSpaceToBatch = {.name = "SpaceToBatch",
                             .min_inputs = 2,
                             .infer = InferSpaceToBatch,
                             .decompose = DecomposeSpaceToBatch};
const OpDef kBatchToSpace = {.name = "BatchToSpace",
                             .min_inputs = 2,
                             .infer = InferBatchToSpace,
                             .decompose = DecomposeBatchToSpace};
const OpDef kSpaceToDepth = {
    .name = "SpaceToDepth", .infer = InferSpaceToDepth, .decompose = DecomposeSpaceToDepth};
const OpDef kDepthToSpace = {
    .name = "DepthToSpace", .infer = InferDepthToSpace, .decompose = DecomposeDepthToSpace};

}  // namespace op

OpTable BlocksOps() {
  static constexpr const OpDef* kOps[] = {&op::kSpaceToBatch, &op::kBatchToSpace,
                                          &op::kSpaceToDepth, &op::kDepthToSpace};
  return kOps;
}

Value SpaceToBatch(Value x, Value block, Value paddings) {
  const std::optional<Ints> sides = ConstantInts(block);
  return sides ? Make(op::kSpaceToBatch, {x, paddings}, {{"block", *sides}})
               : PadAndDeal(x, block, paddings);
}

Value BatchToSpace(Value x, Value block, Value crops) {
  const std::optional<Ints> sides = ConstantInts(block);
  return sides ? Make(op::kBatchToSpace, {x, crops}, {{"block", *sides}})
               : CollectAndCrop(x, block, crops);
}

Value SpaceToDepth(Value x, int64_t block) {
  return Make(op::kSpaceToDepth, {x}, {{"block", block}});
}

Value DepthToSpace(Value x, int64_t block) {
  return Make(op::kDepthToSpace, {x}, {{"block", block}});
}

}  // namespace thaw
