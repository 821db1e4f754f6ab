// The ops that hold a graph together.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/ir/builder.h"

namespace thaw {
namespace op {

// Attribute "value".
extern const OpDef kConstant;
// A parameter of a graph, and the user of a graph's results.
extern const OpDef kParameter;
extern const OpDef kReturn;
// Stands for the variable, table or array with attribute "id". None is left after importing.
extern const OpDef kHandle;

// A TensorFlow node that was not translated. Attributes: "op"; "node_def", its serialised NodeDef;
// and "code", "message" and "remedy" of the refusal, which is reported if the node is still needed
// after optimising. Without "code", the fault lies with an earlier Opaque node.
extern const OpDef kOpaque;
// A node passed through for the user's own kernel. Attributes "_op" and "_domain" name it; the
// others are its own.
extern const OpDef kCustom;

// Operand: a bool scalar. Two bodies without parameters, "then" and "else".
extern const OpDef kIf;

// Operands: an int64 scalar, the most trips to make (kNoTripLimit for any number); a bool scalar,
// whether to start; and the first value of each carried variable.
// The body takes the trip's number (an int64 scalar from 0) and the carried variables. It gives
// whether to go on, the carried variables, and any number of scanned values.
// Results: the carried variables' last values, then each scanned value of all trips, stacked along
// a new axis 0.
extern const OpDef kWhile;

}  // namespace op

inline constexpr int64_t kNoTripLimit = INT64_MAX;

// Builds only the branch that is taken when `condition` is constant. A value that both branches
// give is passed around the node.
Values If(Value condition, absl::FunctionRef<Values()> build_then,
          absl::FunctionRef<Values()> build_else);

struct Trip {
  Value go_on;  // Null for "always".
  Values carried;
  Values scanned;
};
using TripBuilder = absl::FunctionRef<Trip(Value trip, const Values& carried)>;

// `build_trip` may be called several times, with wider types, until the carried types hold still.
// Null for `max_trips` is no limit, and for `start` is true.
Values While(Value max_trips, Value start, const Values& initial, TripBuilder build_trip);

}  // namespace thaw
