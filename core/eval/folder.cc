// Which nodes are worth computing while converting.
#include <algorithm>

#include "core/eval/evaluator.h"
#include "core/eval/kernel.h"
#include "core/ir/compact.h"

namespace thaw {
namespace {

// A result that outgrows its operands stays a node above this size, since the node is smaller.
constexpr double kMaxFillBytes = 64 << 10;
// A node that touches more elements would cost a conversion more time and memory than the copy of
// the whole model does, and runtimes fold it when they load.
constexpr double kMaxWork = 8 << 20;
// Up to this many elements, performing a step costs less than carrying it along.
constexpr int64_t kMaxEagerElements = 4096;

struct Size {
  double elements = 0;
  double bytes = 0;
};

// Of those results whose shapes are known.
Size ResultSize(const Node& node) {
  Size size;
  for (Value result : node.outputs()) {
    if (!result.shape().is_static()) continue;
    const auto elements = static_cast<double>(Product(result.shape().sizes()));
    size.elements += elements;
    size.bytes += elements * std::max(SizeOf(result.dtype()), 1);
  }
  return size;
}

bool IsFill(const Size& results, const Tensors& operands) {
  double stored = 0;
  for (const Tensor& operand : operands) stored += static_cast<double>(operand.stored_size());
  return results.bytes > kMaxFillBytes && results.elements > 2 * stored;
}

std::optional<Tensors> FoldWithinBudget(const Node& node, const Tensors& operands,
                                        const eval::Kernel* kernel, int64_t& budget) {
  const Size size = ResultSize(node);
  double work = size.elements;
  for (const Tensor& operand : operands) work += static_cast<double>(operand.size());
  if (kernel != nullptr && kernel->work != nullptr) work = kernel->work(node, operands);
  const bool copies = work > 0;
  if (copies && (work > kMaxWork || std::max(size.bytes, work) > static_cast<double>(budget) ||
                 IsFill(size, operands))) {
    return std::nullopt;
  }

  Tensors results = EvaluateNode(node, operands);
  Size computed;
  for (Tensor& result : results) {
    const bool small = result.size() <= kMaxEagerElements;
    // Performing the steps would lose a compact form.
    if (!copies && (!small || CompactCodes(result))) continue;
    if (result.stored_size() == result.size()) result = eval::Computed(result);
    computed.elements += static_cast<double>(result.size());
    computed.bytes += static_cast<double>(result.byte_size());
  }
  // A reduction is paid for by what it reads, so that the budget bounds time as well as memory.
  budget -= std::min(budget, static_cast<int64_t>(std::max(computed.bytes, work)));
  if (copies && IsFill(computed, operands)) return std::nullopt;
  return results;
}

}  // namespace

std::optional<Tensors> FoldConstants(const Node& node, int64_t& budget) {
  if (node.op().has_effects || !node.bodies().empty()) return std::nullopt;
  const eval::Kernel* kernel = eval::FindKernel(node.op());
  if (kernel == nullptr && node.op().decompose == nullptr) return std::nullopt;
  Tensors operands;
  operands.reserve(node.input_count());
  for (Value input : node.inputs()) {
    if (input.constant() == nullptr) return std::nullopt;
    operands.push_back(*input.constant());
  }
  try {
    return FoldWithinBudget(node, operands, kernel, budget);
  } catch (const Refusal&) {
    // The node may lie in a branch that no run takes.
    return std::nullopt;
  }
}

}  // namespace thaw
