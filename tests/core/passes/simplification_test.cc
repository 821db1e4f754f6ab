#include "core/base/text.h"
#include "tests/core/passes/rule_examples.h"

namespace thaw {
namespace {

constexpr const char* kVector = "input %y: float32[n]";
constexpr const char* kX = "input %x: float32[n,2]";
constexpr const char* kImage = "input %x: float32[n,2,3,3]";

std::string Conv(std::string_view operands, int padding = 0) {
  return Cat("Conv(", operands, ", strides=[1,1], dilations=[1,1], before=[", padding,
             ",0], after=[0,", padding, "], groups=1, same=false)");
}

std::string MatMul(std::string_view operands) {
  return Cat("MatMul(", operands, ", transpose_a=false, transpose_b=false)");
}

TEST(Algebra, Examples) {
  ExpectExamples(
      AlgebraRules(),
      {
          {"drop-neutral-operand", kX, "%a = Mul(1.0, %x) %y = Abs(%a)", "%y = Abs(%x)",
           "%y = Div(1.0, %x)"},
          {"drop-neutral-operand", kX, "%a = Sub(%x, 0.0) %y = Abs(%a)", "%y = Abs(%x)",
           "%y = Add(%x, 0.0)"},
          {"drop-neutral-operand", kX, "%a = Pow(%x, 1.0) %y = Abs(%a)", "%y = Abs(%x)",
           "%y = Mul(%x, float32[2,1,1]{1})"},
          {"decide-logic", "input %x: bool[2]", "%y = And(%x, false)", "%y = bool[2]{false}",
           "%y = Or(%x, false)"},
          {"decide-select", kX, "%a = Abs(%x) %y = Select(true, %a, %x)", "%y = Abs(%x)",
           "%y = Select(true, 1.0, %x)"},
          {"swap-negated-select", "input %c: bool[n] input %x: float32[n]",
           "%a = Not(%c) %y = Select(%a, %x, 1.0)", "%y = Select(%c, 1.0, %x)",
           "%y = Select(%c, %x, 1.0)"},
          {"cancel-involution", kX, "%a = Neg(%x) %b = Neg(%a) %y = Abs(%b)", "%y = Abs(%x)",
           "%y = Neg(%x)"},
          {"merge-casts", kX, "%a = Cast(%x, to=float64) %y = Cast(%a, to=int32)",
           "%y = Cast(%x, to=int32)", "%a = Cast(%x, to=int32) %y = Cast(%a, to=float32)"},
          {"merge-clamps", kX, "%a = Relu(%x) %y = Min(%a, 0.5)", "%y = Clip(%x, min=0.0, max=0.5)",
           "%a = Relu(%x) %y = Min(%a, -1.0)"},
          {"drop-index-wrapping", "input %i: int64[n] %t = float32[3]{...} %c = Less(%i, 0)",
           "%w = Add(%i, 3) %s = Select(%c, %w, %i) %y = Gather(%t, %s, axis=0)",
           "%y = Gather(%t, %i, axis=0)",
           "%w = Add(%i, 2) %s = Select(%c, %w, %i) %y = Gather(%t, %s, axis=0)"},
          {"drop-expand",
           "input %x: float32[n,2] input %b: float32[1,2] %s = Shape(%x) %e = Expand(%b, %s)",
           "%y = Add(%x, %e)", "%y = Add(%x, %b)", "%y = Add(%b, %e)"},
          {"compute-before-fill", "input %x: float32[n,2] %s = Shape(%x)",
           "%e = Expand(2.0, %s) %y = Neg(%e)", "%y = Expand(-2.0, %s)",
           "%e = Expand([1.0,2.0], %s) %y = Neg(%e)"},
      });
  ExpectUnchanged(
      AlgebraRules(),
      Cat(kVector, " %a = Mul(%y, 0.0) %b = Sub(%y, %y) %c = Div(%y, %y) return %a, %b, %c"));
}

TEST(Reshapes, Examples) {
  const std::string sequence = "input %x: float32[n,3,2] %w = float32[2,4]{...}";
  const std::string product = Cat(kX, " %w = float32[2,4]{...} %p = ", MatMul("%x, %w"));
  ExpectExamples(
      ReshapeRules(),
      {
          {"drop-idle-op", kX, "%a = Tile(%x, [1,1]) %y = Abs(%a)", "%y = Abs(%x)",
           "%y = Slice(%x, [-1], [-3], axes=[1], steps=[-1])"},
          {"drop-reshapes-around-matmul",
           sequence + " %a = Reshape(%x, [-1,2]) %p = " + MatMul("%a, %w"),
           "%y = Reshape(%p, [-1,3,4])", "%y = " + MatMul("%x, %w"), "%y = Reshape(%p, [-1,4,3])"},
          {"drop-unit-batch-of-weights", sequence, "%y = " + MatMul("%x, float32[1,2,1]{1,2}"),
           "%y = " + MatMul("%x, float32[2,1]{1,2}"),
           "%y = " + MatMul("%x, float32[1,1,2,1]{1,2}")},
          {"merge-reshapes", sequence, "%a = Unsqueeze(%x, axes=[1]) %y = Reshape(%a, [-1,6])",
           "%y = Reshape(%x, [-1,6])", "%y = Reshape(%x, [-1,6])"},
          {"fix-reshape",
           "input %x: float32[n,m,2,3] %s = Shape(%x) %t = Slice(%s, [0], [2], axes=[0], "
           "steps=[1])",
           "%u = Concat(%t, [6], axis=0) %y = Reshape(%x, %u)",
           "%y = Reshape(%x, [0,0,6], zero_copies=true)",
           "%u = Concat([6], %t, axis=0) %y = Reshape(%x, %u)"},
          {"keep-reduced-axes", sequence + " %a = ReduceSum(%x, axes=[1], keep_dims=false)",
           "%y = Unsqueeze(%a, axes=[1])", "%y = ReduceSum(%x, axes=[1], keep_dims=true)",
           "%y = Unsqueeze(%a, axes=[0])"},
          {"sink-reshape", product,
           "%a = Reshape(%p, [-1,2,2]) %y = Add(%a, float32[2,2]{1,2,3,4})",
           "%a = Add(%p, [1.0,2.0,3.0,4.0]) %y = Reshape(%a, [-1,2,2])",
           "%a = Reshape(%p, [-1,2,2]) %y = Add(%a, [1.0,2.0])"},
          {"flatten-concat", Cat(kX, " %a = Concat(%x, %x, axis=1)"), "%y = Concat(%a, %x, axis=1)",
           "%y = Concat(%x, %x, %x, axis=1)", "%y = Concat(%a, %a, axis=0)"},
      });
}

TEST(Transposes, Examples) {
  const std::string swapped = "input %x: float32[n,1,3] %t = Transpose(%x, perm=[2,0,1])";
  ExpectExamples(
      TransposeRules(),
      {
          {"merge-transposes", swapped, "%y = Transpose(%t, perm=[1,0,2])",
           "%y = Transpose(%x, perm=[0,2,1])", "%y = Abs(%t)"},
          {"sink-transpose", swapped, "%y = Add(%t, float32[3,1,1]{1,2,3})",
           "%a = Add(%x, float32[1,1,3]{1,2,3}) %y = Transpose(%a, perm=[2,0,1])",
           "%y = Cast(%t, to=float64)"},
          {"squeeze-before-transpose", swapped, "%y = Squeeze(%t, axes=[2])",
           "%a = Squeeze(%x, axes=[1]) %y = Transpose(%a, perm=[1,0])",
           "%y = Squeeze(%x, axes=[1])"},
          {"transpose-before-unsqueeze", kX,
           "%a = Unsqueeze(%x, axes=[0]) %y = Transpose(%a, perm=[2,0,1])",
           "%a = Transpose(%x, perm=[1,0]) %y = Unsqueeze(%a, axes=[1])",
           "%y = Transpose(%x, perm=[1,0])"},
          {"transpose-after-branches",
           Cat("input %c: bool[] ", kX, " %t = Transpose(%x, perm=[1,0])"),
           "%y = If(%c) { %a = Neg(%x) %b = Transpose(%a, perm=[1,0]) return %b } { return %t }",
           "%i = If(%c) { %a = Neg(%x) return %a } { return %x } %y = Transpose(%i, perm=[1,0])",
           "%y = If(%c) { %a = Neg(%t) return %a } { return %t }"},
          {"carry-transposed", "input %x: float32[2,2]",
           "%y = While(3, true, %x) { input %i: int64[] input %v: float32[2,2] %t = Transpose(%v, "
           "perm=[1,0])"
           " %s = Softmax(%t, axis=1) %n = Transpose(%s, perm=[1,0]) return true, %n }",
           "%t = Transpose(%x, perm=[1,0]) %old, %w = While(3, true, %x, %t) { input %i: int64[] "
           "input %u: float32[2,2] input %v: float32[2,2]"
           " %s = Softmax(%v, axis=1) %n = Transpose(%s, perm=[1,0]) return true, %n, %s } %y = "
           "Transpose(%w, perm=[1,0])",
           "%y = While(3, true, %x) { input %i: int64[] input %v: float32[2,2] %s = Softmax(%v, "
           "axis=1)"
           " %n = Transpose(%s, perm=[1,0]) return true, %n }"},
          {"transpose-fill", Cat(kX, " %s = Shape(%x)"),
           "%e = Expand(1.0, %s) %y = Transpose(%e, perm=[1,0])",
           "%g = Gather(%s, [1,0], axis=0) %y = Expand(1.0, %g)",
           "%e = Expand([1.0,2.0], %s) %y = Transpose(%e, perm=[1,0])"},
      });
  ExpectExamples(
      LastTransposeRules(),
      {
          {"transpose-as-reshape", "input %x: float32[n,1,3]", "%y = Transpose(%x, perm=[0,2,1])",
           "%y = Reshape(%x, [-1,3,1])", "%y = Transpose(%x, perm=[2,1,0])"},
          {"transpose-into-matmul", Cat(kX, " %t = Transpose(%x, perm=[1,0])"),
           "%y = " + MatMul("%t, %x"), "%y = MatMul(%x, %x, transpose_a=true, transpose_b=false)",
           "%y = MatMul(%x, %x, transpose_a=true, transpose_b=false)"},
          {"transpose-into-weights", "input %x: float32[3,2,3] %w = float32[6,1]{1,2,3,4,5,6}",
           "%t = Transpose(%x, perm=[0,2,1]) %f = Reshape(%t, [3,6]) %y = " + MatMul("%f, %w"),
           "%f = Reshape(%x, [3,6]) %y = " + MatMul("%f, float32[6,1]{1,3,5,2,4,6}"),
           "%t = Transpose(%x, perm=[2,1,0]) %f = Reshape(%t, [3,6]) %y = " + MatMul("%f, %w")},
      });
}

TEST(Weights, Examples) {
  const std::string image = Cat(kImage, " %w = float32[2,2,1,1]{1,2,3,4} %k = float32[2,1,1]{2,4}");
  const std::string convolved = image + " %c = " + Conv("%x, %w, [1.0,2.0]");
  const std::string dense =
      Cat(kX, " %p = ", MatMul("%x, float32[2,2]{1,2,3,4}"), " %d = Add(%p, [1.0,2.0])");
  ExpectExamples(
      WeightRules(),
      {
          {"fold-scale-into-conv", convolved, "%y = Mul(%c, %k)",
           "%y = " + Conv("%x, float32[2,2,1,1]{2,4,12,16}, [2.0,8.0]"),
           "%y = Mul(%c, [1.0,2.0,3.0])"},
          {"fold-scale-into-conv", convolved, "%y = Div(%c, 0.5)",
           "%y = " + Conv("%x, float32[2,2,1,1]{2,4,6,8}, [2.0,4.0]"),
           "%y = Div(%c, float32[2,1,1]{1,0})"},
          {"fold-bias-into-conv", convolved, "%y = Sub(%c, %k)",
           "%y = " + Conv("%x, %w, [-1.0,-2.0]"), "%a = Add(%c, %k) %y = Add(%a, %c)"},
          {"fold-input-scale-into-conv", image, "%a = Mul(%x, %k) %y = " + Conv("%a, %w"),
           "%y = " + Conv("%x, float32[2,2,1,1]{2,8,6,16}"),
           "%a = Div(%k, %x) %y = " + Conv("%a, %w")},
          {"fold-pad-into-conv", image,
           R"(%a = Pad(%x, [1,0], [0,1], 0.0, axes=[2,3], mode="constant") %y = )" + Conv("%a, %w"),
           "%y = " + Conv("%x, %w", 1),
           R"(%a = Pad(%x, [1,0], [0,1], 1.0, axes=[2,3], mode="constant") %y = )" +
               Conv("%a, %w")},
          {"fold-scale-into-matmul", dense, "%y = Mul(%d, [2.0,4.0])",
           "%q = " + MatMul("%x, float32[2,2]{2,8,6,16}") + " %y = Add(%q, [2.0,8.0])",
           "%y = Mul(%d, [2.0,inf])"},
          {"fold-bias-into-matmul", dense, "%y = Add(%d, 1.0)", "%y = Add(%p, [2.0,3.0])",
           "%y = Sub(1.0, %d)"},
      });
}

}  // namespace
}  // namespace thaw
