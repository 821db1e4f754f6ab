#include "core/tf_parser/contraction.h"

#include <algorithm>
#include <utility>

#include "core/ir/ops.h"
#include "core/tf_parser/coordinates.h"

namespace thaw::tf {
namespace {

int64_t PositionOf(const Ints& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

int64_t Count(const Ints& labels) { return static_cast<int64_t>(labels.size()); }

// The labels of `order` that are among `others`, or that are not.
Ints Among(Ints order, const Ints& others) {
  std::erase_if(order, [&](int64_t label) { return !Contains(others, label); });
  return order;
}

Ints Without(Ints order, const Ints& others) {
  std::erase_if(order, [&](int64_t label) { return Contains(others, label); });
  return order;
}

Ints Distinct(const Ints& labels) {
  Ints distinct;
  for (int64_t label : labels) {
    if (!Contains(distinct, label)) distinct.push_back(label);
  }
  return distinct;
}

Ints AxesOf(const Ints& labels, const Ints& wanted) {
  Ints axes;
  for (int64_t label : wanted) axes.push_back(PositionOf(labels, label));
  return axes;
}

Value InOrder(const Labelled& x, const Ints& order) {
  return order == x.labels ? x.value : Transpose(x.value, AxesOf(x.labels, order));
}

// In the given order, with an axis of 1 for each label that x lacks.
Value Aligned(const Labelled& x, const Ints& order) {
  return Unsqueeze(InOrder(x, Among(order, x.labels)), AxesOf(order, Without(order, x.labels)));
}

Values SizesOf(const Labelled& x, const Ints& labels) {
  Values sizes;
  for (int64_t axis : AxesOf(x.labels, labels)) sizes.push_back(DimOf(x.value, axis));
  return sizes;
}

// One axis for each label of `kept`, and then one for each of the two groups.
Value AsMatrices(const Labelled& x, const Ints& kept, const Ints& rows, const Ints& columns) {
  const Value ordered = InOrder(x, Joined(kept, rows, columns));
  if (rows.size() == 1 && columns.size() == 1) return ordered;
  Values shape = SizesOf(x, kept);
  for (const Ints* group : {&rows, &columns}) {
    Value product;
    for (Value size : SizesOf(x, *group)) product = product ? product * size : size;
    shape.push_back(product ? product : Scalar(x.value.module(), DType::kInt64, 1));
  }
  return Reshape(ordered, shape);
}

Labelled TakeDiagonals(Labelled x) {
  for (int64_t second = Count(x.labels) - 1; second > 0; --second) {
    const int64_t first = PositionOf(x.labels, x.labels[second]);
    if (first == second) continue;
    const Value size = DimOf(x.value, first);
    const Ints axes = Iota(0, Count(x.labels));
    const Value merged = AsMatrices({x.value, axes}, Iota(0, first), {first, second},
                                    Without(Iota(first + 1, Count(axes)), {second}));
    Values shape = SizesOf({x.value, axes}, Without(axes, {second}));
    x.value = Reshape(Gather(merged, Range(0, size) * (size + 1), first), shape);
    x.labels.erase(x.labels.begin() + second);
  }
  return x;
}

// x has the distinct labels of `result`, in their order.
Value SpreadOnDiagonals(Value x, const Ints& result) {
  const int64_t rank = Count(result);
  Ints repeats;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (PositionOf(result, result[axis]) != axis) repeats.push_back(axis);
  }
  x = Unsqueeze(x, repeats);
  for (int64_t axis : repeats) {
    const int64_t first = PositionOf(result, result[axis]);
    const Value index = Range(0, DimOf(x, first));
    x = Select(
        Equal(Unsqueeze(index, Iota(1, rank - first)), Unsqueeze(index, Iota(1, rank - axis))), x,
        0);
  }
  return x;
}

Labelled SumAllBut(const Labelled& x, const Ints& needed) {
  return {ReduceSum(x.value, AxesOf(x.labels, Without(x.labels, needed))), Among(x.labels, needed)};
}

// One way to write a contraction as [batch, rows, inner] x [batch, inner, columns].
struct Plan {
  const Labelled* left;
  const Labelled* right;
  Ints batch, rows, inner, columns;

  // Whether an operand already lies as its matrix's transpose does.
  bool FlipsLeft() const { return Flips(*left, rows, inner); }
  bool FlipsRight() const { return Flips(*right, inner, columns); }
  bool Flips(const Labelled& x, const Ints& first, const Ints& second) const {
    return x.value.constant() == nullptr && x.labels != Joined(batch, first, second) &&
           x.labels == Joined(batch, second, first);
  }

  // What is moved at run time. Constants are arranged while converting.
  int Cost(const Ints& result) const {
    constexpr int kTranspose = 4;
    constexpr int kFlip = 2;
    const auto cost_of = [&](const Labelled& x, const Ints& first, const Ints& second) {
      if (x.value.constant() != nullptr || x.labels == Joined(batch, first, second)) return 0;
      return Flips(x, first, second) ? kFlip : kTranspose;
    };
    return cost_of(*left, rows, inner) + cost_of(*right, inner, columns) +
           (Joined(batch, rows, columns) == result ? 0 : kTranspose) +
           (left->value.constant() == nullptr ? 0 : 1);
  }
};

// Each group of labels can follow the order of either tensor that has it.
Plan CheapestPlan(const Labelled& a, const Labelled& b, const Ints& result) {
  std::vector<Plan> plans;
  for (const auto& [left, right] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const Ints shared = Among(left->labels, right->labels);
    const Ints batch = Among(shared, result);
    const Ints inner = Without(shared, result);
    const Ints rows = Without(left->labels, shared);
    const Ints columns = Without(right->labels, shared);
    for (const Ints& batches : {Among(result, batch), batch, Among(right->labels, batch)}) {
      for (const Ints& inners : {inner, Among(right->labels, inner)}) {
        for (const Ints& row_order : {rows, Among(result, rows)}) {
          plans.push_back({left, right, batches, row_order, inners, columns});
          plans.push_back({left, right, batches, row_order, inners, Among(result, columns)});
        }
      }
    }
  }
  return *std::min_element(plans.begin(), plans.end(), [&](const Plan& p, const Plan& q) {
    return p.Cost(result) < q.Cost(result);
  });
}

Labelled Multiply(const Plan& plan) {
  const auto& [left, right, batch, rows, inner, columns] = plan;
  // Against a single matrix, all but the last of the rows' axes can stay as they are.
  Ints kept = batch;
  Ints merged = rows;
  if (batch.empty() && rows.size() > 1 && !plan.FlipsLeft()) {
    kept.assign(rows.begin(), rows.end() - 1);
    merged = {rows.back()};
  }
  Value product = MatMul(plan.FlipsLeft() ? AsMatrices(*left, kept, inner, merged)
                                          : AsMatrices(*left, kept, merged, inner),
                         plan.FlipsRight() ? AsMatrices(*right, batch, columns, inner)
                                           : AsMatrices(*right, batch, inner, columns),
                         plan.FlipsLeft(), plan.FlipsRight());
  if (merged.size() != 1 || columns.size() != 1) {
    Values shape = {ShapeOf(product, 0, Count(kept))};
    for (Value size : SizesOf(*left, merged)) shape.push_back(size);
    for (Value size : SizesOf(*right, columns)) shape.push_back(size);
    product = Reshape(product, shape);
  }
  return {product, Joined(batch, rows, columns)};
}

}  // namespace

Value Contract(std::vector<Labelled> operands, const Ints& result) {
  const Ints order = Distinct(result);
  for (Labelled& operand : operands) operand = TakeDiagonals(std::move(operand));
  if (operands.size() == 1) {
    return SpreadOnDiagonals(InOrder(SumAllBut(operands[0], order), order), result);
  }
  const Labelled a = SumAllBut(operands[0], Joined(order, operands[1].labels));
  const Labelled b = SumAllBut(operands[1], Joined(order, a.labels));
  const bool sums = !Without(a.labels, order).empty();
  return SpreadOnDiagonals(sums ? InOrder(Multiply(CheapestPlan(a, b, order)), order)
                                : Aligned(a, order) * Aligned(b, order),
                           result);
}

}  // namespace thaw::tf
