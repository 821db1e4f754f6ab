#include "core/ir/verifier.h"

#include <algorithm>
#include <vector>

#include "core/base/text.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

[[noreturn]] void Fail(const Node& node, std::string_view what) {
  throw Refusal(node.module().About(node, {.code = Code::kInternal,
                                           .message = Cat("the IR is broken at node ", node.id(),
                                                          " (", node.op().name, "): ", what)}));
}

void Check(const Node& node, bool holds, std::string_view what) {
  if (!holds) Fail(node, what);
}

bool Differ(const Dim& a, const Dim& b) { return a.is_static() && b.is_static() && a != b; }

bool Differ(const Dims& a, const Dims& b) {
  return !std::equal(a.begin(), a.end(), b.begin(), b.end(),
                     [](const Dim& x, const Dim& y) { return !Differ(x, y); });
}

// Whether no value has both types. Rewrites teach types more than inference knows, and give one
// size several symbols, so nothing stricter holds.
bool Contradict(const Type& a, const Type& b) {
  if (a.dtype == DType::kUnknown || b.dtype == DType::kUnknown) return false;
  if (a.dtype != b.dtype || a.list.has_value() != b.list.has_value()) return true;
  if (a.list && b.list) return Differ(a.list->length, b.list->length);
  if (a.shape.has_rank() && b.shape.has_rank() && Differ(a.shape.dims(), b.shape.dims())) {
    return true;
  }
  return !a.contents.empty() && !b.contents.empty() && Differ(a.contents, b.contents);
}

void CheckAgree(const Node& node, std::string_view what, const Type& found, const Type& expected) {
  if (Contradict(found, expected)) Fail(node, Cat(what, " is ", found, " and not ", expected));
}

Type ScalarType(DType dtype) { return {.dtype = dtype, .shape = Shape::Scalar()}; }

void CheckUseLists(const Module& module) {
  // Where each node's operands start in `listed`.
  std::vector<size_t> first(module.node_count() + 1);
  for (uint32_t id = 0; id < module.node_count(); ++id) {
    first[id + 1] = first[id] + module.node(id).input_count();
  }
  std::vector<bool> listed(first.back());
  for (uint32_t id = 0; id < module.node_count(); ++id) {
    const Node& node = module.node(id);
    for (Value value : node.outputs()) {
      for (const auto& [user, operand] : value.uses()) {
        Check(*user, !node.erased(), "it uses an erased node");
        Check(node, operand < user->input_count() && user->input(operand) == value,
              "it lists a use that is none");
        Check(node, !listed[first[user->id()] + operand], "it lists a use twice");
        listed[first[user->id()] + operand] = true;
      }
    }
  }
  for (uint32_t id = 0; id < module.node_count(); ++id) {
    for (size_t slot = first[id]; slot < first[id + 1]; ++slot) {
      Check(module.node(id), listed[slot], "an operand is missing from its value's uses");
    }
  }
}

// The nodes that the results need, in bodies too. Refuses a cycle.
std::vector<const Node*> Reachable(const Module& module) {
  enum class Mark : uint8_t { kUnseen, kOpen, kDone };
  struct Visit {
    const Node* node;
    size_t next = 0;  // Counts the operands, and then the bodies.
  };
  std::vector<Mark> marks(module.node_count(), Mark::kUnseen);
  std::vector<const Node*> nodes;
  std::vector<Visit> path = {{&module.main().return_node()}};
  while (!path.empty()) {
    const Node& node = *path.back().node;
    const size_t edge = path.back().next++;
    const size_t operands = node.inputs().size();
    if (edge == operands + node.bodies().size()) {
      marks[node.id()] = Mark::kDone;
      nodes.push_back(&node);
      path.pop_back();
      continue;
    }
    const Node& needed = edge < operands ? node.inputs()[edge].node()
                                         : node.bodies()[edge - operands]->return_node();
    Check(needed, marks[needed.id()] != Mark::kOpen, "it depends on itself");
    if (marks[needed.id()] == Mark::kUnseen) {
      marks[needed.id()] = Mark::kOpen;
      path.push_back({&needed});
    }
  }
  return nodes;
}

void CheckOperands(const Node& node) {
  Check(node, !node.erased(), "it is needed, but erased");
  for (Value input : node.inputs()) {
    Check(node, input.node().graph().Encloses(node.graph()), "an operand is out of its scope");
  }
  if (node.Is(op::kConstant)) {
    Check(node, node.graph().parent() == nullptr, "a constant lies in a body");
  } else if (node.Is(op::kParameter)) {
    const Values& parameters = node.graph().parameters();
    Check(node, std::find(parameters.begin(), parameters.end(), node.output()) != parameters.end(),
          "its graph does not have this parameter");
  } else if (!node.Is(op::kReturn)) {
    Check(node,
          node.input_count() >= node.op().min_inputs && node.input_count() <= node.op().max_inputs,
          "it has the wrong number of operands");
  }
}

void CheckIf(const Node& node) {
  CheckAgree(node, "the condition", node.input(0).type(), ScalarType(DType::kBool));
  for (const Graph* branch : node.bodies()) {
    Check(node, branch->parameters().empty(), "a branch has parameters");
    Check(node, branch->results().size() == node.output_count(),
          "a branch has the wrong number of results");
    for (int i = 0; i < node.output_count(); ++i) {
      CheckAgree(node, "a branch's result", branch->results()[i].type(), node.output(i).type());
    }
  }
}

void CheckWhile(const Node& node) {
  const Values& parameters = node.bodies()[0]->parameters();
  const Values& results = node.bodies()[0]->results();
  const int carried = node.input_count() - 2;
  Check(node, parameters.size() == carried + 1, "the body has the wrong number of parameters");
  Check(node, results.size() == node.output_count() + 1 && node.output_count() >= carried,
        "the body has the wrong number of results");
  CheckAgree(node, "the trip count", node.input(0).type(), ScalarType(DType::kInt64));
  CheckAgree(node, "the trip's number", parameters[0].type(), ScalarType(DType::kInt64));
  CheckAgree(node, "the first condition", node.input(1).type(), ScalarType(DType::kBool));
  CheckAgree(node, "the body's condition", results[0].type(), ScalarType(DType::kBool));
  for (int i = 0; i < carried; ++i) {
    const Type& type = parameters[i + 1].type();
    CheckAgree(node, "a variable's first value", node.input(i + 2).type(), type);
    CheckAgree(node, "a variable's next value", results[i + 1].type(), type);
    CheckAgree(node, "a variable's last value", node.output(i).type(), type);
  }
  for (int i = carried; i < node.output_count(); ++i) {
    Type stacked = {.dtype = results[i + 1].dtype()};
    if (results[i + 1].has_rank()) {
      Dims dims = results[i + 1].shape().dims();
      dims.insert(dims.begin(), Dim());
      stacked.shape = dims;
    }
    CheckAgree(node, "a scanned result", node.output(i).type(), stacked);
  }
}

void CheckBodies(const Node& node) {
  const size_t expected = node.Is(op::kIf) ? 2 : static_cast<size_t>(node.Is(op::kWhile));
  Check(node, node.bodies().size() == expected, "it has the wrong number of bodies");
  for (const Graph* body : node.bodies()) {
    Check(node, body->owner() == &node && body->parent() == &node.graph(),
          "a body belongs elsewhere");
  }
  if (node.Is(op::kIf)) CheckIf(node);
  if (node.Is(op::kWhile)) CheckWhile(node);
}

void CheckTypes(const Node& node) {
  const Values& inputs = node.inputs();
  const auto untranslated = [](Value input) { return input.dtype() == DType::kUnknown; };
  if (node.op().infer == nullptr || std::any_of(inputs.begin(), inputs.end(), untranslated)) return;
  Types inferred;
  try {
    inferred = node.op().infer(node);
  } catch (const Refusal& refusal) {
    Fail(node, refusal.what());
  }
  Check(node, inferred.size() == node.output_count(), "it has the wrong number of results");
  for (int i = 0; i < node.output_count(); ++i) {
    CheckAgree(node, "a result", node.output(i).type(), inferred[i]);
  }
}

}  // namespace

void Verify(const Module& module) {
  CheckUseLists(module);
  for (const Node* node : Reachable(module)) {
    CheckOperands(*node);
    CheckBodies(*node);
    CheckTypes(*node);
  }
}

}  // namespace thaw
