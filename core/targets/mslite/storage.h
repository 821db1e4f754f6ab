// How the values of the IR are held in the runtime's tensors.
#pragma once

#include "core/ir/graph.h"

namespace thaw::mslite {

inline constexpr int kMaxRank = 8;

// The type of the tensor that holds a value. A list is a matrix; see ops/lists.cc.
Type StoredType(const Type& type);
// A constant as it is written. An int64 element is held within int32.
Tensor StoredTensor(const Tensor& tensor);

// The tensor that holds x, under another type. It takes no step at run time.
Value Alias(Value x, Type type);
// A primitive that converts x as the runtime's Cast does; to its own type, a copy.
Value RuntimeCast(Value x, DType to);
// The operand that tells such a primitive its type.
Tensor CastOperand(DType to);

}  // namespace thaw::mslite
