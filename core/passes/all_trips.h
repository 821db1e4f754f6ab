// Computes what a loop's body gives in all trips at once, where no trip needs an earlier one.
#pragma once

#include <map>

#include "core/passes/loop_parts.h"

namespace thaw {

// For a counted loop. Builds in the current graph, which must be the loop's own.
class AllTrips {
 public:
  explicit AllTrips(const Loop& loop);

  // The number of trips, an int64 scalar that is not negative.
  Value count() const { return count_; }
  // The value in each trip, along a new axis 0. Null if it depends on a carried variable, or on an
  // op that cannot take the further axis.
  Value Of(Value value);

 private:
  Value Stacked(Value value) const;
  Value Repeated(Value outside) const;
  Values Lift(const Node& node) const;
  Values LiftElementwise(const Node& node) const;
  Values LiftGather(const Node& node) const;

  const Loop& loop_;
  Value count_;
  // By node id; empty for a node that cannot be lifted.
  std::map<uint32_t, Values> lifted_;
};

}  // namespace thaw
