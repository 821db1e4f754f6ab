// Use lists, the rewriter and the verifier.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/ir/ops.h"
#include "core/ir/rewriter.h"
#include "core/ir/verifier.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

constexpr std::string_view kBranch = R"(
    input %c: bool[]
    input %x: float32[2]
    %a = Exp(%x)
    %y: float32[2] = If(%c) { %b = Add(%a, %a) return %b } { return %x }
    return %y)";

Node& Result(const Graph& graph) { return graph.results()[0].node(); }

TEST(Graph, KeepsUsesInStep) {
  const auto module = Parsed(kBranch);
  const Value x = module->main().parameters()[1];
  Node& add = Result(*Result(module->main()).bodies()[0]);
  const Value a = add.input(0);
  EXPECT_EQ(a.uses().size(), 2);
  add.SetInput(0, x);
  EXPECT_TRUE(a.HasOneUse());
  a.ReplaceUsesWith(x);
  EXPECT_EQ(x.uses().size(), 4);
  module->main().Sweep();
  EXPECT_TRUE(a.node().erased());
  EXPECT_EQ(x.uses().size(), 3);
  Verify(*module);
}

TEST(Graph, OrdersCapturedValuesBeforeTheirBody) {
  const auto module = Parsed(kBranch);
  std::vector<std::string_view> names;
  for (const Node* node : module->main().OrderedWithBodies()) names.push_back(node->op().name);
  EXPECT_THAT(names, ElementsAre("Exp", "Add", "If"));
  EXPECT_EQ(Result(module->main()).Captures().size(), 2);
}

Rule CancelNegations() {
  return {"cancel", {&op::kNeg}, [](Node& node, Rewriter& rewriter) {
            const Node* inner = node.input(0).producer(op::kNeg);
            return inner != nullptr && rewriter.Replace(node, inner->input(0));
          }};
}

TEST(Rewriter, ReachesBodiesAndErasesWhatIsLeftUnused) {
  const auto module = Parsed(R"(
      input %c: bool[]
      input %x: float32[2]
      %a = Neg(%x)
      %y: float32[2] = If(%c) { %b = Neg(%a) %e = Exp(%b) return %e } { return %x }
      return %y)");
  RuleCounts counts;
  Rewriter::Run(*module, std::vector{CancelNegations()}, counts);
  Verify(*module);
  EXPECT_THAT(counts, ElementsAre(Pair("cancel", 1)));
  for (const Use& use : module->main().parameters()[1].uses()) {
    EXPECT_FALSE(use.user->Is(op::kNeg));
  }
}

TEST(Rewriter, InfersAgainAfterAChange) {
  const auto module = Parsed(R"(
      input %x: float32[2]
      %a: float32[*] = Neg(%x)
      %b = Neg(%a)
      %e = Exp(%b)
      %y = Shape(%e)
      return %y)");
  RuleCounts counts;
  Rewriter::Run(*module, std::vector{CancelNegations()}, counts);
  EXPECT_EQ(ConstantInts(module->main().results()[0]), Ints{2});
}

TEST(Rewriter, WalksALongChainWithoutRecursion) {
  Module module;
  const BuildScope scope(module.main(), 0);
  const Value x = module.main().AddParameter({.dtype = DType::kFloat32});
  Value y = x;
  for (int i = 0; i < 200'000; ++i) y = module.NewNode(op::kNeg, {y}).output();
  module.main().SetResults({y});
  Verify(module);
  RuleCounts counts;
  Rewriter::Run(module, std::vector{CancelNegations()}, counts);
  EXPECT_EQ(module.main().results()[0], x);
}

std::string FaultOf(const Module& module) {
  return RefusalOf([&] { Verify(module); });
}

TEST(Verify, FindsACycleThroughABody) {
  const auto module = Parsed(kBranch);
  Node& branch = Result(module->main());
  Result(*branch.bodies()[0]).SetInput(0, branch.output());
  EXPECT_THAT(FaultOf(*module), HasSubstr("depends on itself"));
}

TEST(Verify, FindsAValueOutsideItsBody) {
  const auto module = Parsed(kBranch);
  const std::vector<Graph*>& branches = Result(module->main()).bodies();
  branches[1]->SetResults(branches[0]->results());
  EXPECT_THAT(FaultOf(*module), HasSubstr("out of its scope"));
}

TEST(Verify, FindsAnErasedNodeInUse) {
  const auto module = Parsed("input %x: float32[] %y = Exp(%x) return %y");
  Result(module->main()).Erase();
  EXPECT_THAT(FaultOf(*module), HasSubstr("erased"));
}

TEST(Verify, FindsWrongOperandsAndTypes) {
  const auto module = Parsed("input %x: float32[] %y = Add(%x, %x) return %y");
  Result(module->main()).SetInputs(module->main().parameters());
  EXPECT_THAT(FaultOf(*module), HasSubstr("number of operands"));
  EXPECT_THAT(FaultOf(*Parsed("input %x: float32[2] %y: float32[3] = Exp(%x) return %y")),
              HasSubstr("internal: the IR is broken"));
}

TEST(Verify, FindsBodiesThatDoNotMatchTheirOwner) {
  EXPECT_THAT(FaultOf(*Parsed("%y: int64[] = If(true) { return 1 } { return 1.0 } return %y")),
              HasSubstr("a branch's result"));
  EXPECT_THAT(FaultOf(*Parsed("%y: int64[] = If(true) { return 1 } { return } return %y")),
              HasSubstr("number of results"));
  EXPECT_THAT(FaultOf(*Parsed(R"(
      %y: int64[1] = While(3, true, [1]) { input %i: int64[] input %v: int64[1] return true, [1,2] }
      return %y)")),
              HasSubstr("next value"));
}

}  // namespace
}  // namespace thaw
