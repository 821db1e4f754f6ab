// A range that a model was trained with becomes the quantisation parameters of an int8 tensor.
#include "core/ir/ops/quantization.h"

#include <memory>

#include "core/ir/ops.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {
namespace {

Value Convert(Emitter& ms, Value x, Type to) {
  const Attributes fields = {{"src_t", TypeNumber(x.dtype())}, {"dst_t", TypeNumber(to.dtype)}};
  return ms.Emit("QuantDTypeCast", {x}, fields, std::move(to));
}

// The kernel takes one scale, so a range for each channel stays arithmetic.
Values LowerDequantize(const Node& node, Emitter& ms) {
  const Node* quantize = node.input(0).producer(op::kQuantize);
  const std::optional<double> scale = UniformValue(node.input(1));
  const std::optional<double> zero_point = UniformValue(node.input(2));
  if (quantize == nullptr || !scale || !zero_point || UniformValue(quantize->input(1)) != scale ||
      UniformValue(quantize->input(2)) != zero_point ||
      !(quantize->input(0).shape() == node.output().shape())) {
    return {};
  }
  const Type codes = {.dtype = DType::kInt8,
                      .shape = node.output().shape(),
                      .quantization = std::make_shared<const Quantization>(
                          Quantization{{*scale}, {static_cast<int64_t>(*zero_point) + INT8_MIN}})};
  return {Convert(ms, Convert(ms, quantize->input(0), codes), node.output().type())};
}

// Decomposed only once the Dequantize after it has been seen.
Values LowerQuantize(const Node& node, Emitter& /*ms*/) { return node.op().decompose(node); }

constexpr Lowering kTable[] = {
    {.op = &op::kQuantize, .lower = LowerQuantize},
    {.op = &op::kDequantize, .lower = LowerDequantize},
};

}  // namespace

Lowerings QuantizationLowerings() { return kTable; }

}  // namespace thaw::mslite
