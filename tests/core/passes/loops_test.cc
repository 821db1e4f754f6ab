#include <gtest/gtest.h>

#include "core/passes/rules.h"
#include "tests/core/passes/rule_testing.h"

namespace thaw {
namespace {

// A loop over the variables `%i: int32` from 0 and `%v: float32[2]` from %x, which it gives.
std::string LoopText(const std::string& before, const std::string& controls,
                     const std::string& body) {
  return "input %x: float32[2] input %n: int32[] " + before + " %last_i, %y = While(" + controls +
         ", int32{0}, %x) { input %t: int64[] input %i: int32[] input %v: float32[2] " + body +
         " } return %y";
}

// The same without %i.
std::string PlainLoopText(const std::string& before, const std::string& controls,
                          const std::string& body) {
  return "input %x: float32[2] input %n: int32[] " + before + " %y = While(" + controls +
         ", %x) { input %t: int64[] input %v: float32[2] " + body + " } return %y";
}

std::vector<std::string> AnyCount() {
  return {"[1.0,2.0], int32{-2}", "[1.0,2.0], int32{0}", "[1.0,2.0], int32{1}",
          "[1.0,2.0], int32{4}"};
}

constexpr const char* kUnlimited = "9223372036854775807";

TEST(LoopRules, TakeAConstantBranch) {
  ExpectRewrite(LoopRules(), R"(
      input %x: float32[2]
      %y, %z = If(false) { return %x, %x } { %a = Neg(%x) return %a, [1.0,2.0] }
      return %y, %z)",
                "input %x: float32[2] %a = Neg(%x) return %a, [1.0,2.0]");
}

TEST(LoopRules, KeepOnlyBranchResultsThatDifferAndAreUsed) {
  const std::string inputs = "input %c: bool[] input %x: float32[2] ";
  const std::string reduced = inputs + "%y = If(%c) { %a = Neg(%x) return %a } { return %x } ";
  ExpectRewrite(LoopRules(), inputs + R"(
      %same, %one, %unused, %y = If(%c) { %a = Neg(%x) %b = Exp(%x) return %x, 1.0, %b, %a }
                                        { return %x, 1.0, %x, %x }
      return %same, %one, %y)",
                reduced + "return %x, 1.0, %y", {"true, [1.0,2.0]", "false, [1.0,2.0]"});
  ExpectUnchanged(LoopRules(), reduced + "return %y");
}

TEST(LoopRules, SkipALoopThatNeverStarts) {
  for (const char* controls : {"3, false", "0, true"}) {
    ExpectRewrite(LoopRules(), PlainLoopText("", controls, "%w = Neg(%v) return true, %w"),
                  "input %x: float32[2] input %n: int32[] return %x");
  }
}

TEST(LoopRules, DropVariablesThatOnlyFeedThemselves) {
  ExpectRewrite(LoopRules(),
                LoopText("", "3, true", "%j = Mul(%i, %n) %w = Neg(%v) return true, %j, %w"),
                PlainLoopText("", "3, true", "%w = Neg(%v) return true, %w"));
  ExpectUnchanged(LoopRules(), LoopText("", "3, true", R"(
      %j = Mul(%i, %n) %go = Less(%j, %n) %w = Neg(%v) return %go, %j, %w)"));
}

TEST(LoopRules, ForwardAVariableThatNeverChanges) {
  ExpectRewrite(LoopRules(), LoopText("", "3, true", R"(
      %f = Cast(%i, to=float32) %w = Sub(%f, %v) return true, %i, %w)"),
                PlainLoopText("", "3, true", "%w = Sub(0.0, %v) return true, %w"));
  // This one changes once.
  ExpectUnchanged(LoopRules(), LoopText("", "3, true", R"(
      %f = Cast(%i, to=float32) %w = Sub(%f, %v) return true, %n, %w)"));
}

TEST(LoopRules, ComputeACounterFromTheTrip) {
  ExpectRewrite(LoopRules(), LoopText("", "3, true", R"(
      %j = Add(%n, %i) %f = Cast(%i, to=float32) %w = Add(%v, %f) return true, %j, %w)"),
                PlainLoopText("", "3, true", R"(
      %a = Cast(%t, to=int32) %i = Mul(%a, %n) %f = Cast(%i, to=float32) %w = Add(%v, %f)
      return true, %w)"),
                AnyCount());
}

TEST(LoopRules, IndexByTheTripItself) {
  const std::string rest = "%e = Gather(%x, %index, axis=0) %w = Add(%v, %e) return true, %w";
  ExpectRewrite(LoopRules(), PlainLoopText("", "2, true", "%index = Cast(%t, to=int32) " + rest),
                PlainLoopText("", "2, true", "%index = %t " + rest));
  ExpectUnchanged(LoopRules(),
                  PlainLoopText("", "2, true", "%a = Neg(%t) %index = Cast(%a, to=int32) " + rest));
}

TEST(LoopRules, CountTheTripsOfAForLoop) {
  ExpectRewrite(
      LoopRules(), LoopText("%s = Less(int32{0}, %n)", kUnlimited + std::string(", %s"), R"(
      %j = Add(%i, int32{1}) %go = Less(%j, %n) %w = Add(%v, %v) return %go, %j, %w)"),
      PlainLoopText("%m = Cast(%n, to=int64)", "%m, true", "%w = Add(%v, %v) return true, %w"),
      AnyCount());
}

TEST(LoopRules, KeepTheFirstTripOfALoopThatTestsLast) {
  ExpectRewrite(LoopRules(), LoopText("", "3, true", R"(
      %j = Add(%i, int32{1}) %go = Less(%j, %n) %w = Add(%v, %v) return %go, %j, %w)"),
                PlainLoopText("%a = Cast(%n, to=int64) %b = Max(%a, 1) %m = Min(3, %b)", "%m, true",
                              "%w = Add(%v, %v) return true, %w"),
                AnyCount());
}

TEST(LoopRules, KeepTheRestOfACondition) {
  const std::string step =
      "%w = Add(%v, %v) %sum = ReduceSum(%w, axes=[0]) %low = Less(%sum, 20.0)";
  ExpectRewrite(
      LoopRules(), LoopText("%s = Less(int32{0}, %n)", kUnlimited + std::string(", %s"), step + R"(
      %j = Add(%i, int32{1}) %more = Less(%j, %n) %go = And(%more, %low) return %go, %j, %w)"),
      PlainLoopText("%m = Cast(%n, to=int64)", "%m, true", step + " return %low, %w"), AnyCount());
}

TEST(LoopRules, DoNotCountTowardsAMovingEnd) {
  ExpectUnchanged(LoopRules(), PlainLoopText("", "9, true", R"(
      %w = Neg(%v) %end = ArgMax(%w, axis=0) %go = Less(%t, %end) return %go, %w)"));
}

TEST(LoopRules, HoistWhatCannotFail) {
  const std::string count = "%m = Cast(%n, to=int64) ";
  ExpectRewrite(
      LoopRules(),
      PlainLoopText(count, "%m, true", "%e = Exp(%x) %w = Add(%v, %e) return true, %w"),
      PlainLoopText(count + "%e = Exp(%x)", "%m, true", "%w = Add(%v, %e) return true, %w"),
      AnyCount());
  // Without a trip, the index need not be in range.
  ExpectUnchanged(LoopRules(), PlainLoopText(count, "%m, true", R"(
      %e = Gather(%x, %n, axis=0) %w = Add(%v, %e) return true, %w)"));
}

}  // namespace
}  // namespace thaw
