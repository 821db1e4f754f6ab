#include "core/ir/ops/control.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/ir/infer.h"
#include "core/ir/module.h"
#include "core/ir/pending_body.h"

namespace thaw {
namespace {

constexpr size_t kWhileControls = 2;

Types InferConstant(const Node& node) {
  const Tensor& tensor = node.attrs().TensorValue("value");
  return OneResult(tensor.dtype(), Shape::Of(tensor.dims()));
}

void ExpectScalar(const Node& node, Value value, DType dtype) {
  if (value.dtype() == DType::kUnknown) return;
  Expect(node, value.dtype() == dtype, "a condition or count has the wrong type");
  ExpectRank(node, value, 0);
}

// The type of a body's value, as its owner's graph knows it.
Type Outside(const Node& owner, Value value) {
  Type type = value.type();
  if (value.constant() != nullptr) type.contents = Contents(value).value_or(Dims());
  return owner.module().SeenFrom(owner.graph(), std::move(type));
}

Types InferIf(const Node& node) {
  ExpectScalar(node, node.input(0), DType::kBool);
  Expect(node, node.bodies().size() == 2, "needs two branches");
  const Values& then_results = node.bodies()[0]->results();
  const Values& else_results = node.bodies()[1]->results();
  Expect(node, then_results.size() == else_results.size(), "the branches differ in their results");
  Types types;
  for (size_t i = 0; i < then_results.size(); ++i) {
    types.push_back(Common(Outside(node, then_results[i]), Outside(node, else_results[i])));
  }
  return types;
}

Dim TripCount(const Node& loop) {
  const std::optional<Dims> limit = Contents(loop.input(0));
  const bool runs_to_limit =
      UniformValue(loop.input(1)) == 1 && UniformValue(loop.bodies()[0]->results()[0]) == 1;
  if (!runs_to_limit || !limit || (*limit)[0] == kNoTripLimit) return {};
  return (*limit)[0].size() < 0 ? Dim(0) : (*limit)[0];
}

Types InferWhile(const Node& node) {
  ExpectScalar(node, node.input(0), DType::kInt64);
  ExpectScalar(node, node.input(1), DType::kBool);
  Expect(node, node.bodies().size() == 1, "needs one body");
  const Graph& body = *node.bodies()[0];
  const size_t carried = node.inputs().size() - kWhileControls;
  Expect(node, body.parameters().size() == carried + 1 && body.results().size() > carried,
         "the body does not fit the carried variables");
  ExpectScalar(node, body.results()[0], DType::kBool);
  Types types;
  for (size_t i = 1; i <= carried; ++i) types.push_back(Outside(node, body.parameters()[i]));
  for (size_t i = carried + 1; i < body.results().size(); ++i) {
    const Type element = Outside(node, body.results()[i]);
    Expect(node, !element.list, "a list cannot be scanned");
    types.push_back({.dtype = element.dtype});
    if (!element.shape.has_rank()) continue;
    Dims dims = element.shape.dims();
    dims.insert(dims.begin(), TripCount(node));
    types.back().shape = std::move(dims);
  }
  return types;
}

// Tells whether `carried` had to change to hold `result` too.
bool Widen(Type& carried, const Type& result) {
  Type next = result;
  if (result.dtype == DType::kUnknown) {
    // The loop is refused unless this variable proves unused. Until then, trust only its rank.
    next = {.dtype = carried.dtype,
            .list = carried.list ? std::optional(ListType()) : std::nullopt};
    if (carried.shape.has_rank()) next.shape = Shape::OfRank(carried.shape.rank());
  }
  if (Covers(carried, next)) return false;
  carried = Common(carried, next);
  return true;
}

}  // namespace

namespace op {
constexpr OpDef kConstant = {.name = "Constant", .min_inputs = 0, .infer = InferConstant};
constexpr OpDef kParameter = {.name = "Parameter", .min_inputs = 0};
constexpr OpDef kReturn = {.name = "Return", .min_inputs = 0, .max_inputs = kAnyInputs};
constexpr OpDef kHandle = {.name = "Handle", .min_inputs = 0, .has_effects = true};
constexpr OpDef kOpaque = {
    .name = "Opaque", .min_inputs = 0, .max_inputs = kAnyInputs, .has_effects = true};
constexpr OpDef kCustom = {
    .name = "Custom", .min_inputs = 0, .max_inputs = kAnyInputs, .has_effects = true};
constexpr OpDef kIf = {.name = "If", .infer = InferIf};
constexpr OpDef kWhile = {
    .name = "While", .min_inputs = 2, .max_inputs = kAnyInputs, .infer = InferWhile};
}  // namespace op

OpTable ControlOps() {
  static constexpr std::array kOps = {&op::kConstant, &op::kParameter, &op::kReturn, &op::kHandle,
                                      &op::kOpaque,   &op::kCustom,    &op::kIf,     &op::kWhile};
  return kOps;
}

Values If(Value condition, absl::FunctionRef<Values()> build_then,
          absl::FunctionRef<Values()> build_else) {
  if (const std::optional<double> known = UniformValue(condition)) {
    return *known != 0 ? build_then() : build_else();
  }
  Module& module = condition.module();
  const auto build = [](const PendingBody& body, absl::FunctionRef<Values()> builder) {
    const BuildScope scope(body.graph());
    return builder();
  };
  const PendingBody then_body(module);
  const PendingBody else_body(module);
  Values results = build(then_body, build_then);
  const Values else_values = build(else_body, build_else);
  if (results.size() != else_values.size()) {
    Refuse(Code::kShapeMismatch, "the branches give different numbers of results");
  }

  Values then_results;
  Values else_results;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == else_values[i]) continue;
    then_results.push_back(results[i]);
    else_results.push_back(else_values[i]);
  }
  if (then_results.empty()) return results;
  then_body.graph().SetResults(then_results);
  else_body.graph().SetResults(else_results);
  const Node& node =
      module.NewNode(op::kIf, {condition}, {}, {&then_body.graph(), &else_body.graph()});
  int next_output = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] != else_values[i]) results[i] = node.output(next_output++);
  }
  return results;
}

Values While(Value max_trips, Value start, const Values& initial, TripBuilder build_trip) {
  if (!max_trips && !start && initial.empty()) Refuse(Code::kInternal, "a loop has no operands");
  Module& module = (max_trips ? max_trips : (start ? start : initial[0])).module();
  Values inputs = {
      max_trips ? max_trips : Constant(module, Tensor::Vector({kNoTripLimit}).Reshaped({})),
      start ? start : Scalar(module, DType::kBool, 1)};
  inputs.insert(inputs.end(), initial.begin(), initial.end());

  Types types;
  for (const Value value : initial) {
    types.push_back(value.type());
    types.back().contents.clear();
  }
  while (true) {
    const PendingBody pending(module);
    Graph& body = pending.graph();
    const Value trip_number = body.AddParameter({.dtype = DType::kInt64, .shape = Shape::Scalar()});
    Values carried;
    for (const Type& type : types) carried.push_back(body.AddParameter(type));
    const Trip trip = [&] {
      const BuildScope scope(body);
      return build_trip(trip_number, carried);
    }();
    if (trip.carried.size() != carried.size()) {
      Refuse(Code::kShapeMismatch, "a loop's body does not give one result for each variable");
    }

    Values results = {trip.go_on ? trip.go_on : Scalar(module, DType::kBool, 1)};
    results.insert(results.end(), trip.carried.begin(), trip.carried.end());
    results.insert(results.end(), trip.scanned.begin(), trip.scanned.end());
    body.SetResults(results);
    bool widened = false;
    for (size_t i = 0; i < types.size(); ++i) {
      widened |= Widen(types[i], module.SeenFrom(module.current_graph(), trip.carried[i].type()));
    }
    if (!widened) return module.NewNode(op::kWhile, inputs, {}, {&body}).outputs();
  }
}

}  // namespace thaw
