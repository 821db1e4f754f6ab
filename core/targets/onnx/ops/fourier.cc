// The discrete Fourier transform.
#include "core/ir/ops/fourier.h"

#include <bit>

#include "core/ir/ops.h"
#include "core/targets/onnx/emitter.h"

namespace thaw::onnx {
namespace {

constexpr int kAxisIsInputOpset = 20;

Values LowerDft(const Node& node, Emitter& onnx) {
  const Value x = node.input(0);
  const int64_t axis = node.attrs().Int("axis");
  const bool one_sided = node.attrs().Bool("one_sided");
  // The runtime takes the first axis for a batch.
  if (axis == 0) return {Squeeze(Dft(Unsqueeze(x, {0}), 1, one_sided), {0})};
  // At other lengths than powers of two, it loses as many digits as the length has.
  const Dim n = x.dim(axis);
  if (x.dtype() == DType::kFloat32 &&
      !(n.is_static() && std::has_single_bit(static_cast<uint64_t>(n.size())))) {
    return {Cast(Dft(Cast(x, DType::kFloat64), axis, one_sided), x.dtype())};
  }
  if (onnx.opset() < kAxisIsInputOpset) {
    return onnx.As("DFT", {x}, {{"axis", axis}, {"onesided", one_sided}});
  }
  return onnx.As("DFT", {x, Value(), Squeeze(onnx.Vector({axis}), {0})}, {{"onesided", one_sided}});
}

constexpr Lowering kTable[] = {{.op = &op::kDft, .lower = LowerDft, .types = kF32F64, .since = 17}};

}  // namespace

Lowerings FourierLowerings() { return kTable; }

}  // namespace thaw::onnx
