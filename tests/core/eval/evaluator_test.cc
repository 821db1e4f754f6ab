#include "core/eval/evaluator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/text.h"
#include "core/ir/ops.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tensors ResultsOf(std::string_view text, const std::string& inputs) {
  return Evaluate(*Parsed(text), ParsedTensors(inputs));
}

constexpr std::string_view kDoubleWhileSmall = R"(
    input %trips: int64[]
    input %x: float32[n]
    %last: float32[n], %all: float32[?,n] = While(%trips, true, %x) {
      input %trip: int64[]
      input %value: float32[n]
      %next = Add(%value, %value)
      %sum = ReduceSum(%next, axes=[0])
      %go_on = Less(%sum, 10.0)
      return %go_on, %next, %next
    }
    return %last, %all)";

TEST(Evaluate, EndsALoopByItsCountOrItsCondition) {
  EXPECT_EQ(ResultsOf(kDoubleWhileSmall, "2, [1.0]"), ParsedTensors("[4.0], float32[2,1]{2,4}"));
  EXPECT_EQ(ResultsOf(kDoubleWhileSmall, "9, [3.0]"), ParsedTensors("[12.0], float32[2,1]{6,12}"));
}

TEST(Evaluate, KeepsTheShapeOfAScanWithoutTrips) {
  EXPECT_EQ(ResultsOf(kDoubleWhileSmall, "0, [1.0,2.0]"),
            ParsedTensors("[1.0,2.0], float32[0,2]{}"));
}

TEST(Evaluate, RunsOnlyTheBranchTaken) {
  constexpr std::string_view kSafeDivision = R"(
      input %x: int64[]
      %twice = Add(%x, %x)
      %zero = Equal(%x, 0)
      %y: int64[] = If(%zero) { return -1 } { %q = Div(12, %twice) return %q }
      return %y)";
  EXPECT_EQ(ResultsOf(kSafeDivision, "0"), ParsedTensors("-1"));
  EXPECT_EQ(ResultsOf(kSafeDivision, "2"), ParsedTensors("3"));
}

TEST(Evaluate, RefusesInputsThatDoNotFit) {
  const auto refusal = [](const std::string& inputs) {
    return RefusalOf([&] {
      ResultsOf("input %a: int64[n] input %b: int64[n] %y = Add(%a, %b) return %y", inputs);
    });
  };
  EXPECT_EQ(refusal("[1], [2]"), "");
  EXPECT_THAT(refusal("[1]"), HasSubstr("2 inputs"));
  EXPECT_THAT(refusal("[1.0], [2]"), HasSubstr("input 0"));
  EXPECT_THAT(refusal("[1], 2"), HasSubstr("input 1"));
  EXPECT_THAT(refusal("[1], [2,3]"), HasSubstr("input 1"));
}

TEST(Evaluate, ShowsEveryValueToAnObserver) {
  std::vector<std::string> seen;
  Evaluate(*Parsed("input %x: int64[] %a = Neg(%x) %b = Mul(%a, 2) return %b"), ParsedTensors("3"),
           [&](Value value, const Tensor& tensor) {
             seen.push_back(std::string(value.node().op().name) + " " + ToText(tensor));
           });
  EXPECT_THAT(seen, ElementsAre("Parameter 3", "Neg -3", "Mul -6"));
}

TEST(Evaluate, ReadsUnsetElementsOfAListAsZeros) {
  constexpr std::string_view kWriteOne = R"(
      input %i: int64[]
      %new = NewList(2, [-1], dtype=int64)
      %list = ListSet(%new, %i, [7,8], grows=true)
      %all = ListStack(%list, -1)
      %before = ListGet(%new, 0, [3])
      return %all, %before)";
  EXPECT_EQ(ResultsOf(kWriteOne, "0"), ParsedTensors("int64[2,2]{7,8,0,0}, [0,0,0]"));
  EXPECT_EQ(ResultsOf(kWriteOne, "2"), ParsedTensors("int64[3,2]{0,0,0,0,7,8}, [0,0,0]"));
  EXPECT_THAT(RefusalOf([&] { ResultsOf(kWriteOne, "-1"); }), HasSubstr("negative"));
  EXPECT_THAT(RefusalOf([&] { ResultsOf(kWriteOne, "9999999999"); }), HasSubstr("limit-exceeded"));
}

std::optional<Tensors> Folded(const std::string& call, int64_t& budget) {
  const auto module = Parsed("%y = " + call + " return %y");
  return FoldConstants(module->main().results()[0].node(), budget);
}

bool Folds(const std::string& call, int64_t budget = 1 << 30) {
  return Folded(call, budget).has_value();
}

TEST(FoldConstants, RecordsStepsOnLargeConstantsForFree) {
  for (const char* call : {"Transpose(float32[200,100]{...}, perm=[1,0])",
                           "Slice(float32[200,100]{...}, [1], [99], axes=[1], steps=[1])",
                           "Cast(float16[200,100]{...}, to=float32)",
                           "Mul(float32[100]{...}, float32[200,100]{...})"}) {
    int64_t budget = 1;
    const std::optional<Tensors> results = Folded(call, budget);
    ASSERT_TRUE(results) << call;
    EXPECT_FALSE(results.value_or(Tensors()).at(0).stored_bytes()) << call;
    EXPECT_EQ(budget, 1) << call;
  }
}

TEST(FoldConstants, LeavesLargeFillsAsNodes) {
  EXPECT_TRUE(Folds("Expand(1.0, [100,100])"));
  EXPECT_FALSE(Folds("Expand(1.0, [1000,100])"));
  EXPECT_FALSE(Folds("Tile([1.0,2.0], [100000])"));
  EXPECT_FALSE(Folds("Range(0, 100000, 1)"));
  EXPECT_FALSE(Folds("Range(0.0, 100000.0, 1.0)"));
  EXPECT_FALSE(Folds("Add(float32[1000,1]{...}, float32[1000]{...})"));
}

TEST(FoldConstants, LeavesReplacementsThatSwellTheText) {
  const auto replaces_by_itself = [](const std::string& text) {
    return Folds(
        Cat("RegexReplace(\"", text, "\", pattern=\"a\", rewrite=\"", text, "\", global=true)"));
  };
  EXPECT_TRUE(replaces_by_itself(std::string(10, 'a')));
  EXPECT_FALSE(replaces_by_itself(std::string(5000, 'a')));
}

TEST(FoldConstants, KeepsToItsBudget) {
  int64_t budget = 6000;
  EXPECT_TRUE(Folded("Exp(float32[1000]{...})", budget));
  EXPECT_EQ(budget, 2000);
  EXPECT_FALSE(Folded("Exp(float32[1000]{...})", budget));
}

TEST(FoldConstants, DeclinesWhatFails) {
  EXPECT_FALSE(Folds("Div(1, 0)"));
  EXPECT_FALSE(Folds("StringCast(\"3000000000\", to=int32)"));
  EXPECT_TRUE(Folds("StringCast(\"3000000000\", to=int64)"));
  EXPECT_FALSE(Folds("GatherNd([1.0], [5], batch_dims=0)"));
}

TEST(FoldConstants, FoldsAsTheBuilderGoes) {
  Module module(FoldConstants);
  const BuildScope scope(module.main(), 0);
  const Value y = FloorDiv(Constant(module, Tensor::Vector({7, -7})), 2) * 10;
  EXPECT_EQ(ConstantInts(y), Ints({30, -40}));
}

}  // namespace
}  // namespace thaw
