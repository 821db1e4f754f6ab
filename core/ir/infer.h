// What the type inference of several families shares.
#pragma once

#include <optional>
#include <string_view>

#include "core/ir/graph.h"

namespace thaw {

// Refuses with "OP: what" unless `holds`.
void Expect(const Node& node, bool holds, std::string_view what);
// Refuses unless `value` may have that rank.
void ExpectRank(const Node& node, Value value, int rank);
// The element type that all of `values` share.
DType SharedDType(const Node& node, const Values& values);

// A tensor type with nothing else known.
Types OneResult(DType dtype, Shape shape);
// The element type and shape of operand 0.
Types SameAsInput(const Node& node);

// `axis` counted from 0 if the rank of x is known, else as it is. Refuses one out of range.
int64_t NormalAxis(Value x, int64_t axis);
Ints NormalAxes(Value x, Ints axes);

// Refuses axes that are repeated, or out of range for x.
void ExpectAxes(const Node& node, Value x, const Ints& axes);

// `types`, whose first now has these contents if it is a small integer tensor and any is known.
Types WithContents(Types types, std::optional<Dims> contents);

// The elements of an operand that must be an int64 vector of `count`, each as far as it is known.
Dims VectorArgument(const Node& node, Value vector, size_t count);

// The shape that an integer vector describes, as far as its length and elements are known.
Shape ShapeFrom(Value vector);

}  // namespace thaw
