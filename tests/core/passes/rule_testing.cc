#include "tests/core/passes/rule_testing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/ir/verifier.h"

namespace thaw {
namespace {

// Symbols get the sizes `first_size`, `first_size` + `step`, and so on.
Tensors MadeUpInputs(const Module& module, int64_t first_size, int64_t step) {
  std::map<Symbol, int64_t> sizes = {{0, 1}};
  const auto size_of = [&](Symbol symbol) {
    const auto known = static_cast<int64_t>(sizes.size()) - 1;
    return sizes.try_emplace(symbol, first_size + step * known).first->second;
  };
  std::vector<std::string> constants;
  for (Value input : module.main().parameters()) {
    Ints dims;
    for (const Dim& dim : input.has_rank() ? input.shape().dims() : Dims(2)) {
      int64_t size = dim.is_unknown() ? first_size : dim.size();
      for (Symbol symbol : dim.symbols()) size *= size_of(symbol);
      dims.push_back(size);
    }
    constants.push_back(Cat(ToString(input.dtype()), ToString(dims), "{...}"));
  }
  return ParsedTensors(Join(constants));
}

RuleCounts Apply(std::span<const Rule> rules, Module& module) {
  Verify(module);
  RuleCounts counts;
  Rewriter::Run(module, rules, counts);
  Verify(module);
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

}  // namespace

void ExpectClose(const Tensor& found, const Tensor& expected) {
  ASSERT_EQ(ToString(found.dtype()), ToString(expected.dtype()));
  ASSERT_EQ(found.dims(), expected.dims());
  if (!IsFloat(expected.dtype())) {
    EXPECT_EQ(found, expected);
    return;
  }
  const double tolerance = SizeOf(expected.dtype()) == 2 ? 1e-2 : 1e-5;
  const std::vector<double> a = found.Doubles();
  const std::vector<double> b = expected.Doubles();
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    ASSERT_TRUE(std::isfinite(b[i])) << "element " << i << " is " << a[i] << " and not " << b[i];
    ASSERT_NEAR(a[i], b[i], tolerance * (1 + std::abs(b[i]))) << "element " << i;
  }
}

std::vector<Rule> RuleNamed(std::span<const Rule> rules, std::string_view name) {
  std::vector<Rule> named;
  std::copy_if(rules.begin(), rules.end(), std::back_inserter(named),
               [&](const Rule& rule) { return rule.name == name; });
  EXPECT_FALSE(named.empty()) << "there is no rule " << name;
  return named;
}

void ExpectRewrite(std::span<const Rule> rules, std::string_view before, std::string_view after,
                   const std::vector<std::string>& runs) {
  SCOPED_TRACE(before);
  const auto original = Parsed(before);
  const auto rewritten = Parsed(before, FoldConstants);
  EXPECT_FALSE(Apply(rules, *rewritten).empty()) << "no rule fired";
  const std::string found = ToText(*rewritten, TypesShown::kNone);
  EXPECT_EQ(found, ToText(*Parsed(after), TypesShown::kNone)) << ToText(*rewritten);

  std::vector<Tensors> inputs(runs.size());
  std::transform(runs.begin(), runs.end(), inputs.begin(), ParsedTensors);
  if (runs.empty()) inputs = {MadeUpInputs(*original, 2, 1), MadeUpInputs(*original, 1, 0)};
  for (size_t run = 0; run < inputs.size(); ++run) {
    const Tensors expected = Evaluate(*original, inputs[run]);
    const Tensors results = Evaluate(*rewritten, inputs[run]);
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      SCOPED_TRACE(Cat("run ", run, ", result ", i));
      ExpectClose(results[i], expected[i]);
    }
  }
}

void ExpectUnchanged(std::span<const Rule> rules, std::string_view text) {
  const auto module = Parsed(text, FoldConstants);
  EXPECT_EQ(Apply(rules, *module), RuleCounts()) << text << "\nbecame\n" << ToText(*module);
}

}  // namespace thaw
