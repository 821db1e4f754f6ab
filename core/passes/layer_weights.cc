#include "core/passes/layer_weights.h"

#include <optional>

#include "core/ir/ops.h"
#include "core/ir/ops/recurrent.h"
#include "core/passes/fragility.h"

namespace thaw {
namespace {

constexpr int64_t kMinLargeElements = 1024;
constexpr int64_t kMinChannelElements = 8;

// For an operand that a layer takes as its weights.
std::optional<int> ChannelAxis(const Use& use, int rank) {
  const Node& user = *use.user;
  if (rank < 2) return std::nullopt;
  if (user.Is(op::kMatMul)) {
    const bool is_transposed = user.attrs().Bool(use.operand == 0 ? "transpose_a" : "transpose_b");
    return (use.operand == 0) == is_transposed ? rank - 1 : rank - 2;
  }
  if (user.Is(op::kConv) && use.operand == 1) return 0;
  // Groups divide axis 0, so that an index of axis 1 stands for a channel of each.
  if (user.Is(op::kConvTranspose) && use.operand == 1) return user.attrs().Int("groups") == 1;
  if (user.Is(op::kGather) && use.operand == 0) return user.attrs().Int("axis");
  const bool is_recurrent = user.Is(op::kLstm) || user.Is(op::kGru) || user.Is(op::kRnn);
  if (is_recurrent && (use.operand == 1 || use.operand == 2)) return 1;
  return std::nullopt;
}

std::optional<LayerWeight> AsLayerWeight(Value value, const Fragility& fragility) {
  const Tensor& tensor = *value.constant();
  // A fill takes no room as it is.
  if (tensor.size() == 0 || (tensor.stored_size() == 1 && tensor.size() > 1)) return std::nullopt;
  const Node* first_user = nullptr;
  LayerWeight weight = {.value = value};
  bool is_delicate = false;
  for (const Use& use : value.uses()) {
    const std::optional<int> axis = ChannelAxis(use, tensor.rank());
    if (!axis) {
      is_delicate = true;
      continue;
    }
    const Need need = fragility.NeedOf(use.user->output());
    is_delicate |= need != Need::kNothing;
    if (use.user->Is(op::kGather)) {
      // A table may hold numbers that are no weights: classes, say, or coordinates.
      if (need == Need::kExactValues) return std::nullopt;
      is_delicate = weight.is_table = true;
    }
    if (first_user == nullptr || use.user->id() < first_user->id()) {
      first_user = use.user;
      weight.axis = *axis;
    }
  }
  if (first_user == nullptr) return std::nullopt;
  weight.is_large = tensor.size() >= kMinLargeElements &&
                    tensor.size() / tensor.dims()[weight.axis] >= kMinChannelElements;
  return weight.is_large || !is_delicate ? std::optional(weight) : std::nullopt;
}

}  // namespace

std::vector<LayerWeight> FindLayerWeights(const Module& module) {
  const Fragility fragility(module);
  std::vector<LayerWeight> weights;
  for (const Node* node : module.main().Ordered()) {
    if (!node->Is(op::kConstant) || node->output().dtype() != DType::kFloat32) continue;
    if (const std::optional<LayerWeight> weight = AsLayerWeight(node->output(), fragility)) {
      weights.push_back(*weight);
    }
  }
  return weights;
}

}  // namespace thaw
