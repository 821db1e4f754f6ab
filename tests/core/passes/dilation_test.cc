#include <gtest/gtest.h>

#include "core/base/text.h"
#include "core/passes/rules.h"
#include "tests/core/passes/rule_testing.h"

namespace thaw {
namespace {

std::string ConvOf(std::string_view image, int dilation = 1, int before = 0, int after = 0,
                   int stride = 1) {
  return Cat(" %conv = Conv(", image, ", %w, strides=[", stride, "], dilations=[", dilation,
             "], before=[", before, "], after=[", after, "], same=false, groups=1) ");
}

// A convolution of %image, which is channels-last, that gives %back.
std::string Convolved(std::string_view conv) {
  return Cat(" %w = float32[2,3,3]{...} %first = Transpose(%image, perm=[0,2,1])", conv,
             "%back = Transpose(%conv, perm=[0,2,1]) ");
}

// %x of 9 steps, padded to 14 and dealt in two, with `steps` from %image to %last.
std::string Dealt(std::string_view steps, std::string_view end = "block=[2]) return %y") {
  return Cat("input %x: float32[n,9,3] %image = SpaceToBatch(%x, int64[1,2]{2,3}, block=[2])",
             steps, " %y = BatchToSpace(%last, int64[1,2]{0,1}, ", end);
}

TEST(Dilation, MergesPaddingsAndCropsIntoTheConvolution) {
  const std::string bias = "%last = Add(%back, [0.5,1.5])";
  ExpectRewrite(DilationRules(), Dealt(Convolved(ConvOf("%first")) + bias),
                Cat("input %image: float32[n,9,3]", Convolved(ConvOf("%first", 2, 2, 2)), bias,
                    " return %last"));
}

TEST(Dilation, ScalesTheConvolutionsOwnWindow) {
  const std::string relu = "%last = Relu(%back)";
  ExpectRewrite(DilationRules(), Dealt(Convolved(ConvOf("%first", 2, 1, 2)) + relu),
                Cat("input %image: float32[n,9,3]", Convolved(ConvOf("%first", 4, 4, 6)), relu,
                    " return %last"));
}

TEST(Dilation, CancelsTheRemainderOfAnOpenSize) {
  ExpectRewrite(
      DilationRules(),
      Cat("input %x: float32[2,n,3] %shape = Shape(%x) %size = Gather(%shape, [1], axis=0)"
          " %extra = Mod(%size, 2) %after = Add(%extra, 2)"
          " %sides = Concat([2], %after, axis=0) %paddings = Unsqueeze(%sides, axes=[0])"
          " %ends = Concat([0], %extra, axis=0) %crops = Unsqueeze(%ends, axes=[0])"
          " %image = SpaceToBatch(%x, %paddings, block=[2])",
          Convolved(ConvOf("%first")), "%y = BatchToSpace(%back, %crops, block=[2]) return %y"),
      Cat("input %image: float32[2,n,3]", Convolved(ConvOf("%first", 2, 2, 2)), "return %back"));
}

TEST(Dilation, LeavesStepsThatDependOnTheDealing) {
  const std::string plain = Convolved(ConvOf("%first"));
  const std::string relu = "%last = Relu(%back)";
  ExpectUnchanged(DilationRules(), Dealt(Convolved(ConvOf("%first", 1, 0, 0, 2)) + relu));
  ExpectUnchanged(DilationRules(), Dealt(plain + "%last = Add(%back, float32[5,1]{...})"));
  ExpectUnchanged(DilationRules(), Dealt(plain + "%last = Transpose(%back, perm=[0,2,1])"));
  ExpectUnchanged(DilationRules(), Dealt(plain + relu, "block=[1]) return %y"));
  ExpectUnchanged(DilationRules(),
                  Dealt(Convolved("%raised = Exp(%first)" + ConvOf("%raised")) + relu));
}

TEST(Dilation, LeavesAConvolutionThatOthersUse) {
  ExpectUnchanged(DilationRules(), Dealt(Convolved(ConvOf("%first")) + "%last = Relu(%back)",
                                         "block=[2]) return %y, %conv"));
}

}  // namespace
}  // namespace thaw
