#include "core/passes/float16.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/ir/magnitudes.h"
#include "core/ir/ops.h"
#include "core/ir/ops/layers.h"
#include "core/ir/ops/recurrent.h"
#include "core/passes/fragility.h"

namespace thaw {
namespace {

// A larger factor or term is a mask or a coordinate, or invites overflow.
constexpr float kMaxOperand = 256;

bool IsLayer(const OpDef& op) {
  return IsAmong(op, {&op::kConv, &op::kConvTranspose, &op::kMatMul});
}

// Ops that add no error of their own.
bool IsLossless(const OpDef& op) {
  return OnlyMovesElements(op) || IsAmong(op, {&op::kRelu, &op::kClip, &op::kMaxPool, &op::kMax,
                                               &op::kMin, &op::kNeg, &op::kAbs, &op::kSelect});
}

// Ops that round, but do not magnify errors.
bool IsTame(const OpDef& op) {
  return IsAmong(op, {&op::kAdd, &op::kSub, &op::kMul, &op::kDiv, &op::kAvgPool, &op::kSigmoid,
                      &op::kTanh, &op::kErf, &op::kLeakyRelu, &op::kElu, &op::kSelu, &op::kGelu,
                      &op::kSwish, &op::kHardSwish, &op::kHardSigmoid, &op::kPRelu});
}

// Ops whose results are of moderate size, whatever their operands.
bool Bounds(const Node& node) {
  if (node.Is(op::kClip)) {
    return node.attrs().Float("min") >= -kMaxOperand && node.attrs().Float("max") <= kMaxOperand;
  }
  return IsAmong(node.op(), {&op::kSigmoid, &op::kTanh, &op::kErf, &op::kHardSigmoid, &op::kSign,
                             &op::kSin, &op::kCos, &op::kLog, &op::kSoftmax, &op::kStandardize,
                             &op::kLayerNorm, &op::kInstanceNorm, &op::kGroupNorm, &op::kRmsNorm,
                             &op::kL2Normalize, &op::kAttention, &op::kLstm, &op::kGru});
}

bool IsSquare(const Node& node) { return node.Is(op::kMul) && node.input(0) == node.input(1); }

// Whether the results may pass float16's range where the operands do not.
bool Grows(const Node& node) {
  if (node.Is(op::kCast)) {
    const DType from = node.input(0).dtype();
    return IsInteger(from) && (SizeOf(from) > 2 || from == DType::kUInt16);
  }
  return IsSquare(node) ||
         IsAmong(node.op(), {&op::kExp, &op::kPow, &op::kSinh, &op::kCosh, &op::kReduceSum,
                             &op::kReduceProd, &op::kCumSum, &op::kRange});
}

bool HasFloat16Bounds(const Node& clip) {
  return std::ranges::all_of(std::array{"min", "max"}, [&](const char* name) {
    const double bound = clip.attrs().Float(name);
    return Tensor::Scalar(DType::kFloat16, bound).Uniform() == bound;
  });
}

bool IsFloat32(Value value) { return value.dtype() == DType::kFloat32 && !value.type().list; }

Type Retyped(Value value, DType dtype) { return {dtype, value.shape()}; }

class Narrowing {
 public:
  Narrowing(Module& module, std::span<const NarrowWeight> weights)
      : module_(module),
        order_(module.main().OrderedWithBodies()),
        fragility_(module),
        facts_(module.node_count()) {
    for (const NarrowWeight& weight : weights) {
      FactsOf(weight.value) = {.is_weight = true, .largest = weight.largest};
    }
  }

  void Run() {
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      const OpDef& op = (*node)->op();
      if (!IsLayer(op) && !(SuitsFloat16(op) && facts_[(*node)->id()].feeds_layer)) continue;
      for (const Value input : (*node)->inputs()) FactsOf(input).feeds_layer |= IsFloat32(input);
    }
    for (const Node* node : order_) Decide(*node);
    for (Node* node : order_) {
      if (facts_[node->id()].is_narrow) {
        Narrow(*node);
      } else if (node->Is(op::kShape) || node->Is(op::kCast)) {
        SkipWidening(*node);
      }
    }
  }

 private:
  // Of a node, and all its results.
  struct Facts {
    bool is_weight = false;
    // It reaches a layer through ops that suit float16.
    bool feeds_layer = false;
    // It may pass float16's range.
    bool is_wide = false;
    // It will be float16.
    bool is_narrow = false;
    // For a float32 constant or a weight.
    float largest = 0;
  };

  Facts& FactsOf(Value value) { return facts_[value.node().id()]; }

  void Decide(const Node& node) {
    Facts& facts = facts_[node.id()];
    if (facts.is_weight || node.output_count() == 0) return;
    if (node.Is(op::kConstant)) {
      if (IsFloat32(node.output())) facts.largest = LargestMagnitude(*node.output().constant());
      facts.is_wide = facts.largest >= kFloat16Overflow;
      return;
    }
    const bool takes_wide = TakesWide(node);
    const bool is_layer = IsLayer(node.op());
    // Trained weights bring their input back to a moderate size.
    const bool moderates = Bounds(node) || (is_layer && TakesWeight(node));
    facts.is_wide = Grows(node) || (is_layer && Amplifies(node)) || (takes_wide && !moderates);
    facts.is_narrow = !takes_wide && !facts.is_wide && IsFloat32(node.output()) &&
                      fragility_.NeedOf(node.output()) == Need::kNothing &&
                      (Leads(node) || Follows(node));
  }

  bool IsWide(Value value) {
    if (value.dtype() != DType::kFloat32) return false;
    while (IsCarried(value)) value = InitialValueOf(value);
    return FactsOf(value).is_wide;
  }

  bool TakesWide(const Node& node) {
    const auto any_is_wide = [&](const Values& values) {
      return std::ranges::any_of(values, [&](Value value) { return IsWide(value); });
    };
    return any_is_wide(node.inputs()) || std::ranges::any_of(node.bodies(), [&](const Graph* body) {
             return any_is_wide(body->results());
           });
  }

  // Whether a layer's results may be far larger than its input. So they are where a unit such as a
  // price has been folded into its weights, or where it sums products of two computed tensors.
  bool Amplifies(const Node& layer) {
    const auto is_large = [&](Value input) { return FactsOf(input).largest > kMaxOperand; };
    const auto is_limited = [&](Value factor) {
      return FactsOf(factor).is_weight || factor.constant() != nullptr ||
             factor.producer(op::kSoftmax) != nullptr;
    };
    return std::ranges::any_of(layer.inputs(), is_large) ||
           (!is_limited(layer.input(0)) && !is_limited(layer.input(1)));
  }

  bool TakesWeight(const Node& node) {
    return std::ranges::any_of(node.inputs(),
                               [&](Value input) { return FactsOf(input).is_weight; });
  }

  // Whether the node is worth casting its operands for.
  bool Leads(const Node& node) {
    if (node.Is(op::kGather)) return TakesWeight(node);
    // Weights that are all tiny were trained on a huge input.
    return IsLayer(node.op()) && std::ranges::any_of(node.inputs(), [&](Value input) {
             return FactsOf(input).is_weight && FactsOf(input).largest >= 1 / kMaxOperand;
           });
  }

  // Whether the node's operands are float16 already, and it does no harm to stay there.
  bool Follows(const Node& node) {
    if (node.Is(op::kClip) && !HasFloat16Bounds(node)) return false;
    // What comes after the last layer, such as decoding boxes, keeps its digits.
    const bool may_round = facts_[node.id()].feeds_layer || IsBiasOfProduct(node);
    if (!IsLossless(node.op()) && !(IsTame(node.op()) && may_round && !IsSquare(node)))
      return false;
    bool takes_narrow = false;
    for (const Value input : node.inputs()) {
      if (!IsFloat32(input)) continue;
      const Facts& facts = FactsOf(input);
      takes_narrow |= facts.is_narrow;
      if (!facts.is_narrow && !IsModerateConstant(input, node)) return false;
    }
    return takes_narrow;
  }

  static bool IsBiasOfProduct(const Node& node) {
    return node.Is(op::kAdd) && std::ranges::any_of(std::array{0, 1}, [&](int side) {
             return node.input(side).producer(op::kMatMul) != nullptr &&
                    node.input(1 - side).constant() != nullptr;
           });
  }

  bool IsModerateConstant(Value value, const Node& user) {
    if (value.constant() == nullptr) return false;
    const float largest = FactsOf(value).largest;
    if (user.Is(op::kDiv))
      return value.constant()->size() == 1 && largest >= 1 && largest <= kMaxOperand;
    return FitsFloat16(largest) && largest <= kMaxOperand;
  }

  // Each value is cast once, where it is made.
  Value Narrowed(Value value) {
    if (const Value source = BeforeWidening(value)) return source;
    Value& narrowed = narrowed_[value.id()];
    if (narrowed) return narrowed;
    const BuildScope scope(value.node());
    const Tensor* tensor = value.constant();
    return narrowed = tensor != nullptr ? Constant(module_, tensor->Cast(DType::kFloat16))
                                        : CastNode(value, DType::kFloat16);
  }

  static Value BeforeWidening(Value value) {
    const Node* cast = IsFloat32(value) ? value.producer(op::kCast) : nullptr;
    return cast != nullptr && cast->input(0).dtype() == DType::kFloat16 ? cast->input(0) : Value();
  }

  Value CastNode(Value value, DType to) {
    return module_.NewNode(op::kCast, {value}, {{"to", to}}, {}, Types{Retyped(value, to)})
        .output();
  }

  // Puts a float16 twin and casts in the node's place. Users that are narrowed too skip the casts.
  void Narrow(const Node& node) {
    Values inputs = node.inputs();
    for (Value& input : inputs) {
      if (IsFloat32(input)) input = Narrowed(input);
    }
    Types types;
    for (const Value output : node.outputs()) types.push_back(Retyped(output, DType::kFloat16));
    const BuildScope scope(node);
    const Node& twin = module_.NewNode(node.op(), inputs, node.attrs(), {}, std::move(types));
    for (int i = 0; i < node.output_count(); ++i) {
      node.output(i).ReplaceUsesWith(CastNode(twin.output(i), DType::kFloat32));
    }
  }

  static void SkipWidening(Node& node) {
    const Value source = BeforeWidening(node.input(0));
    if (!source) return;
    if (node.output().dtype() == DType::kFloat16) {
      node.output().ReplaceUsesWith(source);
    } else {
      node.SetInput(0, source);
    }
  }

  Module& module_;
  const std::vector<Node*> order_;
  const Fragility fragility_;
  std::vector<Facts> facts_;  // By id, for the nodes that there were at first.
  absl::flat_hash_map<uint64_t, Value> narrowed_;
};

}  // namespace

bool SuitsFloat16(const OpDef& op) { return IsLayer(op) || IsLossless(op) || IsTame(op); }

void ComputeInFloat16(Module& module, std::span<const NarrowWeight> weights) {
  Narrowing(module, weights).Run();
}

}  // namespace thaw
