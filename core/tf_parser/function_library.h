// The functions of a graph, each prepared when it is first called.
#pragma once

#include <map>
#include <memory>
#include <string_view>

#include "core/tf_parser/flow_graph.h"
#include "core/tf_parser/import.h"
#include "core/tf_parser/schedule.h"

namespace thaw::tf {

struct Function {
  const FunctionDef* def;
  std::unique_ptr<FlowGraph> graph;
  // The results, then the nodes that must run besides.
  Edges roots;
  // These two are the importer's to keep.
  std::unique_ptr<Schedule> schedule;
  bool is_running = false;
  // Its nodes with all calls inlined; 0 until counted.
  int64_t inlined_size = 0;
};

class FunctionLibrary {
 public:
  FunctionLibrary(const GraphDef& graph, const ImportOptions& options);

  bool Has(std::string_view name) const { return functions_.contains(name); }
  // Refuses a function that is missing or broken, or past a limit once its calls are inlined.
  Function& Find(std::string_view name);

 private:
  int64_t InlinedSize(std::string_view name, int depth);

  const ImportOptions& options_;
  std::map<std::string_view, Function> functions_;
};

}  // namespace thaw::tf
