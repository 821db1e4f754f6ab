// When a MatMul, alone or with the bias that is added to it, is a Gemm.
#pragma once

#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {

// Whether `product` multiplies two matrices of a type that Gemm takes.
bool FitsGemm(const Node& product);
// Whether `bias` is a constant with one element for each column of the product.
bool IsGemmBias(const Node& product, Value bias);
// `bias` may be null.
Values AsGemm(const Node& product, Value bias, Emitter& onnx);

}  // namespace thaw::onnx
