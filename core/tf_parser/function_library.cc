#include "core/tf_parser/function_library.h"

#include "core/base/text.h"

namespace thaw::tf {
namespace {

// The functions that the node may call. Its op is one only if the library has that name.
std::vector<std::string_view> Callees(const NodeDef& node) {
  std::vector<std::string_view> names = {node.op};
  for (const auto& [name, value] : node.attrs) {
    const bool is_body = name == "f" || name == "then_branch" || name == "else_branch" ||
                         name == "branches" || name == "cond" || name == "body";
    if (!is_body || value.kind() != AttrValue::Kind::kFunction) continue;
    for (const FunctionRef& callee :
         value.is_list() ? value.FunctionList() : std::vector{value.Function()}) {
      names.push_back(callee.name);
    }
  }
  return names;
}

}  // namespace

FunctionLibrary::FunctionLibrary(const GraphDef& graph, const ImportOptions& options)
    : options_(options) {
  for (const FunctionDef& def : graph.functions) functions_[def.name].def = &def;
}

int64_t FunctionLibrary::InlinedSize(std::string_view name, int depth) {
  const auto found = functions_.find(name);
  if (found == functions_.end()) return 0;
  Function& function = found->second;
  if (function.inlined_size > 0) return function.inlined_size;
  if (depth >= options_.limits.max_nesting) {
    Refuse(Code::kLimitExceeded, Cat("calls are nested more than ", depth, " deep"));
  }
  // Ends a recursion, which is refused when it is called.
  function.inlined_size = 1;
  int64_t size = 1;
  for (const NodeDef& node : function.def->nodes) {
    ++size;
    for (const std::string_view callee : Callees(node)) size += InlinedSize(callee, depth + 1);
    if (size > options_.limits.max_nodes) {
      Refuse(Code::kLimitExceeded, Cat("the function '", name, "' has more than ",
                                       options_.limits.max_nodes, " nodes with its calls inlined"));
    }
  }
  return function.inlined_size = size;
}

Function& FunctionLibrary::Find(std::string_view name) {
  if (InlinedSize(name, 0) == 0) {
    Refuse(Code::kMalformedModel, Cat("the function '", name, "' is not in the model"));
  }
  Function& function = functions_[name];
  if (function.graph != nullptr) return function;
  auto graph = std::make_unique<FlowGraph>(function.def->nodes, function.def, options_.translators);
  Edges roots;
  const auto add_root = [&](std::string_view result) {
    const std::optional<Edge> edge = graph->FindInput(result);
    if (!edge)
      Refuse(Code::kMalformedModel,
             Cat("the function '", name, "' lacks its result '", result, "'"));
    roots.push_back(*edge);
  };
  for (const std::string_view result : function.def->results) add_root(result);
  for (const std::string_view node : function.def->control_results) add_root(Cat("^", node));
  function.graph = std::move(graph);
  function.roots = std::move(roots);
  return function;
}

}  // namespace thaw::tf
