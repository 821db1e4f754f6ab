#include "core/ir/ops/unique.h"

#include "core/ir/infer.h"

namespace thaw {
namespace {

Types InferUnique(const Node& node) {
  const Value items = node.input(0);
  const DType dtype = items.dtype();
  Expect(node, dtype == DType::kInt64 || dtype == DType::kFloat64 || dtype == DType::kString,
         "takes int64, float64 or strings");
  Expect(node, items.rank() == 1 || (items.rank() == 2 && dtype == DType::kInt64),
         "takes a vector or an int64 matrix");
  const Type for_groups = {.dtype = DType::kInt64, .shape = Shape::OfRank(1)};
  return {for_groups, {.dtype = DType::kInt64, .shape = Dims{items.dim(0)}}, for_groups};
}

}  // namespace

const OpDef op::kUnique = {.name = "Unique", .infer = InferUnique};

OpTable UniqueOps() {
  static constexpr const OpDef* kOps[] = {&op::kUnique};
  return kOps;
}

Groups Unique(Value items, bool sorted) {
  const Values results = MakeAll(op::kUnique, {items}, {{"sorted", sorted}});
  return {.firsts = results[0], .of_items = results[1], .sizes = results[2]};
}

}  // namespace thaw
