// How a core op becomes ONNX. core/targets/onnx/ops/foo.cc defines `Lowerings FooLowerings()`:
//
//   Values LowerSoftmax(const Node& node, Emitter& onnx) {
//     return onnx.As("Softmax", node.inputs(), {{"axis", node.attrs().Int("axis")}});
//   }
//   constexpr Lowering kTable[] = {{.op = &op::kSoftmax, .lower = LowerSoftmax, .types = kF32F64}};
//
// A lowering returns the values that stand for the node's results. It may freely mix ONNX nodes
// with the IR's builders, whose nodes are folded, or lowered in their turn. It must not build the
// very node that it lowers, use that node's results, or edit existing nodes.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/graph.h"
#include "core/targets/stand_in.h"

namespace thaw::onnx {

struct TargetOptions;

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";
inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";
inline constexpr std::string_view kContribDomain = "ai.onnx.contrib";

inline constexpr TypeSet kF32 = {DType::kFloat32};
inline constexpr TypeSet kF32F64 = {DType::kFloat32, DType::kFloat64};
inline constexpr TypeSet kI32I64 = {DType::kInt32, DType::kInt64};
inline constexpr TypeSet kWideNumbers = kF32F64 | kI32I64;
inline constexpr TypeSet kIntegers =
    kI32I64 | TypeSet{DType::kInt8,   DType::kInt16,  DType::kUInt8,
                      DType::kUInt16, DType::kUInt32, DType::kUInt64};
inline constexpr TypeSet kAllButHalves =
    kF32F64 | kIntegers | TypeSet{DType::kBool, DType::kString};
inline constexpr TypeSet kAnyType = kAllButHalves | TypeSet{DType::kFloat16, DType::kBFloat16};

// Makes ONNX nodes for one node of the IR.
//
// Operands may be null, for an optional input that is left out. Attributes map to ONNX's of the
// same kind, a DType to its number.
class Emitter {
 public:
  // Thrown to start the model again at a later opset.
  struct LaterOpset {
    int opset;
  };
  using Domains = std::map<std::string, int, std::less<>>;

  Emitter(const Node& node, const TargetOptions& options, int opset, Domains& domains)
      : node_(node), options_(options), opset_(opset), domains_(domains) {}

  const TargetOptions& options() const { return options_; }
  int opset() const { return opset_; }
  // Returns only if opset() is at least `opset`. The model is raised to it, unless the user chose
  // an earlier one: then the node is refused with "<what> needs opset N".
  void RequireOpset(int opset, std::string_view what) const;
  // Whether RequireOpset would succeed.
  bool CanReach(int opset) const;
  // True for the standard domains, and for those of --extra-domain.
  bool Allows(std::string_view domain) const;

  // A node whose results have the types of the node being lowered.
  Values As(std::string_view op_type, const Values& inputs, const Attributes& attributes = {});
  // A node with the given results. Their shapes may be left unknown.
  Value Emit(std::string_view op_type, const Values& inputs, const Attributes& attributes,
             Type result);
  Values EmitAll(std::string_view op_type, const Values& inputs, const Attributes& attributes,
                 Types results);
  // A node of another domain, which the model imports at the highest `version` that any node asks
  // for. Refuses, naming --extra-domain, unless the domain is allowed.
  Values EmitIn(std::string_view domain, int version, std::string_view op_type,
                const Values& inputs, const Attributes& attributes, Types results);
  // The same for a domain that the user named along with the op.
  Values EmitCustom(std::string_view domain, int version, std::string_view op_type,
                    const Values& inputs, const Attributes& attributes, Types results);
  // An If or a Loop that takes over the bodies of the node being lowered.
  Values EmitWithBodies(std::string_view op_type, const Values& inputs, Types results);

  // x, of a type that Max takes, behind a node that the runtime's optimiser does not look through.
  Value Barrier(Value x);

  // The types of the results of the node being lowered.
  Types result_types() const;
  // A constant int64 vector.
  Value Vector(const Ints& values) const;

 private:
  const Node& node_;
  const TargetOptions& options_;
  int opset_;
  Domains& domains_;
};

// A node is lowered by the first of these that applies:
//   1. `lower`, if the opset is late enough and `types` has the node's type;
//   2. the same in a type that holds every value, between casts;
//   3. `otherwise`, or else the op's own decomposition.
struct Lowering {
  const OpDef* op;
  // In place of `lower`: the ONNX op that takes the same operands, and no attributes.
  std::string_view same_as;
  Values (*lower)(const Node& node, Emitter& onnx) = nullptr;
  // The element types for which ONNX Runtime's CPU provider has the kernels.
  TypeSet types = kAnyType;
  Nature nature = Nature::kComputes;
  // For types that 1 and 2 do not cover. It may decline by returning nothing.
  Values (*otherwise)(const Node& node, Emitter& onnx) = nullptr;
  // A composite is decomposed before this opset. Any other op requires it.
  int since = 0;
  // The operand whose element type is the node's type. Later operands of that type are cast along
  // with it. Not looked at if the node has no such operand, or it is a list.
  int typed_operand = 0;
};

using Lowerings = std::span<const Lowering>;

// The tables of all families.
std::vector<Lowerings> AllLowerings();

// What an Emitter makes. Besides the ONNX node's own attributes it has "_op"; perhaps "_domain";
// "_absent", the positions of inputs left out; and "_bodies", the id of the node that has them.
extern const OpDef kOnnxNode;

}  // namespace thaw::onnx
