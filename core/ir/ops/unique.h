// Finding equal elements.
#pragma once

#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Groups the equal items of an int64 matrix, whose items are its rows, or of a vector of int64,
// strings, or float64 without NaN. The groups come in the order of their first items, or in rising
// order if attribute "sorted" is set. Its results are those of `Groups`.
extern const OpDef kUnique;

}  // namespace op

// int64 vectors.
struct Groups {
  Value firsts;    // For each group, where its first item is.
  Value of_items;  // For each item, its group.
  Value sizes;     // For each group, how many items it has.
};
Groups Unique(Value items, bool sorted = false);

}  // namespace thaw
