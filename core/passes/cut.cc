#include "core/passes/cut.h"

#include <algorithm>

#include "core/ir/ops.h"
#include "core/passes/axis_map.h"
#include "core/passes/matching.h"

namespace thaw {
namespace {

constexpr int64_t kMostIndices = 1 << 20;

}  // namespace

Cut Cut::Of(int64_t axis, Ints indices) {
  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  const auto uneven = std::adjacent_find(indices.begin(), indices.end(),
                                         [&](int64_t a, int64_t b) { return b - a != step; });
  if (indices.empty()) return {axis};
  if (step <= 0 || uneven != indices.end()) return {.axis = axis, .indices = std::move(indices)};
  return {axis, indices.front(), indices.back() + 1, step};
}

Value Cut::Apply(Value x, int64_t on_axis) const {
  if (indices.empty()) return SliceAxis(x, on_axis, start, end, step);
  return Gather(x, Constant(x.module(), Tensor::Vector(indices)), on_axis);
}

Ints Cut::IndicesIn(int64_t size) const {
  Ints kept = indices;
  for (int64_t& index : kept) index += index < 0 ? size : 0;
  const SliceRange range = ResolveSlice(size, start, end, step);
  for (int64_t i = 0; i < range.count; ++i) kept.push_back(range.start + i * step);
  return kept;
}

double Cut::Fraction(const Dim& size) const {
  if (size == 0) return 1;
  const int64_t whole = size.is_static() ? size.size() : kAssumedOpenSize * size.size();
  const int64_t count =
      indices.empty() ? ResolveSlice(whole, start, end, step).count : std::ssize(indices);
  return static_cast<double>(count) / static_cast<double>(whole);
}

std::vector<Cut> CutsOf(const Node& node) {
  const bool is_slice = node.Is(op::kSlice);
  if ((!is_slice && !node.Is(op::kGather)) || !node.input(0).has_rank()) return {};
  const Tensor* first = node.input(1).constant();
  if (first == nullptr || first->rank() > 1 || first->size() == 0 || first->size() > kMostIndices)
    return {};
  const Ints starts = first->Integers();
  const Ints axes = AxesOf(node);
  if (!is_slice) {
    const Dim size = node.input(0).dim(axes[0]);
    const auto [lowest, highest] = std::minmax_element(starts.begin(), starts.end());
    const int64_t limit = size.is_static() ? size.size() : kToEnd - 1;
    if (*lowest < -limit || *highest >= limit) return {};
    if (starts.size() > 1) return {{.axis = axes[0], .indices = starts}};
    return {{axes[0], starts[0], starts[0] == -1 ? kToEnd : starts[0] + 1}};
  }
  const std::optional<Ints> ends = ConstantInts(node.input(2));
  std::vector<Cut> cuts;
  for (size_t i = 0; ends && i < axes.size(); ++i) {
    cuts.push_back({axes[i], starts[i], (*ends)[i], node.attrs().IntList("steps")[i]});
  }
  return cuts;
}

Value FinishCuts(const Node& node, Value x, size_t done) {
  const std::vector<Cut> cuts = CutsOf(node);
  for (size_t i = 0; i < cuts.size(); ++i) {
    if (i != done) x = cuts[i].Apply(x, cuts[i].axis);
  }
  return node.output().rank() < x.rank() ? Squeeze(x, {cuts[0].axis}) : x;
}

}  // namespace thaw
