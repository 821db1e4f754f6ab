// What the rules for loops and for lists ask about a While.
#pragma once

#include <optional>

#include "core/ir/graph.h"

namespace thaw {

// A While by the names of its parts. Variables and scanned values are numbered as its results are.
class Loop {
 public:
  explicit Loop(Node& node) : node_(node), body_(*node.bodies()[0]) {}

  Node& node() const { return node_; }
  Graph& body() const { return body_; }
  int variable_count() const { return node_.input_count() - 2; }

  Value max_trips() const { return node_.input(0); }
  Value start() const { return node_.input(1); }
  Value trip() const { return body_.parameters()[0]; }
  Value go_on() const { return body_.results()[0]; }
  Value initial(int variable) const { return node_.input(variable + 2); }
  Value current(int variable) const { return body_.parameters()[variable + 1]; }
  // Also for a scanned value.
  Value next(int variable) const { return body_.results()[variable + 1]; }

  // Whether the value is made outside the loop.
  bool IsOutside(Value value) const { return !body_.Encloses(value.node().graph()); }
  // Whether it makes exactly max_trips trips, or none if that is negative.
  bool IsCounted() const;
  bool MakesATrip() const;

  // A value that is the trip's number plus `constant`, and plus `variable` if that is not null.
  struct Count {
    int64_t constant = 0;
    Value variable;  // Made outside the loop.

    // The value in trip 0, as an int64 in the current graph.
    Value First(Module& module) const;
  };
  std::optional<Count> AsCount(Value value) const;

  // A new While that takes over the body, and gives what this one does and then the new result. The
  // caller must replace this one's results with the first values returned.
  Values WithScan(Value scanned) const;
  Values WithVariable(Value initial, Value next) const;

 private:
  Node& node_;
  Graph& body_;
};

// Whether the two are certain to be equal, by their types or by a few nodes above them.
bool SameValue(Value a, Value b);

// Whether the value is a constant or a fill of zeros.
bool IsZeros(Value x);

}  // namespace thaw
