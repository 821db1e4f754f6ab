#include "core/targets/mslite/fusion.h"

#include <algorithm>

#include "core/ir/builder.h"
#include "core/passes/matching.h"
#include "core/targets/mslite/emitter.h"
#include "core/targets/mslite/storage.h"

namespace thaw::mslite {
namespace {

constexpr std::string_view kTakeActivations[] = {
    "AddFusion",    "AvgPoolFusion", "Conv2DFusion", "Conv2dTransposeFusion",
    "MatMulFusion", "MaxPoolFusion", "MulFusion",    "SubFusion"};

// The primitive that makes `value` for `user` alone, if it has no activation yet.
Node* OpenProducer(Value value, const Node& user) {
  Node* producer = value.producer(kPrimitive);
  const bool is_open = producer != nullptr && value.dtype() == DType::kFloat32 &&
                       IsPrivateTo(value, user) && !producer->attrs().Has("activation_type");
  return is_open ? producer : nullptr;
}

void Merge(Node& first, Node& second, const Values& inputs, const Attributes& attributes) {
  Module& module = first.module();
  const BuildScope scope(first.graph(), module.Merge(first.origin(), second.origin()));
  const Node& both =
      module.NewNode(kPrimitive, inputs, attributes, {}, Types{second.output().type()});
  second.output().ReplaceUsesWith(both.output());
  second.Erase();
  first.Erase();
}

bool FuseBias(Node& node) {
  if (!IsPrimitive(node, "AddFusion") || node.attrs().Has("activation_type")) return false;
  for (const int side : {0, 1}) {
    Node* product = OpenProducer(node.input(side), node);
    const Tensor* bias = node.input(1 - side).constant();
    if (product == nullptr || !IsPrimitive(*product, "MatMulFusion") ||
        product->input_count() > 2 || bias == nullptr || bias->rank() == 0 ||
        bias->size() != bias->dims().back()) {
      continue;
    }
    const Value result = product->output();
    if (!result.has_rank() || bias->rank() > result.rank() || result.dim(-1) != bias->size())
      continue;
    const Value vector = Constant(node.module(), bias->Reshaped({bias->size()}));
    Merge(*product, node, {product->input(0), product->input(1), vector}, product->attrs());
    return true;
  }
  return false;
}

bool FuseActivation(Node& node) {
  if (!IsPrimitive(node, "Activation")) return false;
  const int64_t kind = node.attrs().Int("activation_type");
  Node* producer = OpenProducer(node.input(0), node);
  if ((kind != activation::kRelu && kind != activation::kRelu6) || producer == nullptr ||
      std::ranges::count(kTakeActivations, producer->attrs().String("_op")) == 0) {
    return false;
  }
  Merge(*producer, node, producer->inputs(), producer->attrs().With({"activation_type", kind}));
  return true;
}

bool MayBeSame(const Shape& a, const Shape& b) {
  for (int axis = 0; a.has_rank() && b.has_rank() && axis < a.rank(); ++axis) {
    if (a[axis].is_static() && b[axis].is_static() && a[axis] != b[axis]) return false;
  }
  return true;
}

// The runtime drops a Transpose before a Reshape if it leaves the shape as it is.
void ProtectTranspose(Node& node) {
  if (!IsPrimitive(node, "Reshape")) return;
  const Value x = node.input(0);
  if (!IsPrimitive(x.node(), "Transpose") || !MayBeSame(x.shape(), x.node().input(0).shape()))
    return;
  const BuildScope scope(node);
  node.SetInput(0, RuntimeCast(x, Stored(x.dtype())));
}

}  // namespace

void FusePrimitives(Module& module, RuleCounts& rules_fired) {
  for (Node* node : module.main().OrderedWithBodies()) {
    if (FuseBias(*node)) {
      ++rules_fired["fuse-bias"];
    } else if (FuseActivation(*node)) {
      ++rules_fired["fuse-activation"];
    } else {
      ProtectTranspose(*node);
    }
  }
}

}  // namespace thaw::mslite
