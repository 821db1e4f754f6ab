#include "core/targets/mslite/compact_weights.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/ir/compact.h"

namespace thaw::mslite {
namespace {

// The file does not say along which axis an operand's scales lie: the runtime infers it from the
// primitive. Nothing for a primitive that is not known to decode that operand.
std::optional<int> DecodedAxis(const Program& program, const Step& step, size_t operand) {
  const Attributes& fields = step.attributes;
  const std::string& primitive = fields.String("_op");
  const int last = static_cast<int>(program.slots[step.inputs[operand]].dims.size()) - 1;
  if (primitive == "MatMulFusion" && operand < 2) {
    const bool is_transposed = fields.Bool(operand == 0 ? "transpose_a" : "transpose_b");
    return (operand == 0) == is_transposed ? last : last - 1;
  }
  if (primitive == "Conv2dTransposeFusion" && operand == 1) {
    const auto is_groups = [&](std::string_view name) {
      return fields.Has(name) && fields.Has("group") && fields.Int(name) == fields.Int("group");
    };
    return is_groups("in_channel") && is_groups("out_channel") ? 0 : last;
  }
  if (primitive == "Gather" && operand == 0) {
    const std::optional<Tensor>& axis = program.slots[step.inputs[2]].data;
    return axis ? std::optional(static_cast<int>(axis->Integers()[0])) : std::nullopt;
  }
  if ((primitive == "Conv2DFusion" || primitive == "FullConnection") && operand == 1) return 0;
  if ((primitive == "LSTM" || primitive == "GRU") && (operand == 1 || operand == 2)) return 0;
  return std::nullopt;
}

// `axes` has an entry for each use.
void Store(Slot& slot, const std::vector<std::optional<int>>& axes) {
  std::optional<Tensor> codes = slot.data ? CompactCodes(*slot.data) : std::nullopt;
  if (!codes || axes.empty() || std::ranges::count(axes, std::optional<int>()) > 0) return;
  if (codes->dtype() == DType::kInt8) {
    const int axis = *axes[0];
    if (axis < 0 || std::ranges::count(axes, axis) != std::ssize(axes)) return;
    const std::optional<Tensor> scales = ScalesAlong(*slot.data, axis);
    if (!scales) return;
    slot.quantization = std::make_shared<const Quantization>(
        Quantization{scales->Doubles(), Ints(scales->size()), axis});
  }
  slot.dtype = codes->dtype();
  slot.data = std::move(codes);
}

}  // namespace

void StoreCompactWeights(Program& program) {
  std::vector<std::vector<std::optional<int>>> axes(program.slots.size());
  for (const Step& step : program.steps) {
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (!program.slots[step.inputs[i]].data) continue;
      axes[step.inputs[i]].push_back(DecodedAxis(program, step, i));
    }
  }
  for (size_t i = 0; i < axes.size(); ++i) Store(program.slots[i], axes[i]);
}

}  // namespace thaw::mslite
