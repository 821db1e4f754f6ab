// TensorFlow runs a layer backwards by reversing what goes in and what comes out.
#include <algorithm>
#include <set>

#include "core/ir/ops.h"
#include "core/ir/ops/recurrent.h"
#include "core/passes/matching.h"
#include "core/passes/permutation.h"
#include "core/passes/recurrent.h"

namespace thaw {
namespace {

// The one axis that a node reverses, if that is all it does.
std::optional<int64_t> ReversedAxis(const Node& node) {
  if (!node.Is(op::kSlice) || node.attrs().IntList("steps") != Ints{-1} ||
      ConstantInts(node.input(1)) != Ints{-1} || ConstantInts(node.input(2)) != Ints{kToFront} ||
      !node.output().has_rank()) {
    return std::nullopt;
  }
  return node.attrs().IntList("axes")[0];
}

// An existing node if there is one, so that both directions come to read one value.
Value SharedTranspose(Value x, const Ints& perm) {
  for (const Use& use : x.uses()) {
    if (use.user->Is(op::kTranspose) && PermOf(*use.user) == perm &&
        &use.user->graph() == &x.module().current_graph()) {
      return use.user->output();
    }
  }
  return Transpose(x, perm);
}

// x reversed along `axis`, if that undoes a reversal before it; else null.
Value Unreversed(Value x, int64_t axis) {
  if (ReversedAxis(x.node()) == axis) return x.node().input(0);
  const Node* transpose = x.producer(op::kTranspose);
  if (transpose == nullptr) return {};
  const Ints& perm = PermOf(*transpose);
  const Node& source = transpose->input(0).node();
  return ReversedAxis(source) == perm[axis] ? SharedTranspose(source.input(0), perm) : Value();
}

bool CancelReversals(Node& node, Rewriter& rewriter) {
  const std::optional<int64_t> axis = ReversedAxis(node);
  const Value original = axis ? Unreversed(node.input(0), *axis) : Value();
  return original ? rewriter.Replace(node, original) : rewriter.Decline("it undoes no reversal");
}

bool IsSqueezeOfDirections(const Node& node) {
  return node.Is(op::kSqueeze) && node.attrs().IntList("axes") == Ints{1};
}

// Has the users of a one-way layer's outputs take `steps`, which lacks the axis of directions.
void ReplaceResults(Node& node, Value steps, Values results, Rewriter& rewriter) {
  results[0] = Unsqueeze(steps, {1});
  std::vector<Node*> squeezes;
  for (const Use& use : node.output().uses()) {
    if (IsSqueezeOfDirections(*use.user)) squeezes.push_back(use.user);
  }
  rewriter.Replace(node, results);
  for (Node* squeeze : squeezes) rewriter.Replace(*squeeze, steps);
}

bool RunBackwards(Node& node, Rewriter& rewriter) {
  RecurrentLayer layer = RecurrentLayerOf(node);
  if (layer.direction != Direction::kForward || layer.lengths) {
    return rewriter.Decline("it is no forward layer over whole sequences");
  }
  layer.x = Unreversed(layer.x, 0);
  if (!layer.x) return rewriter.Decline("its input is not reversed");
  layer.direction = Direction::kReverse;
  const Values results = Recurrent(node.op(), layer);
  ReplaceResults(node, Reverse(Squeeze(results[0], {1}), {0}), results, rewriter);
  return true;
}

// False only if a short search shows that no operand of `node` but x comes from `source`.
bool MayNeed(const Node& node, const Node& source) {
  constexpr size_t kMostSeen = 256;
  Values open(node.inputs().begin() + 1, node.inputs().end());
  std::set<uint32_t> seen;
  while (!open.empty()) {
    const Value value = open.back();
    const Node& producer = value.node();
    open.pop_back();
    if (&producer == &source || seen.size() > kMostSeen) return true;
    if (value == node.input(0) || !seen.insert(producer.id()).second) continue;
    AppendNeeds(producer, open);
  }
  return false;
}

bool AreOpposite(const Node& a, const Node& b) {
  if (!b.Is(a.op()) || &a.graph() != &b.graph()) return false;
  const RecurrentLayer first = RecurrentLayerOf(a);
  const RecurrentLayer second = RecurrentLayerOf(b);
  return first.direction == Direction::kForward && second.direction == Direction::kReverse &&
         first.x == second.x && first.lengths == second.lengths &&
         a.attrs().With({"direction", ToString(Direction::kReverse)}) == b.attrs() &&
         first.recurrent_weights.shape() == second.recurrent_weights.shape() && !MayNeed(a, b) &&
         !MayNeed(b, a);
}

bool Join(Node& forward, Node& reverse, Rewriter& rewriter) {
  RecurrentLayer layer = RecurrentLayerOf(forward);
  const RecurrentLayer other = RecurrentLayerOf(reverse);
  for (const auto member : {&RecurrentLayer::weights, &RecurrentLayer::recurrent_weights,
                            &RecurrentLayer::bias, &RecurrentLayer::initial_state,
                            &RecurrentLayer::initial_cell, &RecurrentLayer::peepholes}) {
    if (layer.*member) layer.*member = Concat({layer.*member, other.*member}, 0);
  }
  layer.direction = Direction::kBidirectional;
  const Values both = Recurrent(forward.op(), layer);
  std::vector<Values> halves(2);
  for (const int side : {0, 1}) {
    halves[side] = {At(both[0], side, 1)};
    for (size_t i = 1; i < both.size(); ++i) {
      halves[side].push_back(SliceAxis(both[i], 0, side, side + 1));
    }
  }
  ReplaceResults(forward, halves[0][0], halves[0], rewriter);
  ReplaceResults(reverse, halves[1][0], halves[1], rewriter);
  return true;
}

bool JoinDirections(Node& node, Rewriter& rewriter) {
  for (const Use& use : node.input(0).uses()) {
    if (AreOpposite(node, *use.user)) return Join(node, *use.user, rewriter);
    if (AreOpposite(*use.user, node)) return Join(*use.user, node, rewriter);
  }
  return rewriter.Decline("no layer like it reads its input the other way");
}

// The outputs of both directions side by side, with time or batch first.
bool ReshapeDirections(Node& start, Rewriter& rewriter) {
  // A change above a Transpose does not bring the Concat below it back onto the worklist.
  const bool is_above = start.Is(op::kTranspose) && start.output().HasOneUse();
  Node& node = is_above ? *start.output().uses()[0].user : start;
  if (!node.Is(op::kConcat) || node.input_count() != 2 || node.attrs().Int("axis") != 2) {
    return rewriter.Decline("it joins no two sequences");
  }
  const auto is_batch_first = [](Value part) {
    return part.node().Is(op::kTranspose) && PermOf(part.node()) == Ints{1, 0, 2};
  };
  const bool batch_first = is_batch_first(node.input(0)) && is_batch_first(node.input(1));
  Value y;
  for (const int side : {0, 1}) {
    const Node& pick = (batch_first ? node.input(side).node().input(0) : node.input(side)).node();
    if (!pick.Is(op::kGather) || pick.attrs().Int("axis") != 1 ||
        pick.input(1).shape() != Shape::Scalar() || UniformValue(pick.input(1)) != side ||
        (y && pick.input(0) != y)) {
      return rewriter.Decline("the parts are not the two directions");
    }
    y = pick.input(0);
  }
  const Node& layer = y.node();
  if ((!layer.Is(op::kLstm) && !layer.Is(op::kGru) && !layer.Is(op::kRnn)) || y.index() != 0) {
    return rewriter.Decline("the parts come from no recurrent layer");
  }
  const Value moved = Transpose(y, batch_first ? Ints{2, 0, 1, 3} : Ints{0, 2, 1, 3});
  return rewriter.Replace(node, Reshape(moved, {ShapeOf(moved, 0, 2), 2 * y.dim(3).size()}));
}

}  // namespace

Rules RecurrentDirectionRules() {
  const std::vector<const OpDef*> layers = {&op::kLstm, &op::kGru, &op::kRnn};
  return {
      {"run-layer-backwards", layers, RunBackwards},
      {"cancel-reversals", {&op::kSlice}, CancelReversals},
      {"join-directions", layers, JoinDirections},
      {"reshape-directions", {&op::kConcat, &op::kTranspose}, ReshapeDirections},
  };
}

}  // namespace thaw
