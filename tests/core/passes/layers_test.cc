#include "core/base/text.h"
#include "tests/core/passes/rule_examples.h"

namespace thaw {
namespace {

constexpr const char* kX = "input %x: float32[n,2,3]";

// %deviation of x from %mean, the first over `axis` and the second over axis 2.
std::string Moments(int axis) {
  return Cat(
      "%mean = ReduceMean(%x, axes=[2], keep_dims=true) %centred = Sub(%x, %mean)"
      " %square = Mul(%centred, %centred) %variance = ReduceMean(%square, axes=[",
      axis, "], keep_dims=true) %sum = Add(%variance, 0.5) %deviation = Sqrt(%sum) ");
}

std::string Standardize(std::string_view operand, std::string_view axes) {
  return Cat("Standardize(", operand, ", axes=", axes, ", epsilon=0.5) ");
}

TEST(Norms, Examples) {
  const std::string standard = "%s = " + Standardize("%x", "[2]");
  const std::string spread_out =
      Moments(2) + "%k = Div([1.0,2.0,3.0], %deviation) %a = Mul(%x, %k) ";
  const std::string squares = Cat(kX, " %q = Pow(%x, 2.0)");
  const std::string grouped = "input %x: float32[n,3,4] %g = Reshape(%x, [-1,3,2,2])";
  ExpectExamples(
      NormRules(),
      {
          {"fuse-standardize", kX, Moments(2) + "%y = Div(%centred, %deviation)",
           standard + "%y = Mul(%s, 1.0)", Moments(1) + "%y = Div(%centred, %deviation)"},
          {"fuse-standardize", kX,
           spread_out + "%b = Mul(%mean, %k) %c = Sub(2.0, %b) %y = Add(%a, %c)",
           standard + "%m = Mul(%s, [1.0,2.0,3.0]) %y = Add(%m, 2.0)",
           spread_out + "%b = Div(%mean, %deviation) %c = Sub(2.0, %b) %y = Add(%a, %c)"},
          {"fuse-rms-norm",
           squares + " %m = ReduceMean(%q, axes=[2], keep_dims=true) %s = Add(%m, 0.5)",
           "%r = Pow(%s, -0.5) %y = Mul(%r, %x)",
           "%r = RmsNorm(%x, axes=[2], epsilon=0.5) %y = Mul(%r, 1.0)", "%y = Div(%x, %s)"},
          {"fuse-l2-normalize",
           squares +
               " %m = ReduceSum(%q, axes=[1], keep_dims=true) %s = Max(%m, 0.5) %r = Sqrt(%s)",
           "%y = Div(%x, %r)", "%l = L2Normalize(%x, axes=[1], epsilon=0.5) %y = Mul(%l, 1.0)",
           "%y = Div(%q, %r)"},
          {"fuse-layer-norm", kX, "%y = " + Standardize("%x", "[2]"),
           "%y = LayerNorm(%x, float32[3]{1}, float32[3]{0}, first_axis=2, epsilon=0.5)",
           "%y = " + Standardize("%x", "[1]")},
          {"fuse-instance-norm", kX, "%y = " + Standardize("%x", "[1]"),
           "%t = Transpose(%x, perm=[0,2,1]) %i = InstanceNorm(%t, float32[3]{1}, float32[3]{0}, "
           "epsilon=0.5)"
           " %y = Transpose(%i, perm=[0,2,1])",
           "%y = " + Standardize("%x", "[0]")},
          {"fuse-group-norm", grouped,
           "%s = " + Standardize("%g", "[1,3]") + "%y = Reshape(%s, [-1,3,4])",
           "%t = Transpose(%x, perm=[0,2,1]) %i = GroupNorm(%t, groups=2, epsilon=0.5) %y = "
           "Transpose(%i, perm=[0,2,1])",
           "%s = " + Standardize("%g", "[1,2]") + "%y = Reshape(%s, [-1,3,4])"},
      });
}

TEST(Norms, TakeInWhatSurroundsThem) {
  const std::string plain = "float32[3]{1}, float32[3]{0}, epsilon=0.5, first_axis=";
  const std::string rows = Cat(kX, " %r = Reshape(%x, [-1,3]) %l = LayerNorm(%r, ", plain, "1)");
  const std::string norm =
      Cat(kX, " %l = LayerNorm(%x, [1.0,2.0,3.0], float32[3]{1}, first_axis=2, epsilon=0.5)");
  ExpectExamples(NormWeightRules(),
                 {
                     {"drop-reshapes-around-layer-norm", rows, "%y = Reshape(%l, [-1,2,3])",
                      "%y = LayerNorm(%x, " + plain + "2)", "%y = Reshape(%l, [-1,3,2])"},
                     {"fold-into-norm", norm, "%y = Mul(%l, 2.0)",
                      "%y = LayerNorm(%x, [2.0,4.0,6.0], float32[3]{2}, first_axis=2, epsilon=0.5)",
                      "%y = Mul(%l, float32[2,1]{1,2})"},
                 });
  ExpectExamples(
      ChannelAffineRules(),
      {
          {"fuse-channel-affine", "input %x: float32[n,2,2,2] %m = Mul(%x, float32[2,1,1]{1,2})",
           "%y = Add(%m, 3.0)", "%y = ChannelAffine(%x, [1.0,2.0], [3.0,3.0])",
           "%y = Add(%m, [1.0,2.0])"},
      });
}

TEST(Activations, Examples) {
  const std::string half = Cat(kX, " %h = Mul(%x, 0.5)");
  const std::string cubic = half + " %c = Pow(%x, 3.0) %d = Mul(%c, 0.044715) %s = Add(%x, %d)";
  const std::string clipped = Cat(kX, " %s = Add(%x, 3.0) %c = Clip(%s, min=0.0, max=6.0)");
  const std::string parts = Cat(kX, " %r = Relu(%x) %n = Neg(%x) %m = Relu(%n)");
  ExpectExamples(
      ActivationRules(),
      {
          {"fuse-gelu", half + " %a = Div(%x, 1.4142135)",
           "%n = Neg(%a) %e = Erfc(%n) %y = Mul(%h, %e)", "%y = Gelu(%x, approximate=false)",
           "%e = Erfc(%a) %y = Mul(%h, %e)"},
          {"fuse-gelu", cubic,
           "%a = Mul(%s, 0.7978846) %t = Tanh(%a) %g = Add(1.0, %t) %y = Mul(%h, %g)",
           "%y = Gelu(%x, approximate=true)",
           "%a = Mul(%s, 0.8) %t = Tanh(%a) %g = Add(1.0, %t) %y = Mul(%h, %g)"},
          {"fuse-swish", half, "%s = Sigmoid(%x) %y = Mul(%s, %x)", "%y = Swish(%x)",
           "%s = Sigmoid(%h) %y = Mul(%s, %x)"},
          {"fuse-hard-swish", clipped + " %m = Mul(%x, %c)", "%y = Div(%m, 6.0)",
           "%y = HardSwish(%x)", "%y = Div(%m, 5.0)"},
          {"fuse-hard-sigmoid", Cat(kX, " %s = Add(%x, 2.0) %c = Clip(%s, min=0.0, max=4.0)"),
           "%y = Mul(%c, 0.25)", "%y = HardSigmoid(%x, alpha=0.25, beta=0.5)", "%y = Mul(%c, 0.5)"},
          {"fuse-prelu", parts, "%p = Mul([1.0,2.0,3.0], %m) %y = Sub(%r, %p)",
           "%y = PRelu(%x, [1.0,2.0,3.0])", "%p = Mul([1.0,2.0,3.0], %n) %y = Sub(%r, %p)"},
          {"fuse-leaky-relu", half, "%y = Max(%h, %x)", "%y = LeakyRelu(%x, alpha=0.5)",
           "%d = Mul(%x, 2.0) %y = Max(%d, %x)"},
      });
  ExpectExamples(DropoutRules(),
                 {
                     {"drop-dropout",
                      "input %x: float32[n] %s = Shape(%x) %u = RandomUniform(%s, dtype=float32)",
                      "%a = Add(%u, 1.0) %y = Floor(%a)", "%y = Expand(1.0, %s)",
                      "%a = Add(%u, 0.5) %y = Floor(%a)"},
                 });
}

TEST(Attention, Examples) {
  const std::string heads =
      "input %q: float32[n,2,3] input %k: float32[n,3,4] input %v: float32[n,4,5] input %m: "
      "float32[2,4]";
  const std::string scores = "%p = MatMul(%q, %k) %s = Mul(%p, 0.5) %a = Add(%s, %m) ";
  ExpectExamples(
      AttentionRules(),
      {
          {"fuse-attention", heads, scores + "%w = Softmax(%a, axis=2) %y = MatMul(%w, %v)",
           "%y = Attention(%q, %k, %v, %m, scale=0.5)",
           scores + "%w = Softmax(%a, axis=1) %y = MatMul(%w, %v)"},
          {"merge-transposes-of-keys",
           "input %q: float32[2,2,3] input %k: float32[2,2,3] %t = Transpose(%k, perm=[1,0,2])",
           "%y = MatMul(%q, %t, transpose_b=true)",
           "%u = Transpose(%k, perm=[1,2,0]) %y = MatMul(%q, %u, transpose_a=false, "
           "transpose_b=false)",
           "%y = MatMul(%q, %k, transpose_b=true)"},
      });
}

}  // namespace
}  // namespace thaw
