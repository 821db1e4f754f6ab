#include "core/passes/twins.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

// Weights that agree in every sampled element but differ elsewhere would each be compared with all.
constexpr size_t kMostCandidates = 16;

using OperandIds = absl::InlinedVector<uint64_t, 4>;

OperandIds IdsOf(const Node& node) {
  OperandIds ids;
  for (const Value input : node.inputs()) ids.push_back(input.id());
  const bool commutes = node.Is(op::kAdd) || node.Is(op::kMul) || node.Is(op::kEqual) ||
                        node.Is(op::kAnd) || node.Is(op::kOr);
  if (commutes) std::sort(ids.begin(), ids.end());
  return ids;
}

uint64_t HashOf(const Node& node) {
  uint64_t hash = absl::HashOf(&node.op(), IdsOf(node));
  for (const Attribute& attribute : node.attrs().all()) {
    if (const auto* tensor = std::get_if<Tensor>(&attribute.content())) {
      hash = absl::HashOf(hash, tensor->SampledHash());
    } else if (const auto* numbers = std::get_if<Ints>(&attribute.content())) {
      hash = absl::HashOf(hash, *numbers);
    } else if (const auto* number = std::get_if<int64_t>(&attribute.content())) {
      hash = absl::HashOf(hash, *number);
    }
  }
  return hash;
}

bool AreTwins(const Node& a, const Node& b) {
  const auto& ours = a.output().type().quantization;
  const auto& theirs = b.output().type().quantization;
  const bool same_quantization = ours && theirs ? *ours == *theirs : ours == theirs;
  return &a.op() == &b.op() && IdsOf(a) == IdsOf(b) && same_quantization && a.attrs() == b.attrs();
}

int64_t Merge(Module& module, int64_t largest_constant) {
  absl::flat_hash_map<std::pair<const Graph*, uint64_t>, absl::InlinedVector<Node*, 1>> earlier;
  const auto find_twin = [&](const Node& node, uint64_t hash) -> const Node* {
    for (const Graph* graph = &node.graph(); graph != nullptr; graph = graph->parent()) {
      const auto found = earlier.find(std::pair(graph, hash));
      if (found == earlier.end()) continue;
      for (const Node* candidate : found->second) {
        if (AreTwins(*candidate, node)) return candidate;
      }
    }
    return nullptr;
  };
  int64_t merged = 0;
  for (Node* node : module.main().OrderedWithBodies()) {
    if (node->op().has_effects || !node->bodies().empty() || node->output_count() == 0) continue;
    const Tensor* constant = node->output().constant();
    if (constant != nullptr && constant->size() > largest_constant) continue;
    const uint64_t hash = HashOf(*node);
    const Node* twin = find_twin(*node, hash);
    if (twin == nullptr) {
      auto& candidates = earlier[{&node->graph(), hash}];
      if (candidates.size() < kMostCandidates) candidates.push_back(node);
      continue;
    }
    for (int i = 0; i < node->output_count(); ++i) node->output(i).ReplaceUsesWith(twin->output(i));
    merged += node->Is(op::kConstant) ? 0 : 1;
    node->Erase();
  }
  return merged;
}

}  // namespace

int64_t MergeTwins(Module& module) { return Merge(module, INT64_MAX); }

int64_t MergeTwinNodes(Module& module) { return Merge(module, kMaxContents); }

}  // namespace thaw
