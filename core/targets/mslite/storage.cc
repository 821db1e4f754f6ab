#include "core/targets/mslite/storage.h"

#include <algorithm>
#include <utility>

#include "core/ir/builder.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {

Type StoredType(const Type& type) {
  if (!type.list) return {Stored(type.dtype), type.shape};
  return {IsFloat(type.dtype) ? DType::kFloat32 : DType::kInt32, Shape::OfRank(2)};
}

Tensor StoredTensor(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::kInt64) return dtype == Stored(dtype) ? tensor : tensor.Cast(Stored(dtype));
  Ints held = tensor.Integers();
  for (int64_t& element : held) element = std::clamp<int64_t>(element, INT32_MIN, INT32_MAX);
  return Tensor::FromInts(DType::kInt32, tensor.dims(), held);
}

Value Alias(Value x, Type type) {
  return Emitter(x.node()).Emit("Alias", {x}, {}, std::move(type));
}

Value RuntimeCast(Value x, DType to) {
  return Emitter(x.node()).Emit("Cast", {x, Constant(x.module(), CastOperand(to))}, {},
                                {to, x.shape()});
}

Tensor CastOperand(DType to) { return Tensor::FromInts(DType::kInt32, {1}, Ints{TypeNumber(to)}); }

}  // namespace thaw::mslite
