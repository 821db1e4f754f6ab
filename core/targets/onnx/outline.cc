#include "core/targets/onnx/outline.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "core/base/text.h"
#include "core/passes/regions.h"
#include "core/passes/scopes.h"

namespace thaw::onnx {
namespace {

// Shapes and axes are no larger. Each function has its own, where shape inference can read them.
constexpr int64_t kMaxCopiedElements = 64;

std::vector<Statement> AsStatements(const Region& nodes) {
  std::vector<Statement> statements;
  statements.reserve(nodes.size());
  for (const Node* node : nodes) statements.push_back({node});
  return statements;
}

bool GivesSizes(const Node* node) {
  const Value result = node->output();
  return IsSigned(result.dtype()) && result.has_rank() && result.rank() <= 1;
}

int DepthOf(const Function* function) {
  int depth = 0;
  for (; function != nullptr; function = function->caller) ++depth;
  return depth;
}

// The innermost function that is or calls each of the two; null for the main graph.
const Function* CommonCaller(const Function* a, const Function* b) {
  while (a != b) {
    if (DepthOf(a) < DepthOf(b)) std::swap(a, b);
    a = a->caller;
  }
  return a;
}

class Outliner {
 public:
  Outliner(Module& module, const LoweredModel& model, const std::vector<std::string>& patterns)
      : module_(module), model_(model), patterns_(patterns) {}

  Outline Run() && {
    OutlineGraph(module_.main(), {});
    PlaceConstants();
    return std::move(outline_);
  }

 private:
  // The function that statements lie in, and its scope.
  struct Place {
    Function* function = nullptr;
    std::string_view scope;
  };

  // NOLINTBEGIN(misc-no-recursion): as deep as bodies and functions nest, which is limited.
  Values OperandsOf(const Node& node) {
    Values operands = node.inputs();
    for (const Graph* body : BodiesOf(node)) {
      const Values captures = CapturesOf(*body);
      operands.insert(operands.end(), captures.begin(), captures.end());
    }
    return operands;
  }

  Values CapturesOf(const Graph& body) {
    if (const auto known = captures_.find(&body); known != captures_.end()) return known->second;
    Values captures;
    absl::flat_hash_set<uint64_t> seen;
    for (const Node* node : model_.graphs.at(&body).nodes) {
      for (const Value operand : OperandsOf(*node)) {
        if (&operand.node().graph() != &body && seen.insert(operand.id()).second) {
          captures.push_back(operand);
        }
      }
    }
    return captures_[&body] = captures;
  }

  void OutlineGraph(const Graph& graph, Place place) {
    const LoweredGraph& lowered = model_.graphs.at(&graph);
    outline_.graphs[&graph] = Statements(lowered.nodes, lowered.results, place);
  }

  std::vector<Statement> Statements(const Region& nodes, const Values& results, Place place) {
    const ScopePatterns::Groups groups = patterns_.Group(nodes, place.scope);
    if (groups.scopes.empty()) {
      for (const Node* node : nodes) Keep(*node, place);
      return AsStatements(nodes);
    }
    if (DepthOf(place.function) >= module_.limits().max_nesting) {
      Refuse(Code::kLimitExceeded, "the scopes to outline are nested too deeply");
    }
    const Dataflow flow(nodes, results, [this](const Node& node) { return OperandsOf(node); });
    std::vector<Statement> statements;
    const std::vector<Dataflow::Step> steps = flow.Schedule(groups.regions);
    std::vector<int> pieces(groups.scopes.size());
    for (const Dataflow::Step& step : steps) {
      // Sizes that many scopes need are computed once, early, in the name of any one of them.
      if (step.region == Dataflow::Step::kNoRegion ||
          (step.nodes.size() < groups.regions[step.region].size() &&
           std::all_of(step.nodes.begin(), step.nodes.end(), GivesSizes))) {
        for (const Node* node : step.nodes) {
          Keep(*node, place);
          statements.push_back({node});
        }
        continue;
      }
      const Scope& scope = groups.scopes[step.region];
      if (++pieces[step.region] == 2) {
        module_.diagnostics.push_back(ScopeInPieces(scope, "functions"));
      }
      statements.push_back({.call = &NewFunction(scope, step.nodes, flow, place.function)});
    }
    return statements;
  }

  Function& NewFunction(const Scope& scope, const Region& nodes, const Dataflow& flow,
                        const Function* caller) {
    Border border = flow.BorderOf(nodes);
    Function& function = outline_.functions.emplace_back(
        Function{NewName(scope.name), caller, std::move(border.inputs), std::move(border.outputs)});
    reached_constants_.push_back(std::move(border.constants));
    function.statements = Statements(nodes, function.outputs, {&function, scope.path});
    return function;
  }

  // For a node that goes into no further function.
  void Keep(const Node& node, Place place) {
    for (const Value input : node.inputs()) {
      if (input.constant() == nullptr) continue;
      if (input.constant()->size() <= kMaxCopiedElements) {
        copies_.emplace(place.function, input.id());
      } else {
        const Function*& home = homes_.try_emplace(input.id(), place.function).first->second;
        home = CommonCaller(home, place.function);
      }
    }
    for (const Graph* body : BodiesOf(node)) OutlineGraph(*body, place);
  }
  // NOLINTEND(misc-no-recursion)

  std::string NewName(std::string_view scope) {
    std::string stem(scope);
    std::replace_if(
        stem.begin(), stem.end(), [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
    if (stem.empty() || absl::ascii_isdigit(stem[0])) stem.insert(0, "_");
    // ONNX Runtime takes a function called Add for the op, whatever its domain, and crashes.
    if (absl::ascii_isupper(stem[0]) && stem.find('_') == std::string::npos) stem += '_';
    std::string name = stem;
    while (!repeats_.try_emplace(name, 0).second) name = Cat(stem, "__", ++repeats_[stem]);
    return name;
  }

  bool Defines(const Function* function, Value constant) const {
    const auto home = homes_.find(constant.id());
    return home != homes_.end() ? home->second == function
                                : copies_.contains({function, constant.id()});
  }

  void PlaceConstants() {
    for (const Value constant : model_.constants) {
      if (Defines(nullptr, constant)) outline_.constants.push_back(constant);
    }
    for (size_t i = 0; i < outline_.functions.size(); ++i) {
      Function& function = outline_.functions[i];
      for (const Value constant : reached_constants_[i]) {
        const auto home = homes_.find(constant.id());
        if (Defines(&function, constant)) {
          function.constants.push_back(constant);
        } else if (home != homes_.end() && DepthOf(home->second) < DepthOf(&function)) {
          function.inputs.push_back(constant);
        }
      }
    }
  }

  Module& module_;
  const LoweredModel& model_;
  const ScopePatterns patterns_;
  Outline outline_;
  absl::flat_hash_map<const Graph*, Values> captures_;
  absl::flat_hash_map<std::string, int64_t> repeats_;
  // For each function, the constants that it or its callees use.
  std::vector<Values> reached_constants_;
  // By the id of a weight, the innermost function that holds all its uses.
  absl::flat_hash_map<uint64_t, const Function*> homes_;
  // The ids of small constants, with each function that uses them itself.
  absl::flat_hash_set<std::pair<const Function*, uint64_t>> copies_;
};

}  // namespace

const std::vector<Graph*>& BodiesOf(const Node& node) {
  const Attributes& attributes = node.attrs();
  return (attributes.Has("_bodies") ? node.module().node(attributes.Int("_bodies")) : node)
      .bodies();
}

Outline OutlineScopes(Module& module, const LoweredModel& model,
                      const std::vector<std::string>& patterns) {
  if (!patterns.empty()) return Outliner(module, model, patterns).Run();
  Outline outline = {.constants = model.constants};
  for (const auto& [graph, lowered] : model.graphs) {
    outline.graphs[graph] = AsStatements(lowered.nodes);
  }
  return outline;
}

}  // namespace thaw::onnx
