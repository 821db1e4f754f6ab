// The IR as text, for people to read and for tests to write.
//
//   input %x: float32[batch,4] as "x:0"          # Names after `as` are optional.
//   %w = float32[4,8]{...}                       # Values left out; read back as arbitrary ones.
//   %a = MatMul(%x, %w)                          # The types of results may be left out.
//   %p: float32[batch,3], %q: float32[batch,5] = Split(%a, [3,5], axis=1)
//   %sum, %all = While(10, true, %p) {
//     input %trip: int64[]
//     input %carried: float32[batch,3]
//     %next = Mul(%carried, 0.5)
//     return true, %next, %next
//   }
//   return %sum as "y:0", %all
//
// Constants: 3 and [1,2] are int64, 0.5 and [1.0,nan] float32, and true is bool. Any other has its
// type: int32{3}, uint8[2,2]{1,2,3,4}, string[1]{"a"}. One value fills any shape.
// Dimensions: 3, ?, batch, 2*batch, and $1 for a symbol without a name; [*] is an unknown rank.
// Types: int64[2]={batch,3} has known contents; list<float32[2]>[n] is a list of length n, and
// list<unset float32[*]>[n] has no element set; int8[2]@(scales=[0.5],zero_points=[0],axis=0) is
// quantised.
// Attributes: 1, true, 0.5, "text", float32, [1,2], [0.5], ["text"], float[] and string[] for empty
// lists of those, and a constant with its type.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/ir/module.h"

namespace thaw {

enum class TypesShown : uint8_t { kAll, kNone };

// What the results need, named and ordered by the graph's structure alone. Only a text with all
// types can be read back.
std::string ToText(const Module& module, TypesShown types = TypesShown::kAll);

// As a constant is written.
std::string ToText(const Tensor& tensor);

// Builds the nodes in an empty module as they are written, without folding. Refuses a fault with
// its line and column.
void ParseText(std::string_view text, Module& module);

}  // namespace thaw
