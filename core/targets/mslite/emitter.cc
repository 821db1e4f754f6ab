#include "core/targets/mslite/emitter.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/ops/shaping.h"

namespace thaw::mslite {

const OpDef kPrimitive = {.name = "MsLite", .min_inputs = 0, .max_inputs = kAnyInputs};

bool IsPrimitive(const Node& node, std::string_view name) {
  return node.Is(kPrimitive) && node.attrs().String("_op") == name;
}

int TypeNumber(DType dtype) {
  constexpr std::pair<DType, int> kNumbers[] = {
      {DType::kBool, 30},   {DType::kInt8, 32},    {DType::kInt16, 33},   {DType::kInt32, 34},
      {DType::kInt64, 35},  {DType::kUInt8, 37},   {DType::kUInt16, 38},  {DType::kUInt32, 39},
      {DType::kUInt64, 40}, {DType::kFloat16, 42}, {DType::kFloat32, 43}, {DType::kFloat64, 44}};
  for (const auto& [known, number] : kNumbers) {
    if (known == dtype) return number;
  }
  Refuse(Code::kUnsupportedByTarget, Cat("MindSpore Lite has no tensors of ", dtype));
}

Values Emitter::As(std::string_view primitive, const Values& inputs, const Attributes& attributes) {
  return EmitAll(primitive, inputs, attributes, result_types());
}

Value Emitter::Emit(std::string_view primitive, const Values& inputs, const Attributes& attributes,
                    Type result) {
  return EmitAll(primitive, inputs, attributes, {std::move(result)})[0];
}

Values Emitter::EmitAll(std::string_view primitive, const Values& inputs,
                        const Attributes& attributes, Types results) {
  return node_.module()
      .NewNode(kPrimitive, inputs, attributes.With({"_op", primitive}), {}, std::move(results))
      .outputs();
}

Types Emitter::result_types() const {
  Types types;
  for (const Value result : node_.outputs()) types.push_back(result.type());
  return types;
}

Value Emitter::Vector(const Ints& values) const {
  Ints held = values;
  for (int64_t& value : held) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return Constant(node_.module(), Tensor::FromInts(DType::kInt32, {std::ssize(held)}, held));
}

Value ChannelsLast(Value x) { return MoveAxis(x, 1, x.rank() - 1); }

Value ChannelsFirst(Value x) { return MoveAxis(x, x.rank() - 1, 1); }

Type ChannelsLast(const Type& type) {
  Dims dims = type.shape.dims();
  std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
  return {.dtype = type.dtype, .shape = std::move(dims)};
}

}  // namespace thaw::mslite
