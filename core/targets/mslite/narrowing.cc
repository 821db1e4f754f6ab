#include "core/targets/mslite/narrowing.h"

#include <algorithm>
#include <set>

#include "core/ir/ops.h"
#include "core/ir/ops/unique.h"
#include "core/targets/mslite/magnitudes.h"
#include "core/targets/mslite/storage.h"

namespace thaw::mslite {
namespace {

// The largest float32 within int32.
constexpr double kLargestFloatInInt32 = 2147483520.0;

// x held within int32, from its float32 approximation and its low bits.
Value Held(Value approximate, Value low_bits) {
  const Value end = Select(Less(approximate, 0), ScalarLike(low_bits, INT32_MIN), INT32_MAX);
  return Select(LessEqual(Abs(approximate), kLargestFloatInInt32), low_bits, end);
}

// An int64 input stays one in the file, and each user gets the 32 bits of it that it needs.
void NarrowInput(Value input, Magnitudes& magnitudes) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the uses change below.
  const std::vector<Use> uses = input.uses();
  const bool are_indices = IsAllIndices(input);
  const BuildScope scope(input.node());
  const Type type = {input.dtype(), input.shape()};
  const Value low_bits = RuntimeCast(input, DType::kInt32);
  const Value approximate = RuntimeCast(input, DType::kFloat32);
  const Value wrapped = Alias(low_bits, type);
  const Value held = Alias(Held(approximate, low_bits), type);
  magnitudes.SetHeld(held);
  if (are_indices) magnitudes.SetIndices(wrapped);
  for (const auto& [user, operand] : uses) {
    if (user == &input.module().main().return_node()) continue;
    if (user->Is(op::kCast) && user->output().dtype() == DType::kFloat32) {
      user->output().ReplaceUsesWith(approximate);
    } else {
      user->SetInput(operand, !are_indices && PrefersHeld({user, operand}) ? held : wrapped);
    }
  }
}

// Whether the node widens numbers only so that they can be grouped, which loses nothing.
bool WidensKeys(const Node& node) {
  return node.Is(op::kCast) && HoldsAll(DType::kFloat32, node.input(0).dtype()) &&
         std::ranges::all_of(node.output().uses(),
                             [](const Use& use) { return use.user->Is(op::kUnique); });
}

void AddOnce(Module& module, const Node& node, const Diagnostic& finding,
             std::set<std::string>& named) {
  Diagnostic about = module.About(node, finding);
  if (named.insert(about.node).second) module.diagnostics.push_back(std::move(about));
}

}  // namespace

void NarrowIntegers(Module& module) {
  Magnitudes magnitudes;
  for (const Value input : module.main().parameters()) {
    if (input.dtype() == DType::kInt64) NarrowInput(input, magnitudes);
  }
  module.main().Sweep();
  const Diagnostic too_wide = {
      .code = Code::kUnsupportedByTarget,
      .message = "an int64 value here may not fit the 32 bits that MindSpore Lite computes in",
      .remedy = "use int32 in the model, or clip the value first"};
  std::set<std::string> named;
  for (const Node* node : magnitudes.NodesThatOverflow(module))
    AddOnce(module, *node, too_wide, named);

  // A float past int32 is held within it, as the magnitudes assume.
  for (Node* node : module.main().OrderedWithBodies()) {
    if (!node->Is(op::kCast) || !IsFloat(node->input(0).dtype()) ||
        node->output().dtype() != DType::kInt64 || magnitudes.Fits(node->output())) {
      continue;
    }
    const BuildScope scope(*node);
    node->SetInput(0, Clip(Cast(node->input(0), DType::kFloat32), INT32_MIN, kLargestFloatInInt32));
  }
}

void NarrowFloats(Module& module, bool allow_float32) {
  const auto is_wide = [](Value value) { return value.dtype() == DType::kFloat64; };
  const Diagnostic refusal = {.code = Code::kUnsupportedByTarget,
                              .message = "MindSpore Lite has no float64",
                              .remedy = "pass --allow-float32 to use float32 in its place"};
  const Diagnostic warning = {.severity = Severity::kWarning,
                              .code = Code::kApproximated,
                              .message = "MindSpore Lite has no float64; such tensors are float32"};
  std::vector<Node*> nodes;
  for (const Value input : module.main().parameters()) nodes.push_back(&input.node());
  std::ranges::copy(module.main().OrderedWithBodies(), std::back_inserter(nodes));
  std::set<std::string> named;
  for (const Node* node : nodes) {
    if (node->Is(op::kOpaque) || std::ranges::none_of(node->outputs(), is_wide)) continue;
    if (WidensKeys(*node)) continue;
    AddOnce(module, *node, allow_float32 ? warning : refusal, named);
    if (allow_float32) return;
  }
}

}  // namespace thaw::mslite
