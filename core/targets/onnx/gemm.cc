#include "core/targets/onnx/gemm.h"

namespace thaw::onnx {

bool FitsGemm(const Node& product) {
  const Value result = product.output();
  constexpr TypeSet kTypes = kF32F64 | TypeSet{DType::kFloat16};
  return kTypes.Has(result.dtype()) && result.has_rank() && result.rank() == 2 &&
         product.input(0).has_rank() && product.input(1).has_rank();
}

bool IsGemmBias(const Node& product, Value bias) {
  const Tensor* tensor = bias.constant();
  return tensor != nullptr && (tensor->rank() == 1 || tensor->rank() == 2) &&
         tensor->dims().back() == tensor->size() && product.output().dim(1) == tensor->size();
}

Values AsGemm(const Node& product, Value bias, Emitter& onnx) {
  Attributes attributes;
  if (product.attrs().Bool("transpose_a")) attributes = attributes.With({"transA", 1});
  if (product.attrs().Bool("transpose_b")) attributes = attributes.With({"transB", 1});
  return onnx.As("Gemm", {product.input(0), product.input(1), bias}, attributes);
}

}  // namespace thaw::onnx
