#include "core/passes/regions.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/ir/ops.h"
#include "core/ir/verifier.h"
#include "core/passes/parts.h"
#include "core/passes/pipeline.h"
#include "tests/core/passes/rule_testing.h"

namespace thaw {
namespace {

Value AddInput(Module& module, const std::string& name, const Dim& rows) {
  module.input_names.push_back(name);
  return module.main().AddParameter({DType::kFloat32, Dims{rows, 2}});
}

Region NodesOf(const Values& values) {
  Region nodes;
  for (const Value value : values) nodes.push_back(&value.node());
  return nodes;
}

// x feeds a, b and c; d needs a and b by way of `between`.
class Diamond : public testing::Test {
 protected:
  Diamond() { module.main().SetResults({d, c}); }

  Module module;
  Value x = AddInput(module, "x", 1);
  Value a = Abs(x);
  Value b = x + 1;
  Value between = a * b;
  Value d = between - x;
  Value c = Exp(x);
};

TEST_F(Diamond, BordersTellInputsFromConstants) {
  const Border border = Dataflow(module.main()).BorderOf(NodesOf({b, between}));
  EXPECT_EQ(border.inputs, (Values{x, a}));
  EXPECT_EQ(border.constants, Values{b.node().input(1)});
  EXPECT_EQ(border.outputs, Values{between});
}

TEST_F(Diamond, RegionsMergeOnlyIfTheResultIsConvex) {
  const Dataflow flow(module.main());
  EXPECT_EQ(flow.Hull(NodesOf({a, d})), NodesOf({a, between, d}));
  EXPECT_EQ(flow.Merge({NodesOf({a}), NodesOf({d})}).size(), 2);
  EXPECT_EQ(flow.Merge({NodesOf({a}), NodesOf({b})}), std::vector<Region>{NodesOf({a, b})});
}

TEST_F(Diamond, WhatIsNotNeededBeforeComesAfter) {
  const Surroundings rest = Dataflow(module.main()).Around(NodesOf({between}));
  EXPECT_EQ(rest.before, NodesOf({a, b}));
  EXPECT_EQ(rest.after, NodesOf({d, c}));
}

TEST_F(Diamond, OnlyWhatIsUsedLaterPassesAnExit) {
  const std::vector<Segment> segments =
      Dataflow(module.main()).Segments([&](const Node& node) { return &node == &between.node(); });
  ASSERT_EQ(segments.size(), 2);
  EXPECT_EQ(segments[0].nodes, NodesOf({a, b}));
  EXPECT_EQ(segments[0].live, Values{x});
  EXPECT_EQ(segments[1].nodes, NodesOf({d, c}));
}

Value RandomStep(std::mt19937& random, Value a, Value b) {
  switch (random() % 7) {
    case 0:
      return a - b;
    case 1:
      return Tanh(a * b);
    case 2:
      return a * 0.5 + 0.25;
    case 3:
      return Reshape(Transpose(a, {1, 0}), ShapeOf(b));
    case 4:
      return If(
          Greater(DimOf(a, 0), static_cast<int>(random() % 6)), [&] { return Values{a + b}; },
          [&] { return Values{Abs(b)}; })[0];
    case 5:
      return While(DimOf(b, 0), {}, {a}, [&](Value /*trip*/, const Values& carried) {
        return Trip{.carried = {Tanh(carried[0] + b)}};
      })[0];
    default:
      return Abs(a);
  }
}

// Its outputs may repeat, and may be inputs.
std::unique_ptr<Module> RandomModule(std::mt19937& random) {
  auto module = std::make_unique<Module>(FoldConstants);
  const Dim rows = module->NewSymbol("batch");
  Values values = {AddInput(*module, "p", rows), AddInput(*module, "q", rows)};
  const auto any = [&] { return values[random() % values.size()]; };
  for (int i = 0; i < 14; ++i) {
    const Value a = random() % 2 == 0 ? values.back() : any();
    values.push_back(RandomStep(random, a, any()));
  }
  module->output_names = {"u", "v", "w"};
  module->main().SetResults({values.back(), any(), any()});
  return module;
}

// Mostly neither convex nor connected.
std::vector<Region> RandomRegions(std::mt19937& random, const Dataflow& flow) {
  std::vector<Region> regions(2 + random() % 4);
  for (const Node* node : flow.nodes()) regions[random() % regions.size()].push_back(node);
  regions.pop_back();
  return regions;
}

TEST(Parts, TogetherEqualTheWhole) {
  const Tensors inputs = {
      Tensor::FromDoubles(DType::kFloat32, {3, 2}, std::vector{0.5, -1.0, 0.25, 0.75, -0.5, 1.0}),
      Tensor::FromDoubles(DType::kFloat32, {3, 2}, std::vector{0.1, 0.9, -0.7, 0.3, 0.2, -0.4})};
  for (int seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(Cat("seed ", seed));
    std::mt19937 random(seed);
    const std::unique_ptr<Module> whole = RandomModule(random);
    const Dataflow flow(whole->main());
    std::vector<Region> stages;
    for (const Dataflow::Step& stage : flow.Stages(RandomRegions(random, flow))) {
      EXPECT_TRUE(flow.IsConvex(stage.nodes));
      stages.push_back(stage.nodes);
    }
    RuleCounts counts;
    const auto optimize = [&](Module& part) {
      Optimize(part, {.only_required = seed % 2 == 0}, counts);
    };
    const auto parts = MakeParts(*whole, stages, {.finish = optimize});

    std::map<std::string, Tensor> tensors = {{"p", inputs[0]}, {"q", inputs[1]}};
    for (const std::unique_ptr<Module>& part : parts) {
      Verify(*part);
      Tensors arguments;
      for (const std::string& name : part->input_names) arguments.push_back(tensors.at(name));
      const Tensors results = Evaluate(*part, arguments);
      for (size_t i = 0; i < results.size(); ++i) {
        EXPECT_TRUE(tensors.emplace(part->output_names[i], results[i]).second);
      }
    }
    const Tensors expected = Evaluate(*whole, inputs);
    const Tensors joined = Evaluate(*JoinParts(parts, *whole), inputs);
    for (size_t i = 0; i < expected.size(); ++i) {
      ExpectClose(tensors.at(whole->output_names[i]), expected[i]);
      ExpectClose(joined[i], expected[i]);
    }
  }
}

}  // namespace
}  // namespace thaw
