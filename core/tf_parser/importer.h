// Runs the translators over a graph, and over the functions that it calls.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/tf_parser/flow_graph.h"
#include "core/tf_parser/function_library.h"
#include "core/tf_parser/import.h"
#include "core/tf_parser/resources.h"
#include "core/tf_parser/schedule.h"

namespace thaw::tf {

// A tensor that is fed or fetched. One inside a call is named through it: "call/node".
struct Cut {
  // For `output` of a fetch: every output that the node has.
  static constexpr int kAllOutputs = -2;

  std::string node;
  int output = 0;
  // What is fed, or what was fetched. A feed without a value stops nothing, and is only probed.
  Values values;
  // Whether the node was found, and for a probed feed its type there.
  bool found = false;
  Type probed;
};

class Importer {
 public:
  Importer(const Model& model, const ImportOptions& options, FlowGraph& main, Module& module);
  Importer(const Importer&) = delete;
  Importer& operator=(const Importer&) = delete;

  Module& module() const { return module_; }
  const Model& model() const { return model_; }
  const ImportOptions& options() const { return options_; }
  Resources& resources() { return resources_; }

  // Translates what the fetches need of the main graph. An output of Edge::kControl runs the node.
  void Run(std::vector<Cut>& feeds, std::vector<Cut>& fetches, Handover* handover = nullptr);

  // Inlines a function. It may run conditionally or often, unless `is_plain_call`.
  Values Call(const FunctionRef& function, const Values& arguments, bool is_plain_call = false);
  // For each argument of the function, whether it is the same result too.
  std::vector<bool> PassedThrough(const FunctionRef& function);
  // arms[selector], where one out of range is the last.
  Values Case(Value selector, int arms, absl::FunctionRef<Values(int arm)> build_arm);

  // The name of the node being translated, through the calls that lead to it.
  std::string QualifiedName() const;
  // If that node lies in a branch or loop, where nothing can be cut, the first tensors after the
  // outermost one; else none.
  std::vector<std::string> TensorsAfterBody() const;
  // Of an output of that node, as far as the graph declares it.
  Type DeclaredType(int output) const;

  // x, known to have the given rank. What that tells of an input's rank is noted.
  Value WithRank(Value x, int rank);
  const std::vector<std::pair<Value, int>>& learnt_ranks() const { return learnt_ranks_; }

 private:
  struct Instance;

  Values RunGraph(Instance& instance, Edges roots, std::unique_ptr<Schedule>& cached);
  Values RunBlock(const Block& block);
  void RunStep(const Step& step);
  void TranslateStep(const Step& step);
  void RunBranch(const BranchStep& branch);
  void RunLoop(const LoopStep& loop);
  Values Translate(const FlowNode& node, const Values& inputs);
  Values Untranslated(const FlowNode& node, const Values& inputs,
                      const std::optional<Diagnostic>& cause);
  Value ValueOf(Edge edge);

  const Model& model_;
  const ImportOptions& options_;
  FlowGraph& main_;
  Module& module_;
  Resources resources_;
  FunctionLibrary functions_;
  Handover* handover_ = nullptr;
  // The graph or function being translated, and how many calls lead to it.
  Instance* instance_ = nullptr;
  int call_depth_ = 0;
  // The step being translated or, within a branch or loop, the one that holds them.
  std::pair<const Instance*, const Step*> last_cuttable_;
  int64_t translated_nodes_ = 0;
  // Those that are not found yet.
  std::vector<Cut*> feeds_;
  std::vector<Cut*> fetches_;
  std::vector<std::pair<Value, int>> learnt_ranks_;
};

}  // namespace thaw::tf
