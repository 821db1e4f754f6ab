#include "core/passes/all_trips.h"

#include <algorithm>

#include "core/ir/ops.h"
#include "core/passes/matching.h"

namespace thaw {
namespace {

Ints Shifted(Ints axes) {
  for (int64_t& axis : axes) ++axis;
  return axes;
}

bool IsRankedTensor(Value value) { return value.has_rank() && !value.type().list; }

// Whether an int64 scalar is certain to be a size, and so not negative.
bool IsSize(Value count) {
  while (count.node().Is(op::kCast)) count = count.node().input(0);
  return count.node().Is(op::kGather) && count.node().input(0).node().Is(op::kShape);
}

}  // namespace

AllTrips::AllTrips(const Loop& loop)
    : loop_(loop), count_(IsSize(loop.max_trips()) ? loop.max_trips() : Max(loop.max_trips(), 0)) {}

Value AllTrips::Of(Value value) {
  std::vector<const Node*> open;
  const auto is_ready = [&](Value input) {
    if (loop_.IsOutside(input) || input == loop_.trip() || lifted_.contains(input.node().id())) {
      return true;
    }
    open.push_back(&input.node());
    return false;
  };
  is_ready(value);
  while (!open.empty()) {
    const Node& node = *open.back();
    if (!std::all_of(node.inputs().begin(), node.inputs().end(), is_ready)) continue;
    open.pop_back();
    lifted_[node.id()] = Lift(node);
  }
  return IsRankedTensor(value) ? Stacked(value) : Value();
}

Value AllTrips::Stacked(Value value) const {
  if (loop_.IsOutside(value)) return Repeated(value);
  if (value == loop_.trip()) return Range(0, count_);
  const Values& results = lifted_.at(value.node().id());
  return results.empty() ? Value() : results[value.index()];
}

Value AllTrips::Repeated(Value outside) const {
  return Expand(Unsqueeze(outside, {0}), {count_, ShapeOf(outside)});
}

Values AllTrips::Lift(const Node& node) const {
  const Values& inputs = node.inputs();
  const auto is_outside = [&](Value input) { return loop_.IsOutside(input); };
  const auto is_known = [&](Value input) {
    return IsRankedTensor(input) &&
           (is_outside(input) || input == loop_.trip() || !lifted_.at(input.node().id()).empty());
  };
  if (node.op().has_effects || !node.bodies().empty() ||
      std::all_of(inputs.begin(), inputs.end(), is_outside) ||
      !std::all_of(inputs.begin(), inputs.end(), is_known)) {
    return {};
  }
  const Attributes& attrs = node.attrs();
  if (node.op().axes == AxisUse::kElementwise) return LiftElementwise(node);
  if (node.Is(op::kGather)) return LiftGather(node);
  if (node.Is(op::kConcat)) {
    Values parts;
    for (const Value input : inputs) parts.push_back(Stacked(input));
    return {Concat(parts, attrs.Int("axis") + 1)};
  }
  if (!std::all_of(inputs.begin() + 1, inputs.end(), is_outside)) return {};
  const Value x = Stacked(inputs[0]);
  if (node.Is(op::kUnsqueeze)) return {Unsqueeze(x, Shifted(attrs.IntList("axes")))};
  if (node.Is(op::kSqueeze)) return {Squeeze(x, Shifted(attrs.IntList("axes")))};
  if (node.Is(op::kSplit)) return Split(x, inputs[1], attrs.Int("axis") + 1);
  if (node.Is(op::kSlice)) {
    return {Slice(x, inputs[1], inputs[2], Shifted(attrs.IntList("axes")), attrs.IntList("steps"))};
  }
  if (node.Is(op::kMatMul) && inputs[1].rank() == 2) {
    return {MatMul(x, inputs[1], attrs.Bool("transpose_a"), attrs.Bool("transpose_b"))};
  }
  return {};
}

Values AllTrips::LiftElementwise(const Node& node) const {
  Values inputs = node.inputs();
  for (Value& input : inputs) {
    if (loop_.IsOutside(input)) continue;
    const int missing = node.output().rank() - input.rank();
    input = missing == 0 ? Stacked(input) : Unsqueeze(Stacked(input), Iota(1, missing + 1));
  }
  return Rebuild(node, inputs);
}

Values AllTrips::LiftGather(const Node& node) const {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const int64_t axis = node.attrs().Int("axis");
  if (loop_.IsOutside(indices)) return {Gather(Stacked(x), indices, axis + 1)};
  if (!loop_.IsOutside(x)) return {};
  Value picked = x;
  if (indices != loop_.trip()) {
    picked = Gather(x, Stacked(indices), axis);
  } else if (Contents(loop_.max_trips()) != Dims{x.dim(axis)}) {
    picked = SliceAxis(x, axis, 0, count_);
  }
  return {axis == 0 ? picked : MoveAxis(picked, axis, 0)};
}

}  // namespace thaw
