#include "core/tf_parser/forms/census.h"

#include <unordered_map>

#include "core/base/text.h"

namespace thaw::tf {

std::map<std::string, int64_t> CountOps(const GraphDef& graph) {
  std::unordered_map<std::string_view, int64_t> counts;
  for (const NodeDef& node : graph.nodes) ++counts[node.op];
  for (const FunctionDef& function : graph.functions) {
    for (const NodeDef& node : function.nodes) ++counts[node.op];
  }
  std::map<std::string, int64_t> sorted;
  for (const auto& [op, count] : counts) sorted[Escaped(op)] += count;
  return sorted;
}

}  // namespace thaw::tf
