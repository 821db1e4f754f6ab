// How a core op becomes MindSpore Lite's. ops/foo.cc defines `Lowerings FooLowerings()`:
//
//   Values LowerSoftmax(const Node& node, Emitter& ms) {
//     return ms.As("Softmax", node.inputs(), {{"axis", Ints{node.attrs().Int("axis")}}});
//   }
//   constexpr Lowering kTable[] = {{.op = &op::kSoftmax, .lower = LowerSoftmax, .types = kF32}};
//
// A lowering returns the values that stand for the node's results. It may freely mix primitives
// with the IR's builders, whose nodes are folded, or lowered in their turn. It must not build the
// very node that it lowers, use that node's results, or edit existing nodes.
//
// The runtime computes in 32 bits, so an int64 value is an int32 one in the file, and a float64
// value a float32 one; see Stored. A lowering treats each pair as one type, and may return either
// for the other. Where that would change a result, the model is refused elsewhere. An int64
// constant is held within int32, so a slice's kToEnd still reaches the end.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/ir/graph.h"
#include "core/targets/mslite/primitives.h"
#include "core/targets/stand_in.h"

namespace thaw::mslite {

inline constexpr TypeSet kF32 = {DType::kFloat32};
inline constexpr TypeSet kI32 = {DType::kInt32};
inline constexpr TypeSet kBool = {DType::kBool};
inline constexpr TypeSet kF32I32 = kF32 | kI32;
inline constexpr TypeSet kAnyType =
    kF32I32 | kBool | TypeSet{DType::kInt8,   DType::kInt16,  DType::kUInt8,   DType::kUInt16,
                              DType::kUInt32, DType::kUInt64, DType::kFloat16, DType::kBFloat16};

// The element type that a value has in the file.
constexpr DType Stored(DType dtype) {
  if (dtype == DType::kInt64) return DType::kInt32;
  return dtype == DType::kFloat64 ? DType::kFloat32 : dtype;
}
// The runtime's number for `dtype` itself. Refuses a type that it lacks.
int TypeNumber(DType dtype);

// Makes primitives for one node of the IR. Attributes are the fields that primitives.cc lists; one
// that is left out has the schema's default.
class Emitter {
 public:
  explicit Emitter(const Node& node) : node_(node) {}

  // A primitive whose results have the types of the node being lowered.
  Values As(std::string_view primitive, const Values& inputs, const Attributes& attributes = {});
  // A primitive with the given results. Their shapes may be left unknown.
  Value Emit(std::string_view primitive, const Values& inputs, const Attributes& attributes,
             Type result);
  Values EmitAll(std::string_view primitive, const Values& inputs, const Attributes& attributes,
                 Types results);

  // The types of the results of the node being lowered.
  Types result_types() const;
  // A constant int32 vector, whose elements are held within that type.
  Value Vector(const Ints& values) const;

 private:
  const Node& node_;
};

// A node is lowered by the first of these that applies:
//   1. `lower`, if `types` has the node's stored type. It may decline by returning nothing;
//   2. the same in a type that holds every value, between casts;
//   3. `otherwise`, or else the op's own decomposition.
struct Lowering {
  const OpDef* op;
  // In place of `lower`: the primitive that takes the same operands, and no attributes.
  std::string_view same_as;
  Values (*lower)(const Node& node, Emitter& ms) = nullptr;
  // The stored element types for which the runtime has the kernels.
  TypeSet types = kAnyType;
  Nature nature = Nature::kComputes;
  // For what 1 and 2 do not cover. It may decline by returning nothing.
  Values (*otherwise)(const Node& node, Emitter& ms) = nullptr;
  // The operand whose element type is the node's type. Later operands of that type are cast along
  // with it. Not looked at if the node has no such operand, or it is a list.
  int typed_operand = 0;
  // Lowered before the order of axes is chosen, so that the transposes which it puts around a
  // channels-last primitive cancel. Its results must have exactly the node's element types.
  bool before_layout = false;
};

using Lowerings = std::span<const Lowering>;

// The tables of all families.
std::vector<Lowerings> AllLowerings();

// Between the IR's [batch, channels, space...] and the runtime's [batch, space..., channels].
Value ChannelsLast(Value x);
Value ChannelsFirst(Value x);
Type ChannelsLast(const Type& type);

// What an Emitter makes. Besides the primitive's own attributes it has "_op", its name.
extern const OpDef kPrimitive;
// Whether `node` is that primitive.
bool IsPrimitive(const Node& node, std::string_view name);

}  // namespace thaw::mslite
