// Tests of rules, written as IR text (see core/ir/text_form.h):
//
//   ExpectRewrite(RuleNamed(SliceRules(), "hoist-slice"),
//                 "input %x: float32[n]  %a = Neg(%x)  %y = Slice(%a, ...)  return %y",
//                 "input %x: float32[n]  %a = Slice(%x, ...)  %y = Neg(%a)  return %y");
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/rewriter.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {

// Equal, or for floats equal within rounding.
void ExpectClose(const Tensor& found, const Tensor& expected);

// The one rule of that name, as a set.
std::vector<Rule> RuleNamed(std::span<const Rule> rules, std::string_view name);

// Expects that `rules` fire and turn `before` into `after`, whatever the names and types in it;
// that the result passes the verifier; and that it computes what `before` does, within rounding.
//
// Each of `runs` holds the inputs as constants: "[1.0,2.0], 3". Without any, inputs are made up:
// reals from -1 to 1, integers 0 or 1, and open sizes from 2 up and then all 1.
void ExpectRewrite(std::span<const Rule> rules, std::string_view before, std::string_view after,
                   const std::vector<std::string>& runs = {});

// Expects that none of `rules` fires.
void ExpectUnchanged(std::span<const Rule> rules, std::string_view text);

}  // namespace thaw
