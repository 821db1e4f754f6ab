#include "core/passes/recurrent.h"

#include <gtest/gtest.h>

#include "tests/core/passes/rule_testing.h"

namespace thaw {
namespace {

Rules AllRules() {
  Rules rules = LoopRules();
  for (const Rule& rule : RecurrentRules()) rules.push_back(rule);
  return rules;
}

constexpr const char* kInputs = R"(
    input %x: float32[3,2,1] input %first: float32[2,1] input %mask: bool[3,2,1] )";

// A loop over %x in which %sum is affine in the step's input and in the state %h.
std::string Stepping(const std::string& rest) {
  return kInputs + (R"(%last, %all = While(3, true, %first) {
      input %t: int64[] input %h: float32[2,1]
      %step = Gather(%x, %t, axis=0) %both = Concat(%step, %h, axis=1)
      %product = MatMul(%both, float32[2,1]{0.5,0.25}) %sum = Add(%product, 0.125) )" +
                    rest + " } return %last, %all");
}

std::string Layer(const std::string& results, const std::string& x, const std::string& direction) {
  return results + " = Rnn(" + x + R"(, float32[1,1,1]{0.5}, float32[1,1,1]{0.25},
      activations=["Tanh"], alphas=[0.0], betas=[0.0], linear_before_reset=false,
      operands=string[], direction=")" +
         direction + "\") ";
}

std::string Reversed(const std::string& result, const std::string& x) {
  return result + " = Slice(" + x + ", [-1], [-9223372036854775808], axes=[0], steps=[-1]) ";
}

TEST(RecurrentRules, ExtractALayer) {
  ExpectRewrite(AllRules(), Stepping("%new = Tanh(%sum) return true, %new, %new"),
                kInputs + std::string(R"(
      %state = Unsqueeze(%first, axes=[0])
      %y, %end = Rnn(%x, float32[1,1,1]{0.5}, float32[1,1,1]{0.25}, float32[1,2]{0.125,0.0}, %state,
          activations=["Tanh"], alphas=[0.0], betas=[0.0], direction="forward",
          linear_before_reset=false, operands=["bias","initial_state"])
      %last = Squeeze(%end, axes=[0]) %all = Squeeze(%y, axes=[1]) return %last, %all)"));
}

TEST(RecurrentRules, LeaveAnActivationThatNoOpHas) {
  ExpectUnchanged(RecurrentRules(), Stepping("%new = Sin(%sum) return true, %new, %new"));
}

TEST(RecurrentRules, LeaveALoopThatMayStopEarly) {
  ExpectUnchanged(RecurrentRules(), Stepping(R"(%new = Tanh(%sum)
      %top = ReduceMax(%new, axes=[0,1], keep_dims=false) %more = Less(%top, 0.5)
      return %more, %new, %new)"));
}

TEST(RecurrentRules, LeaveALoopThatShowsItsMaskedSteps) {
  ExpectUnchanged(RecurrentRules(), Stepping(R"(%new = Tanh(%sum)
      %live = Gather(%mask, %t, axis=0) %next = Select(%live, %new, %h) return true, %next, %new)"));
}

TEST(RecurrentRules, LeaveAMaskThatDependsOnTheState) {
  ExpectUnchanged(RecurrentRules(), Stepping(R"(%new = Tanh(%sum)
      %live = Less(%h, 0.5) %next = Select(%live, %new, %h) return true, %next, %next)"));
}

TEST(RecurrentRules, LeaveAnLstmWhoseCellIsScanned) {
  ExpectUnchanged(RecurrentRules(), kInputs + std::string(R"(
      %last, %cell, %all = While(3, true, %first, %first) {
        input %t: int64[] input %h: float32[2,1] input %c: float32[2,1]
        %step = Gather(%x, %t, axis=0) %both = Concat(%step, %h, axis=1)
        %sum = MatMul(%both, float32[2,1]{0.5,0.25}) %gate = Sigmoid(%sum) %offer = Tanh(%sum)
        %kept = Mul(%gate, %c) %added = Mul(%gate, %offer) %next = Add(%kept, %added)
        %squashed = Tanh(%next) %new = Mul(%gate, %squashed)
        return true, %new, %next, %next
      } return %last, %all)"));
}

TEST(RecurrentRules, RunIndependentTripsAtOnce) {
  ExpectRewrite(RecurrentRules(), kInputs + std::string(R"(%all = While(3, true) {
      input %t: int64[] %step = Gather(%x, %t, axis=0) %y = Add(%step, %first) return true, %y }
      return %all)"),
                kInputs + std::string("%all = Add(%x, %first) return %all"));
}

TEST(RecurrentRules, RunALayerBackwards) {
  ExpectRewrite(
      RecurrentRules(),
      kInputs + Reversed("%back", "%x") + Layer("%y, %end", "%back", "forward") +
          "%steps = Squeeze(%y, axes=[1]) " + Reversed("%all", "%steps") + "return %all",
      kInputs + Layer("%y, %end", "%x", "reverse") + "%all = Squeeze(%y, axes=[1]) return %all");
}

TEST(RecurrentRules, LeaveOppositeLayersOnDifferentInputs) {
  ExpectUnchanged(RecurrentRules(), kInputs + Layer("%y, %end", "%x", "forward") +
                                        "%minus = Neg(%x) " +
                                        Layer("%z, %start", "%minus", "reverse") + "return %y, %z");
}

}  // namespace
}  // namespace thaw
