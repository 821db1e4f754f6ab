#include <gtest/gtest.h>

#include "core/passes/rules.h"
#include "tests/core/passes/rule_testing.h"

namespace thaw {
namespace {

// The list rules leave it to the loop rules to drop a variable.
Rules AllRules() {
  Rules rules = LoopRules();
  for (const Rule& rule : ListRules()) rules.push_back(rule);
  return rules;
}

std::vector<std::string> AnyCount() { return {"[1.0,2.0], 0", "[1.0,2.0], 2", "[1.0,2.0], 3"}; }

constexpr const char* kInputs = "input %x: float32[2] input %n: int64[] ";

// A loop of %n trips that doubles %v from %x into %w and makes %next of %list. %filled is the
// result.
std::string Filling(const std::string& length, const std::string& write, const std::string& after) {
  return kInputs + ("%new = NewList(" + length + R"(, [2], dtype=float32)
      %last, %filled = While(%n, true, %x, %new) {
        input %t: int64[] input %v: float32[2] input %list: list<float32[2]>[?]
        %w = Add(%v, %v) )" +
                    write + " return true, %w, %next } " + after);
}

std::string Scanning(const std::string& after) {
  return kInputs + (R"(%last, %rows = While(%n, true, %x) {
      input %t: int64[] input %v: float32[2] %w = Add(%v, %v) return true, %w, %w } )" +
                    after);
}

constexpr const char* kStack = "%y = ListStack(%filled, -1) return %y";

TEST(ListRules, ScanAListThatIsFilledInOrder) {
  ExpectRewrite(AllRules(), Filling("%n", "%next = ListSet(%list, %t, %w, grows=false)", kStack),
                Scanning("return %rows"), AnyCount());
}

TEST(ListRules, ScanAListThatIsAppendedTo) {
  ExpectRewrite(
      AllRules(),
      Filling("0", "%end = ListLength(%list) %next = ListSet(%list, %end, %w, grows=true)", kStack),
      Scanning("return %rows"), AnyCount());
}

TEST(ListRules, PadWhatALoopLeavesUnset) {
  ExpectRewrite(AllRules(), Filling("3", "%next = ListSet(%list, %t, %w, grows=false)", kStack),
                Scanning(R"(
      %shape = Shape(%rows) %count = Gather(%shape, 0, axis=0) %a = Sub(3, %count) %b = Max(%a, 0)
      %after = Unsqueeze(%b, axes=[0]) %y = Pad(%rows, [0], %after, 0.0, axes=[0], mode="constant")
      return %y)"),
                AnyCount());
}

TEST(ListRules, LeaveAListThatIsReadOrWrittenOutOfOrder) {
  ExpectUnchanged(ListRules(), Filling("%n", R"(
      %e = ListGet(%list, 0, -1) %next = ListSet(%list, %t, %e, grows=false))",
                                       kStack));
  ExpectUnchanged(ListRules(), Filling("9", R"(
      %i = Mul(%t, 2) %next = ListSet(%list, %i, %w, grows=false))",
                                       kStack));
}

TEST(ListRules, LeaveElementsThatMayDifferInShape) {
  ExpectUnchanged(ListRules(), R"(
      input %n: int64[]
      %new = NewList(%n, -1, dtype=int64)
      %filled = While(%n, true, %new) {
        input %t: int64[] input %list: list<int64[?]>[?]
        %e = Range(0, %t, 1) %next = ListSet(%list, %t, %e, grows=false) return true, %next }
      %y = ListGet(%filled, 1, -1)
      return %y)");
}

TEST(ListRules, CarryAnElementThatIsOverwritten) {
  const std::string before = R"(
      %new = NewList(1, [2], dtype=float32)
      %last, %filled = While(%n, true, %x, %new) {
        input %t: int64[] input %v: float32[2] input %list: list<float32[2]>[1]
        %w = Add(%v, %v) %next = ListSet(%list, 0, %w, grows=false) return true, %w, %next }
      %y = ListGet(%filled, 0, -1) return %y)";
  ExpectRewrite(AllRules(), kInputs + before, kInputs + std::string(R"(
      %last, %y = While(%n, true, %x, [0.0,0.0]) {
        input %t: int64[] input %v: float32[2] input %e: float32[2]
        %w = Add(%v, %v) return true, %w, %w }
      return %y)"),
                AnyCount());
  ExpectRewrite(AllRules(), "input %x: float32[2] %n = 3" + before, R"(
      input %x: float32[2]
      %y = While(3, true, %x) { input %t: int64[] input %v: float32[2] %w = Add(%v, %v) return true, %w }
      return %y)");
}

TEST(ListRules, GatherFromAListMadeOfRows) {
  const std::string inputs = "input %x: float32[n,2] input %i: int32[] ";
  ExpectRewrite(ListRules(), inputs + R"(
      %new = NewList(0, -1, dtype=float32) %list = ListSetRows(%new, 0, %x, grows=true)
      %y = ListGet(%list, %i, -1) return %y)",
                inputs + "%y = Gather(%x, %i, axis=0) return %y", {"float32[3,2]{...}, int32{2}"});
}

TEST(ListRules, LetAHintSizeAnUnsetElement) {
  ExpectUnchanged(ListRules(), R"(
      input %i: int64[] input %hint: int64[1]
      %l0 = NewList(2, -1, dtype=float32) %l1 = ListSet(%l0, 0, [1.0,2.0], grows=false)
      %y = ListGet(%l1, %i, %hint) return %y)");
}

TEST(ListRules, StackWritesInAnyOrder) {
  const std::string inputs = "input %a: float32[2] input %b: float32[2] ";
  ExpectRewrite(ListRules(), inputs + R"(
      %l0 = NewList(3, -1, dtype=float32) %l1 = ListSet(%l0, 2, %b, grows=false)
      %l2 = ListSet(%l1, 0, %b, grows=false) %l3 = ListSet(%l2, 0, %a, grows=false)
      %y = ListStack(%l3, -1) return %y)",
                inputs + R"(
      %first = Unsqueeze(%a, axes=[0]) %last = Unsqueeze(%b, axes=[0])
      %rest = Pad(%last, [1], [0], 0.0, axes=[0], mode="constant")
      %y = Concat(%first, %rest, axis=0) return %y)");
}

TEST(ListRules, ReadThroughKnownWrites) {
  const std::string writes = R"(
      input %a: float32[2] input %i: int64[]
      %l0 = NewList(3, -1, dtype=float32) %l1 = ListSet(%l0, 0, %a, grows=false) )";
  ExpectRewrite(ListRules(), writes + R"(
      %l2 = ListSet(%l1, 1, [1.0,2.0], grows=false)
      %y = ListGet(%l2, 0, -1) %unset = ListGet(%l2, 2, -1) return %y, %unset)",
                "input %a: float32[2] input %i: int64[] return %a, [0.0,0.0]");
  ExpectUnchanged(ListRules(), writes + R"(
      %l2 = ListSet(%l1, %i, [1.0,2.0], grows=false) %y = ListGet(%l2, 0, -1) return %y)");
}

TEST(ListRules, TakeLengthAndShapeFromTheSource) {
  const std::string inputs = "input %a: float32[m] input %n: int64[] ";
  ExpectRewrite(ListRules(), inputs + R"(
      %l0 = NewList(%n, -1, dtype=float32) %l1 = ListSet(%l0, 0, %a, grows=false)
      %length = ListLength(%l1) %shape = ListElementShape(%l1, -1) return %length, %shape)",
                inputs + "%shape = Shape(%a) return %n, %shape", {"[1.0,2.0], 4"});
}

}  // namespace
}  // namespace thaw
