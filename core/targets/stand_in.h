// Computing a node in another element type, where a runtime has no kernel for its own.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "core/ir/graph.h"

namespace thaw {

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<DType> types) {
    for (DType type : types) bits_ |= 1U << static_cast<int>(type);
  }
  constexpr bool Has(DType type) const { return ((bits_ >> static_cast<int>(type)) & 1U) != 0; }
  friend constexpr TypeSet operator|(TypeSet a, TypeSet b) {
    a.bits_ |= b.bits_;
    return a;
  }

 private:
  uint32_t bits_ = 0;
};

// What an op does with elements. This decides which types may stand in for one without a kernel.
enum class Nature : uint8_t {
  kComputes,  // Only a wider type of the same kind will do.
  kWraps,     // Signed and unsigned integers give the same bits.
  kOrders,    // Elements are only compared and picked, so any mapping that keeps their order.
};

// The type among `kernels` in which a node of type `dtype` gives the same results.
std::optional<DType> StandIn(TypeSet kernels, Nature nature, DType dtype);

// The node again, with its results cast back from `stand_in`. Operand `typed_operand` is cast to
// it, and so are the later operands of that operand's type.
Values ComputeIn(DType stand_in, const Node& node, int typed_operand, Nature nature);

}  // namespace thaw
