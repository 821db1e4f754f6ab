// Some columns of a matrix, followed through the ops that only cut and join columns.
#pragma once

#include <optional>
#include <vector>

#include "core/passes/loop_parts.h"

namespace thaw {

// Columns of a value of rank 2. These functions trace them to the node that computes them, so equal
// columns compare equal however they were cut. Null columns give null ones.
struct Columns {
  Value value;
  int64_t first = 0;
  int64_t count = 0;

  // Null unless the value has rank 2 and a static width.
  static Columns Of(Value value);

  explicit operator bool() const { return static_cast<bool>(value); }
  friend bool operator==(const Columns&, const Columns&) = default;

  bool Is(const OpDef& op) const { return value && value.node().Is(op); }
  // The same columns of an elementwise node's operand; null if that is broadcast to them.
  Columns Input(int index) const;
  // The operand of a binary `op` that stands beside `known`, or null.
  Columns Beside(const OpDef& op, const Columns& known) const;
  // An operand that is the same in every row and every trip, as a vector of `count`; or null.
  Value RowInput(const Loop& loop, int index) const;
};

// Columns in a loop's body as a sum. The weights and the bias are made in the current graph, which
// must lie outside the loop.
struct AffineSum {
  struct Product {
    Columns input;
    Value weights;  // [input.count, count]
  };

  std::vector<Product> products;
  Value bias;  // [count]
  // The terms that are neither.
  std::vector<Columns> others;
};

// `scale` times the columns.
std::optional<AffineSum> AsAffineSum(const Loop& loop, const Columns& columns, double scale = 1);

}  // namespace thaw
