#include <gtest/gtest.h>

#include "core/base/text.h"
#include "core/passes/rules.h"
#include "tests/core/passes/rule_testing.h"

namespace thaw {
namespace {

// %x of [n,4,5,3], with its rows doubled as %rows and then its columns tripled as %y.
std::string Repeated(std::string_view type = "float32", int new_axis = 2) {
  return Cat("input %x: ", type, "[n,4,5,3] %a = Unsqueeze(%x, axes=[", new_axis, "])",
             " %b = Tile(%a, ", new_axis == 2 ? "[1,1,2,1,1]" : "[1,2,1,1,1]", ")",
             " %rows = Reshape(%b, [-1,8,5,3]) %c = Unsqueeze(%rows, axes=[3])",
             " %d = Tile(%c, [1,1,1,3,1]) %y = Reshape(%d, [-1,8,15,3]) ");
}

TEST(Upsampling, TurnsRepeatedRowsAndColumnsIntoAResize) {
  ExpectRewrite(
      UpsamplingRules(), Repeated() + "return %y",
      R"(input %x: float32[n,4,5,3] %a = Unsqueeze(%x, axes=[2]) %b = Squeeze(%a, axes=[2])
                   %y = Resize(%b, [8,15], axes=[1,2], mode="nearest", coordinates="half_pixel")
                   return %y)");
}

TEST(Upsampling, LeavesARepeatAlongOneAxis) {
  ExpectUnchanged(UpsamplingRules(), Repeated() + "return %rows");
}

TEST(Upsampling, LeavesRepeatsThatSomethingElseUses) {
  ExpectUnchanged(UpsamplingRules(), Repeated() + "return %y, %rows");
}

TEST(Upsampling, LeavesWholeImagesThatAreTiled) {
  ExpectUnchanged(UpsamplingRules(), Repeated("float32", 1) + "return %y");
}

TEST(Upsampling, LeavesIntegers) {
  ExpectUnchanged(UpsamplingRules(), Repeated("int64") + "return %y");
}

}  // namespace
}  // namespace thaw
