// Rules that remove reshapes, or move them out of the way of other rules.
#include <algorithm>

#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"
#include "core/passes/axis_groups.h"
#include "core/passes/matching.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// Reshape, Expand, Tile, Pad and Slice learn that they do nothing once their operands are known.
bool DropIdleOp(Node& node, Rewriter& rewriter) {
  if (node.output().shape() != node.input(0).shape()) return rewriter.Decline("the shape changes");
  if (node.Is(op::kSlice)) {
    const Ints& steps = node.attrs().IntList("steps");
    if (*std::min_element(steps.begin(), steps.end()) < 0) return rewriter.Decline("it reverses");
  }
  return rewriter.Replace(node, node.input(0));
}

bool MergeReshapes(Node& node, Rewriter& rewriter) {
  const Node& inner = node.input(0).node();
  if (!IsReshape(inner)) return rewriter.Decline("no reshape before it");
  if (const Value merged = ReshapeStatically(inner.input(0), node.output().shape())) {
    return rewriter.Replace(node, merged);
  }
  if (!node.Is(op::kReshape) || node.attrs().Bool("zero_copies"))
    return rewriter.Decline("it needs its operand's axes");
  return rewriter.SetInput(node, 0, inner.input(0));
}

// Also spells a Reshape that only adds or drops axes of size 1 as what it is.
bool FixReshape(Node& node, Rewriter& rewriter) {
  const Value fixed = ReshapeStatically(node.input(0), node.output().shape());
  if (!fixed) return rewriter.Decline("the shape must be computed");
  if (fixed.node().Is(op::kReshape) && node.input(1).constant() != nullptr)
    return rewriter.Decline("it is fixed");
  return rewriter.Replace(node, fixed);
}

// Unsqueeze(Reduce(x)), where the reduction could have kept those axes.
bool KeepReducedAxes(Node& node, Rewriter& rewriter) {
  const Node& reduction = node.input(0).node();
  if (reduction.op().axes != AxisUse::kReducesAxes || reduction.attrs().Bool("keep_dims") ||
      !IsPrivateTo(node.input(0), node) || !node.output().has_rank()) {
    return rewriter.Decline("no reduction of its own");
  }
  const Value kept =
      Make(reduction.op(), reduction.inputs(), reduction.attrs().With({"keep_dims", true}));
  return kept.shape() == node.output().shape() && rewriter.Replace(node, kept);
}

// Reshape(MatMul(Reshape(x), w)), as Tensordot spells a dense layer on more than two axes.
bool DropReshapesAroundMatMul(Node& node, Rewriter& rewriter) {
  const Node* product = node.input(0).producer(op::kMatMul);
  if (product == nullptr || !IsPrivateTo(node.input(0), node) ||
      product->attrs().Bool("transpose_a") || !IsReshape(product->input(0).node())) {
    return rewriter.Decline("no product between reshapes");
  }
  const Value x = product->input(0).node().input(0);
  const Value weights = product->input(1);
  if (weights.rank() != 2 || x.rank() < 2 || x.dim(-1) != product->input(0).dim(-1)) {
    return rewriter.Decline("the rows change");
  }
  const Value direct = Rebuild(*product, {x, weights})[0];
  const Shape& wanted = node.output().shape();
  if (direct.shape() != wanted) return rewriter.Decline("the result has other axes");
  return rewriter.Replace(node, direct);
}

// Runtimes pack only weights of two axes ahead of time, and tied weights are found only as such.
bool DropUnitBatchOfWeights(Node& node, Rewriter& rewriter) {
  const Value x = node.input(0);
  const Tensor* weights = node.input(1).constant();
  if (weights == nullptr || weights->rank() == 2 || !x.has_rank() || x.rank() < weights->rank()) {
    return rewriter.Decline("no weights with axes to spare");
  }
  const Ints& dims = weights->dims();
  if (Product({dims.begin(), dims.end() - 2}) != 1) return rewriter.Decline("they have a batch");
  return rewriter.SetInput(node, 1, Reshape(node.input(1), Ints(dims.end() - 2, dims.end())));
}

bool HasWeights(const Node& node) {
  return node.Is(op::kConv) || node.Is(op::kConvTranspose) || node.Is(op::kMatMul) ||
         node.Is(op::kInstanceNorm);
}

// Brings a bias, a scale or an activation next to the product that can absorb it.
bool SinkReshape(Node& node, Rewriter& rewriter) {
  const Value reshaped = OnlyVariableOperand(node);
  if (!reshaped || !IsReshape(reshaped.node()) || !IsPrivateTo(reshaped, node))
    return rewriter.Decline("no reshape of its own");
  const Node& reshape = reshaped.node();
  const Value x = reshape.input(0);
  const Value before_bias = x.node().Is(op::kAdd) ? OnlyVariableOperand(x.node()) : x;
  if (!before_bias || !HasWeights(before_bias.node()) || !IsPrivateTo(x, reshape))
    return rewriter.Decline("no product before it");
  Values inputs;
  for (const Value input : node.inputs()) {
    const std::optional<Tensor> constant =
        input == reshaped ? std::nullopt
                          : RegroupOperand(*input.constant(), reshaped.shape(), x.shape());
    if (input != reshaped && !constant) return rewriter.Decline("a constant would grow");
    inputs.push_back(constant ? Constant(node.module(), *constant) : x);
  }
  Values reshape_inputs = reshape.inputs();
  reshape_inputs[0] = Rebuild(node, inputs)[0];
  return rewriter.Replace(node, Rebuild(reshape, reshape_inputs));
}

// Drops the empty parts of a Concat, and takes in those of a Concat among them.
bool FlattenConcat(Node& node, Rewriter& rewriter) {
  // A chain of Concats is taken in one by one, which would cost the square of its length.
  constexpr int kMostParts = 64;
  const int64_t axis = node.attrs().Int("axis");
  Values parts;
  for (const Value part : node.inputs()) {
    const Node* inner = part.producer(op::kConcat);
    if (inner != nullptr && inner->attrs().Int("axis") == axis && part.HasOneUse() &&
        IsPrivateTo(part, node) && inner->input_count() + node.input_count() <= kMostParts) {
      parts.insert(parts.end(), inner->inputs().begin(), inner->inputs().end());
    } else if (!part.has_rank() || part.dim(axis) != 0) {
      parts.push_back(part);
    }
  }
  if (parts.empty() || parts == node.inputs()) return rewriter.Decline("it is flat");
  return rewriter.Replace(node, Concat(parts, axis));
}

}  // namespace

Rules ReshapeRules() {
  const std::vector<const OpDef*> reshapes = {&op::kReshape, &op::kSqueeze, &op::kUnsqueeze};
  return {
      {"drop-idle-op",
       {&op::kReshape, &op::kExpand, &op::kTile, &op::kPad, &op::kSlice},
       DropIdleOp},
      {"drop-reshapes-around-matmul", reshapes, DropReshapesAroundMatMul},
      {"drop-unit-batch-of-weights", {&op::kMatMul}, DropUnitBatchOfWeights},
      {"merge-reshapes", reshapes, MergeReshapes},
      {"fix-reshape", {&op::kReshape}, FixReshape},
      {"keep-reduced-axes", reshapes, KeepReducedAxes},
      {"sink-reshape", ElementwiseOpDefs(), SinkReshape},
      {"flatten-concat", {&op::kConcat}, FlattenConcat},
  };
}

}  // namespace thaw
