// Moves slices and constant Gathers up the graph, so that what they throw away is never computed.
#include <algorithm>

#include "core/ir/ops.h"
#include "core/passes/axis_groups.h"
#include "core/passes/axis_map.h"
#include "core/passes/cut.h"
#include "core/passes/matching.h"
#include "core/passes/rules.h"

namespace thaw {
namespace {

// A value with more users than this is taken to be needed whole.
constexpr size_t kMostUsers = 8;
// A hoist that adds nodes pays only if it saves this much.
constexpr double kLargestCostlyFraction = 0.5;
// The longest axis whose indices are listed one by one.
constexpr int64_t kLongestListed = 1 << 20;

bool IsListable(const Dim& size) { return size.is_static() && size.size() <= kLongestListed; }

// The part of x along `axis` that its users need in all; 1 unless each cuts it there.
double NeededFraction(Value x, int64_t axis) {
  if (x.uses().size() > kMostUsers) return 1;
  double needed = 0;
  for (const Use& use : x.uses()) {
    const std::vector<Cut> cuts = use.operand == 0 ? CutsOf(*use.user) : std::vector<Cut>();
    const auto cut = std::find_if(cuts.begin(), cuts.end(),
                                  [&](const Cut& other) { return other.axis == axis; });
    if (cut == cuts.end() || &use.user->graph() != &x.node().graph()) return 1;
    needed += cut->Fraction(x.dim(axis));
  }
  return needed;
}

// A runtime does an activation or a sum within the convolution before it, for nothing.
bool RidesOnConv(const Node& producer, const Ints& axes) {
  if (producer.op().axes != AxisUse::kElementwise) return false;
  for (int i = 0; i < producer.input_count(); ++i) {
    const Node& source = producer.input(i).node();
    const bool follows_conv =
        source.Is(op::kConv) || (source.Is(op::kAdd) && (source.input(0).node().Is(op::kConv) ||
                                                         source.input(1).node().Is(op::kConv)));
    if (follows_conv && axes[i] > 1) return true;
  }
  return false;
}

// The producer of x on cut operands; null if it cannot be, or would not pay.
Value CutOperands(Value x, const Cut& cut, double needed) {
  const Node& producer = x.node();
  const std::optional<Ints> axes = OperandAxes(producer, cut.axis);
  if (!axes || RidesOnConv(producer, *axes)) return {};
  Values inputs = producer.inputs();
  int new_cuts = 0;
  for (int i = 0; i < producer.input_count(); ++i) {
    if ((*axes)[i] == kNoAxis) continue;
    const bool repeats =
        i > 0 && producer.input(i) == producer.input(i - 1) && (*axes)[i] == (*axes)[i - 1];
    inputs[i] = repeats ? inputs[i - 1] : cut.Apply(inputs[i], (*axes)[i]);
    if (!repeats && inputs[i].constant() == nullptr) ++new_cuts;
  }
  const bool is_costly = new_cuts > 1 && !producer.Is(op::kMatMul);
  if (is_costly && needed > kLargestCostlyFraction) return {};
  const BuildScope scope(producer);
  return Rebuild(producer, inputs)[0];
}

// The cut of a reshape's operand that keeps the same elements.
std::optional<Cut> BeforeReshape(const Shape& from, const Shape& to, const Cut& cut) {
  const std::optional<std::vector<AxisGroup>> groups = GroupAxes(from, to);
  if (!groups) return std::nullopt;
  const AxisGroup group =
      *std::find_if(groups->begin(), groups->end(),
                    [&](const AxisGroup& other) { return other.to_end > cut.axis; });
  const auto span = [](const Shape& shape, int64_t first, int64_t end) {
    return Shape(Dims(shape.dims().begin() + first, shape.dims().begin() + end)).elements();
  };
  const Dim size = to[cut.axis];
  const int from_axes = group.from_end - group.from_first;
  if (from_axes == 1 && group.to_end - group.to_first == 1) {
    Cut same = cut;
    same.axis = group.from_first;
    return same;
  }
  if (!IsListable(size) || from_axes == 0) return std::nullopt;
  const Ints kept = cut.IndicesIn(size.size());
  const Dim outer = span(to, group.to_first, cut.axis);
  const Dim inner = span(to, cut.axis + 1, group.to_end);
  if (!IsListable(outer * size * inner)) {
    // One position of each sequence in an open batch of them.
    if (from_axes != 1 || inner != 1 || kept.size() != 1) return std::nullopt;
    return Cut{group.from_first, kept[0], kToEnd, size.size()};
  }
  Ints positions;
  for (int64_t block = 0; block < outer.size(); ++block) {
    for (const int64_t index : kept) {
      const int64_t first = (block * size.size() + index) * inner.size();
      for (int64_t position = first; position < first + inner.size(); ++position)
        positions.push_back(position);
    }
  }
  // Of several axes that were merged, the positions must be whole steps of the first.
  const int64_t run = span(from, group.from_first + 1, group.from_end).size();
  Ints indices;
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    if (i % run == 0) indices.push_back(positions[i] / run);
    if (positions[i] != indices.back() * run + i % run || positions.size() % run != 0)
      return std::nullopt;
  }
  return Cut::Of(group.from_first, std::move(indices));
}

Value CutBeforeReshape(Value x, const Cut& cut) {
  const Value source = x.node().input(0);
  const std::optional<Cut> earlier = BeforeReshape(source.shape(), x.shape(), cut);
  // It gains nothing by itself, so it moves only towards an op that it can pass too.
  if (!earlier || !IsPrivateTo(source, x.node()) || !OperandAxes(source.node(), earlier->axis) ||
      !CutsOf(source.node()).empty())
    return {};
  const Value kept = earlier->Apply(source, earlier->axis);
  Shape shape = x.shape();
  const Dim size = x.dim(cut.axis);
  shape[cut.axis] =
      IsListable(size) ? std::ssize(cut.IndicesIn(size.size())) : kept.dim(earlier->axis);
  return ReshapeStatically(kept, shape);
}

bool HoistSlice(Node& node, Rewriter& rewriter) {
  const Value x = node.input(0);
  if (!x.type().contents.empty()) return rewriter.Decline("nothing to save");
  if (!CutsOf(x.node()).empty()) return rewriter.Decline("two cuts would swap for ever");
  const std::vector<Cut> cuts = CutsOf(node);
  for (size_t i = 0; i < cuts.size(); ++i) {
    const double needed = NeededFraction(x, cuts[i].axis);
    // For several users, the producer is repeated.
    if (needed > (x.HasOneUse() ? 0.95 : kLargestCostlyFraction)) continue;
    const Value hoisted =
        x.node().Is(op::kReshape) ? CutBeforeReshape(x, cuts[i]) : CutOperands(x, cuts[i], needed);
    if (hoisted) return rewriter.Replace(node, FinishCuts(node, hoisted, i));
  }
  return rewriter.Decline("no cut can move, or none pays");
}

// A cut along the axis of a Concat needs only the parts that it meets.
bool SliceConcatParts(Node& node, Rewriter& rewriter) {
  const Value x = node.input(0);
  const std::vector<Cut> cuts = x.node().Is(op::kConcat) ? CutsOf(node) : std::vector<Cut>();
  for (size_t i = 0; i < cuts.size(); ++i) {
    const Cut& cut = cuts[i];
    if (cut.axis != AxesOf(x.node())[0] || !cut.indices.empty() || cut.step != 1 ||
        !x.dim(cut.axis).is_static())
      continue;
    const SliceRange range = ResolveSlice(x.dim(cut.axis).size(), cut.start, cut.end, 1);
    Values parts;
    int64_t offset = 0;
    for (const Value part : x.node().inputs()) {
      if (!part.dim(cut.axis).is_static()) return rewriter.Decline("a part's size is open");
      const int64_t first = std::max<int64_t>(range.start - offset, 0);
      const int64_t end = std::min(range.start + range.count - offset, part.dim(cut.axis).size());
      if (first < end) parts.push_back(SliceAxis(part, cut.axis, first, end));
      offset += part.dim(cut.axis).size();
    }
    const bool pays =
        parts.size() == 1 || (IsPrivateTo(x, node) && std::ssize(parts) < x.node().input_count());
    if (pays && !parts.empty())
      return rewriter.Replace(node, FinishCuts(node, Concat(parts, cut.axis), i));
  }
  return rewriter.Decline("it needs every part");
}

bool MergeSlices(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0).producer(op::kSlice);
  if (inner == nullptr) return rewriter.Decline("no slice before it");
  std::vector<Cut> merged = CutsOf(*inner);
  const std::vector<Cut> cuts = CutsOf(node);
  if (merged.empty() || cuts.empty() || !cuts[0].indices.empty() ||
      !IsPrivateTo(node.input(0), node)) {
    return rewriter.Decline("no constant slice of its own");
  }
  const Value x = inner->input(0);
  for (const Cut& cut : cuts) {
    const auto same = std::find_if(merged.begin(), merged.end(),
                                   [&](const Cut& other) { return other.axis == cut.axis; });
    if (same == merged.end()) {
      merged.push_back(cut);
      continue;
    }
    if (!x.dim(cut.axis).is_static()) return rewriter.Decline("both cut an open axis");
    const SliceRange first =
        ResolveSlice(x.dim(cut.axis).size(), same->start, same->end, same->step);
    const SliceRange second = ResolveSlice(first.count, cut.start, cut.end, cut.step);
    const int64_t start = first.start + second.start * same->step;
    const int64_t step = second.count > 1 ? same->step * cut.step : 1;
    const int64_t end = start + second.count * step;
    *same = {cut.axis, start, end < 0 ? kToFront : end, step};
  }
  Ints axes;
  Ints starts;
  Ints ends;
  Ints steps;
  for (const Cut& cut : merged) {
    axes.push_back(cut.axis);
    starts.push_back(cut.start);
    ends.push_back(cut.end);
    steps.push_back(cut.step);
  }
  const Value slice = Slice(x, starts, ends, axes, steps);
  return rewriter.Replace(node,
                          node.output().rank() < x.rank() ? Squeeze(slice, {cuts[0].axis}) : slice);
}

// Then the producer has one user, and the slice may move on.
bool MergeSiblingSlices(Node& node, Rewriter& rewriter) {
  const std::vector<Use>& uses = node.input(0).uses();
  if (uses.size() < 2 || uses.size() > kMostUsers) return rewriter.Decline("no few siblings");
  const std::vector<Cut> cuts = CutsOf(node);
  for (const Use& use : uses) {
    const Node& sibling = *use.user;
    if (!cuts.empty() && &sibling != &node && use.operand == 0 &&
        &sibling.graph() == &node.graph() && CutsOf(sibling) == cuts &&
        sibling.output().rank() == node.output().rank()) {
      return rewriter.Replace(node, sibling.output());
    }
  }
  return rewriter.Decline("no equal sibling");
}

}  // namespace

Rules SliceRules() {
  const std::vector<const OpDef*> cuts = {&op::kSlice, &op::kGather};
  return {
      {"merge-sibling-slices", cuts, MergeSiblingSlices},
      {"merge-slices", cuts, MergeSlices},
      {"slice-concat-parts", cuts, SliceConcatParts},
      {"hoist-slice", cuts, HoistSlice},
  };
}

}  // namespace thaw
