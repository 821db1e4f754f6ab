// The runtime's Unique takes no rows and needs quadratic time, so groups are found by sorting.
#include "core/ir/ops/unique.h"

#include "core/ir/module.h"
#include "core/ir/ops.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {
namespace {

Values LowerUnique(const Node& node, Emitter& /*ms*/) {
  const Value items = node.input(0).rank() == 1 ? Unsqueeze(node.input(0), {1}) : node.input(0);
  if (!items.dim(1).is_static()) {
    Refuse(Code::kUnsupportedByTarget, "MindSpore Lite cannot compare rows of an open length",
           "give the inputs' sizes with --inputs");
  }
  const Value count = DimOf(items, 0);
  const Value places = Positions(count);
  Value order = places;
  for (int64_t column = items.dim(1).size() - 1; column >= 0; --column) {
    order = Gather(order, SortingOrder(Gather(At(items, column, 1), order)));
  }
  const Value sorted = Gather(items, order);
  const Value differs = ReduceMax(NotEqual(sorted, Gather(sorted, Max(places - 1, 0))), {1});
  const Value starts_group = Or(differs, Equal(places, 0));
  const Value starts = At(NonZero(starts_group), 0);
  const Value ends = Gather(Pad(starts, {0}, {1}, {0}, count), Positions(DimOf(starts, 0)) + 1);

  const Value firsts = Gather(order, starts);
  const Value groups = CumSum(Cast(starts_group, DType::kInt64), 0) - 1;
  const Value of_items = Gather(groups, SortingOrder(order));
  if (node.attrs().Bool("sorted")) return {firsts, of_items, ends - starts};
  const Value by_first = SortingOrder(firsts);
  return {Gather(firsts, by_first), Gather(SortingOrder(by_first), of_items),
          Gather(ends - starts, by_first)};
}

constexpr Lowering kTable[] = {{.op = &op::kUnique, .lower = LowerUnique, .types = kF32I32}};

}  // namespace

Lowerings UniqueLowerings() { return kTable; }

}  // namespace thaw::mslite
