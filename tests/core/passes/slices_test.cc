#include "core/base/text.h"
#include "tests/core/passes/rule_examples.h"

namespace thaw {
namespace {

// "%name = Slice(...)" of one axis.
std::string Cut(std::string_view name, std::string_view x, int axis, int start = 0, int end = 2) {
  return Cat(" %", name, " = Slice(%", x, ", [", start, "], [", end, "], axes=[", axis,
             "], steps=[1]) ");
}

TEST(Slices, Examples) {
  const std::string x = "input %x: float32[8,8]";
  const std::string open = "input %x: float32[n,8] input %z: float32[m,8]";
  const std::string batches =
      "input %a: float32[8,3,8] input %b: float32[1,3,8] input %c: float32[k,3,8]";
  const std::string dense =
      "input %x: float32[n,2] %w = float32[2,4]{1,2,3,4,5,6,7,8} %p = MatMul(%x, %w)";
  ExpectExamples(
      SliceRules(),
      {
          // An operand that broadcasts along the axis stays whole; one of another open size might.
          {"hoist-slice", open, "%a = Add(%x, float32[8]{...})" + Cut("y", "a", 0),
           Cut("s", "x", 0) + "%y = Add(%s, float32[8]{...})",
           "%a = Add(%x, %z)" + Cut("y", "a", 0)},
          {"hoist-slice", open, "%a = Softmax(%x, axis=1)" + Cut("y", "a", 0),
           Cut("s", "x", 0) + "%y = Softmax(%s, axis=1)",
           "%a = Softmax(%x, axis=-2)" + Cut("y", "a", 0)},
          {"hoist-slice", batches, "%p = MatMul(%a, %b, transpose_a=true)" + Cut("y", "p", 0),
           Cut("s", "a", 0) + "%y = MatMul(%s, %b, transpose_a=true)",
           "%p = MatMul(%a, %c, transpose_a=true)" + Cut("y", "p", 0)},
          {"hoist-slice", batches + " %p = MatMul(%a, %b, transpose_a=true)", Cut("y", "p", 1),
           Cut("s", "a", 2) + "%y = MatMul(%s, %b, transpose_a=true)",
           Cut("s", "p", 1) + "%y = Concat(%s, %p, axis=1)"},
          {"hoist-slice", batches,
           "%r = ReduceSum(%a, axes=[1], keep_dims=false)" + Cut("y", "r", 1),
           Cut("s", "a", 2) + "%y = ReduceSum(%s, axes=[1], keep_dims=false)",
           "%r = CumSum(%a, axis=2)" + Cut("y", "r", 2)},
          {"hoist-slice", x + " %t = Transpose(%x, perm=[1,0])", "%y = Gather(%t, [5,1], axis=0)",
           "%g = Gather(%x, [5,1], axis=1) %y = Transpose(%g, perm=[1,0])",
           "%y = Gather(%t, [7,6,5,4,3,2,1,0], axis=0)"},
          // The axis that is cut was split from the product's columns.
          {"hoist-slice", dense + " %r = Reshape(%p, [-1,2,2])", Cut("y", "r", 2, 1, 2),
           "%q = MatMul(%x, float32[2,2]{2,4,6,8}) %y = Unsqueeze(%q, axes=[2])",
           Cut("s", "r", 2, 1, 2) + "%y = Add(%s, %r)"},
          // For several users, only where all together need little.
          {"hoist-slice", x + " %e = Exp(%x)",
           Cut("a", "e", 0) + Cut("b", "e", 0, 6, 8) + "%y = Add(%a, %b)",
           Cut("a", "x", 0) + Cut("b", "x", 0, 6, 8) + "%c = Exp(%a) %d = Exp(%b) %y = Add(%c, %d)",
           Cut("a", "e", 0, 0, 4) + Cut("b", "e", 0, 4, 8) + "%y = Add(%a, %b)"},
          {"merge-slices", open, Cut("a", "x", 1, 2, 7) + Cut("y", "a", 1, 1, 3),
           Cut("y", "x", 1, 3, 5), Cut("a", "x", 0, -3, -1) + Cut("y", "a", 0, 1, 3)},
          {"merge-sibling-slices", x + Cut("a", "x", 0), Cut("b", "x", 0) + "%y = Add(%a, %b)",
           "%y = Add(%a, %a)", Cut("b", "x", 0, 1, 3) + "%y = Add(%a, %b)"},
          {"slice-concat-parts", x + " %e = Exp(%x) %c = Concat(%e, %x, axis=0)",
           Cut("y", "c", 0, 9, 11), Cut("y", "x", 0, 1, 3), Cut("y", "c", 0, 7, 9)},
      });
}

}  // namespace
}  // namespace thaw
