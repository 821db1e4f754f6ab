// Tables of examples for a set of rules.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/passes/rules.h"
#include "tests/core/passes/rule_testing.h"

namespace thaw {

// Each text follows `inputs` and gives %y.
struct RuleExample {
  std::string_view rule;
  std::string inputs;
  std::string before;
  std::string after;
  // One on which the rule must not fire.
  std::string declined;
};

// Also expects an example for every rule.
inline void ExpectExamples(const Rules& rules, const std::vector<RuleExample>& examples) {
  for (const RuleExample& example : examples) {
    SCOPED_TRACE(example.rule);
    const auto whole = [&](const std::string& text) {
      return example.inputs + " " + text + " return %y";
    };
    const Rules rule = RuleNamed(rules, example.rule);
    ExpectRewrite(rule, whole(example.before), whole(example.after));
    ExpectUnchanged(rule, whole(example.declined));
  }
  for (const Rule& rule : rules) {
    EXPECT_TRUE(std::any_of(examples.begin(), examples.end(),
                            [&](const RuleExample& example) { return example.rule == rule.name; }))
        << rule.name << " has no example";
  }
}

}  // namespace thaw
