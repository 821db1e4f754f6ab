// Activations that the runtime has a kernel for. Normalisations are decomposed: its kernels take
// the variance as a difference of squares, and LayerNormFusion skips rows when it has several
// threads.
#include "core/ir/ops/layers.h"

#include <algorithm>

#include "core/ir/ops.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {
namespace {

// As its decomposition, but with the channels left last.
Values LowerGroupNorm(const Node& node, Emitter& /*ms*/) {
  const Value x = ChannelsLast(node.input(0));
  const int64_t groups = node.attrs().Int("groups");
  const Value grouped =
      Reshape(x, {DimOf(x, 0), ReduceProd(ShapeOf(x, 1, -1), {0}), groups, DimOf(x, -1) / groups});
  const Value standardized =
      Make(op::kStandardize, {grouped},
           {{"axes", Ints{1, 3}}, {"epsilon", node.attrs().Float("epsilon")}});
  return {ChannelsFirst(Reshape(standardized, ShapeOf(x)))};
}

template <int kActivation>
Values LowerActivation(const Node& node, Emitter& ms) {
  return ms.As("Activation", node.inputs(), {{"activation_type", kActivation}});
}

// The kernel's own tanh is off by 1e-4.
Values LowerGelu(const Node& node, Emitter& ms) {
  return node.attrs().Bool("approximate") ? Values() : LowerActivation<activation::kGelu>(node, ms);
}

Values LowerHardSigmoid(const Node& node, Emitter& ms) {
  const bool is_usual = static_cast<float>(node.attrs().Float("alpha")) == 1.0F / 6 &&
                        node.attrs().Float("beta") == 0.5;
  return is_usual ? LowerActivation<activation::kHardSigmoid>(node, ms) : Values();
}

// The runtime's own kernel fails to load wherever the shape is open.
Values LowerPRelu(const Node& node, Emitter& /*ms*/) {
  const Value x = node.input(0);
  const Value slope = node.input(1);
  if (slope.constant() == nullptr) return {};
  const auto is_gentle = [](double factor) { return factor > 0 && factor <= 1; };
  if (std::ranges::all_of(slope.constant()->Doubles(), is_gentle)) return {Max(x, x * slope)};
  return {Relu(x) + Min(x, 0) * slope};
}

constexpr Lowering kTable[] = {
    {.op = &op::kGroupNorm, .lower = LowerGroupNorm, .types = kF32, .before_layout = true},
    {.op = &op::kGelu, .lower = LowerGelu, .types = kF32},
    {.op = &op::kSwish, .lower = LowerActivation<activation::kSwish>, .types = kF32},
    {.op = &op::kHardSwish, .lower = LowerActivation<activation::kHardSwish>, .types = kF32},
    {.op = &op::kHardSigmoid, .lower = LowerHardSigmoid, .types = kF32},
    {.op = &op::kPRelu, .lower = LowerPRelu, .types = kF32},
};

}  // namespace

Lowerings LayersLowerings() { return kTable; }

}  // namespace thaw::mslite
