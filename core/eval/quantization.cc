#include "core/ir/ops/quantization.h"

#include <cmath>

#include "core/eval/kernel.h"

namespace thaw::eval {
namespace {

Tensors DequantizeKernel(const Node& node, const Tensors& in) {
  return {in[0]
              .BroadcastTo(ResultDims(node))
              .Cast(DType::kFloat32)
              .Combined(Tensor::Arithmetic::kSub, in[2].Cast(DType::kFloat32))
              .Combined(Tensor::Arithmetic::kMul, in[1])};
}

double NeverFolded(const Node& /*node*/, const Tensors& /*in*/) { return HUGE_VAL; }

constexpr Kernel kKernels[] = {{&op::kDequantize, DequantizeKernel, NeverFolded}};

}  // namespace

KernelTable QuantizationKernels() { return kKernels; }

}  // namespace thaw::eval
