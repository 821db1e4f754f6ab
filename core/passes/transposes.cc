// Rules that remove a Transpose, or move one without making it any larger. layout.cc weighs the
// moves that reach further.
#include <algorithm>

#include "core/ir/infer.h"
#include "core/ir/ops.h"
#include "core/passes/axis_groups.h"
#include "core/passes/matching.h"
#include "core/passes/permutation.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

bool MergeTransposes(Node& node, Rewriter& rewriter) {
  const Value x = node.input(0);
  const Ints& perm = PermOf(node);
  if (x.producer(op::kTranspose) == nullptr && !std::is_sorted(perm.begin(), perm.end())) {
    return rewriter.Decline("it stands alone");
  }
  const Value merged = TransposeOnce(x, perm);
  // Of an unknown rank, the Transpose that does nothing is still made.
  const Node* idle = merged.producer(op::kTranspose);
  const bool is_idle =
      idle != nullptr && std::is_sorted(PermOf(*idle).begin(), PermOf(*idle).end());
  return rewriter.Replace(node, is_idle ? idle->input(0) : merged);
}

// So that a bias, a scale or an activation meets the convolution before it.
bool SinkTranspose(Node& node, Rewriter& rewriter) {
  const Value transposed = OnlyVariableOperand(node);
  const Node* transpose = transposed ? transposed.producer(op::kTranspose) : nullptr;
  if (transpose == nullptr || !IsPrivateTo(transposed, node) || LaidOutOperands(node) == 0) {
    return rewriter.Decline("no Transpose of its own");
  }
  if (SizeOf(node.output().dtype()) > SizeOf(transposed.dtype()))
    return rewriter.Decline("it would grow");
  const Ints undo = Inverse(PermOf(*transpose));
  Values operands;
  for (const Value input : node.inputs()) {
    operands.push_back(input == transposed ? transpose->input(0) : PermuteOperand(input, undo));
  }
  return rewriter.Replace(node,
                          Transpose(RebuildPermuted(node, operands, undo)[0], PermOf(*transpose)));
}

// This and the next put a Transpose on the side of fewer axes, where a 1-D convolution's meet.
bool SqueezeBeforeTranspose(Node& node, Rewriter& rewriter) {
  const Node* transpose = node.input(0).producer(op::kTranspose);
  if (transpose == nullptr || !IsPrivateTo(node.input(0), node) ||
      !transpose->input(0).has_rank()) {
    return rewriter.Decline("no Transpose of its own");
  }
  const Ints gone =
      Permuted(PermOf(*transpose), NormalAxes(node.input(0), node.attrs().IntList("axes")));
  return rewriter.Replace(
      node, Transpose(Squeeze(transpose->input(0), gone), WithoutAxes(PermOf(*transpose), gone)));
}

bool TransposeBeforeUnsqueeze(Node& node, Rewriter& rewriter) {
  const Node* unsqueeze = node.input(0).producer(op::kUnsqueeze);
  if (unsqueeze == nullptr || !unsqueeze->input(0).has_rank())
    return rewriter.Decline("no Unsqueeze");
  const Ints added = NormalAxes(node.input(0), unsqueeze->attrs().IntList("axes"));
  return rewriter.Replace(
      node, Unsqueeze(Transpose(unsqueeze->input(0), WithoutAxes(PermOf(node), added)),
                      Permuted(Inverse(PermOf(node)), added)));
}

bool TransposeFill(Node& node, Rewriter& rewriter) {
  const Node* fill = node.input(0).producer(op::kExpand);
  if (fill == nullptr || fill->input(0).shape() != Shape::Scalar())
    return rewriter.Decline("no fill");
  return rewriter.Replace(
      node, Expand(fill->input(0),
                   Gather(fill->input(1), Constant(node.module(), Tensor::Vector(PermOf(node))))));
}

bool TransposeAsReshape(Node& node, Rewriter& rewriter) {
  if (!IsOrderKept(node.input(0).shape(), PermOf(node)))
    return rewriter.Decline("it moves elements");
  const Value reshaped = ReshapeStatically(node.input(0), node.output().shape());
  return reshaped && rewriter.Replace(node, reshaped);
}

// A runtime reads a matrix transposed for nothing.
bool TransposeIntoMatMul(Node& node, Rewriter& rewriter) {
  for (int i = 0; i < 2; ++i) {
    const Node* transpose = node.input(i).producer(op::kTranspose);
    if (transpose == nullptr || PermOf(*transpose) != Ints{1, 0} || node.output().rank() != 2)
      continue;
    Values inputs = node.inputs();
    inputs[i] = transpose->input(0);
    const char* flag = i == 0 ? "transpose_a" : "transpose_b";
    return rewriter.Replace(
        node, Make(op::kMatMul, inputs, node.attrs().With({flag, !node.attrs().Bool(flag)})));
  }
  return rewriter.Decline("no transposed matrix");
}

// MatMul(Reshape(Transpose(x)), w), where an image is flattened: the rows of w move instead.
bool TransposeIntoWeights(Node& node, Rewriter& rewriter) {
  const Value rows = node.input(0);
  const Tensor* weights = node.input(1).constant();
  const Node* transpose =
      IsReshape(rows.node()) ? rows.node().input(0).producer(op::kTranspose) : nullptr;
  if (transpose == nullptr || weights == nullptr || weights->rank() != 2 ||
      node.attrs().Bool("transpose_a") || node.attrs().Bool("transpose_b") ||
      !node.input(1).HasOneUse() || !IsPrivateTo(rows, node) ||
      !IsPrivateTo(transpose->output(), rows.node())) {
    return rewriter.Decline("no flattened Transpose of its own");
  }
  const Ints& perm = PermOf(*transpose);
  // The Transpose must move only axes that go into one row.
  const auto moved =
      std::mismatch(perm.begin(), perm.end(), Iota(0, std::ssize(perm)).begin()).first -
      perm.begin();
  Ints sizes = transpose->output().shape().sizes();
  sizes.erase(sizes.begin(), sizes.begin() + moved);
  if (Contains(sizes, -1) || Product(sizes) != weights->dims()[0])
    return rewriter.Decline("it moves more than a row");
  const Value flat = ReshapeStatically(transpose->input(0), rows.shape());
  if (!flat) return rewriter.Decline("the shape must be computed");
  Ints undo = WithoutAxes(Inverse(perm), Iota(0, moved));
  undo.push_back(std::ssize(undo));
  sizes.push_back(weights->dims()[1]);
  const Tensor permuted = weights->Reshaped(sizes).Transposed(undo).Reshaped(weights->dims());
  return rewriter.Replace(node, MatMul(flat, Constant(node.module(), permuted)));
}

}  // namespace

Rules TransposeRules() {
  return {
      {"merge-transposes", {&op::kTranspose}, MergeTransposes},
      {"sink-transpose", ElementwiseOpDefs(), SinkTranspose},
      {"squeeze-before-transpose", {&op::kSqueeze}, SqueezeBeforeTranspose},
      {"transpose-before-unsqueeze", {&op::kTranspose}, TransposeBeforeUnsqueeze},

      {"transpose-fill", {&op::kTranspose}, TransposeFill},
  };
}

Rules LastTransposeRules() {
  return {
      {"transpose-as-reshape", {&op::kTranspose}, TransposeAsReshape},
      {"transpose-into-matmul", {&op::kMatMul}, TransposeIntoMatMul},
      {"transpose-into-weights", {&op::kMatMul}, TransposeIntoWeights},
  };
}

}  // namespace thaw
