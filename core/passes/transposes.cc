// Rules that remove a Transpose, or move one without making it any larger. layout.cc weighs the
// moves that reach further.
#include <algorithm>
#include <array>

#include "core/ir/infer.h"
#include "core/ir/ops.h"
#include "core/passes/axis_groups.h"
#include "core/passes/loop_parts.h"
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

// The Transpose that `graph` makes as its result `index`, and for nothing else.
const Node* FinalTranspose(const Graph& graph, int index) {
  const Value result = graph.results()[index];
  return result.HasOneUse() && &result.node().graph() == &graph ? result.producer(op::kTranspose)
                                                                : nullptr;
}

// Outside, it may cancel. Both branches end with it, or one does and the other hands on a value
// that has just been transposed in the same way.
bool TransposeAfterBranches(Node& node, Rewriter& rewriter) {
  for (int i = 0; i < node.output_count(); ++i) {
    std::array<const Node*, 2> transposes = {};
    for (int k = 0; k < 2; ++k)
      transposes[k] = node.bodies()[k]->results()[i].producer(op::kTranspose);
    if (transposes[0] == nullptr || transposes[1] == nullptr ||
        PermOf(*transposes[0]) != PermOf(*transposes[1]) ||
        (FinalTranspose(*node.bodies()[0], i) == nullptr &&
         FinalTranspose(*node.bodies()[1], i) == nullptr)) {
      continue;
    }
    const Ints perm = PermOf(*transposes[0]);
    for (int k = 0; k < 2; ++k)
      node.bodies()[k]->return_node().SetInput(i, transposes[k]->input(0));
    Values results = node.module().NewNode(op::kIf, node.inputs(), {}, node.bodies()).outputs();
    results[i] = Transpose(results[i], perm);
    return rewriter.Replace(node, results);
  }
  return rewriter.Decline("the branches do not end alike");
}

// A variable that each trip transposes, and at its end transposes back, is carried transposed.
bool CarryTransposed(Node& node, Rewriter& rewriter) {
  const Loop loop(node);
  for (int i = 0; i < loop.variable_count(); ++i) {
    const Node* last = FinalTranspose(loop.body(), i + 1);
    const Value current = loop.current(i);
    if (last == nullptr || current.uses().empty() || last->input(0) == current ||
        !current.has_rank() || current.rank() != std::ssize(PermOf(*last)) ||
        !last->input(0).has_rank()) {
      continue;
    }
    const Ints perm = PermOf(*last);
    const Ints undo = Inverse(perm);
    const auto undoes = [&](const Use& use) {
      return use.user->Is(op::kTranspose) && PermOf(*use.user) == undo;
    };
    if (!std::all_of(current.uses().begin(), current.uses().end(), undoes)) continue;
    Values results = loop.WithVariable(Transpose(loop.initial(i), undo), last->input(0));
    results[i] = Transpose(results.back(), perm);
    results.pop_back();
    // This leaves the old variable unused, for LoopRules to drop.
    for (const Use& use : std::vector(current.uses()))
      rewriter.Replace(*use.user, loop.body().parameters().back());
    return rewriter.Replace(node, results);
  }
  return rewriter.Decline("no variable is transposed and back");
}

}  // namespace

Rules TransposeRules() {
  return {
      {"merge-transposes", {&op::kTranspose}, MergeTransposes},
      {"sink-transpose", ElementwiseOpDefs(), SinkTranspose},
      {"squeeze-before-transpose", {&op::kSqueeze}, SqueezeBeforeTranspose},
      {"transpose-before-unsqueeze", {&op::kTranspose}, TransposeBeforeUnsqueeze},

      {"transpose-after-branches", {&op::kIf}, TransposeAfterBranches},
      {"carry-transposed", {&op::kWhile}, CarryTransposed},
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
