#include "core/ir/text_form.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/ir/verifier.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {
namespace {

using ::testing::HasSubstr;

void ExpectRoundTrip(const std::string& text) {
  const auto module = Parsed(text);
  Verify(*module);
  EXPECT_EQ(ToText(*module), text);
}

TEST(TextForm, InfersWhatIsLeftOut) {
  EXPECT_EQ(ToText(*Parsed("input %x: float32[n,2]  # An input.\n"
                           "%unused = Exp(%x) %half = 0.5 %y = Mul(%x, %half) return %y")),
            "input %0: float32[n,2]\n%1: float32[n,2] = Mul(%0, 0.5)\nreturn %1\n");
}

TEST(TextForm, ReadsBackBodiesNamesAndSymbols) {
  ExpectRoundTrip(R"(%0 = float32[64]{...}
input %1: float32[batch,"x:0 size",64] as "x:0"
%2: float32[batch,"x:0 size",64], %3: int64[$1,3] = While(10, true, %1) {
  input %4: int64[]
  input %5: float32[batch,"x:0 size",64]
  %6: float32[batch,"x:0 size",64] = Add(%5, %0)
  %7: int64[3]={batch,"x:0 size",64} = Shape(%5)
  return true, %6, %7
}
return %2 as "y\n", %3
)");
}

TEST(TextForm, ReadsBackTypes) {
  ExpectRoundTrip(R"(input %0: string[*]
input %1: list<float32[2*m*n]>[n]
input %2: list<unset int32[*]>[3]
input %3: int8[2]@(scales=[0.5,1e-07],zero_points=[0,-3],axis=0)
return
)");
}

TEST(TextForm, ReadsBackConstants) {
  ExpectRoundTrip(
      R"(return -1, [0.1,-0.0,inf,nan], [true], int64[0]{}, uint64{18446744073709551615}, )"
      R"(float64[1,2]{0.1,1e+300}, string[1]{"a\"\000"}, complex64{1.0,-2.0}, float16[99,99]{0.5})"
      "\n");
}

TEST(TextForm, ReadsBackAttributes) {
  ExpectRoundTrip(R"(%0: bool[] = Custom(1, a=1, b=2.0, c="x", d=[], e=[0.5], f=["y"], g=float[], )"
                  R"(h=string[], i=uint8, j=int32[1]{7}, "k k"=float32{1.0}))"
                  "\nreturn %0\n");
}

TEST(TextForm, SaysWhereAFaultIs) {
  const auto fault = [](std::string_view text) { return RefusalOf([&] { Parsed(text); }); };
  EXPECT_THAT(fault("\n  return %x"), HasSubstr("line 2, column 10: %x is not defined"));
  EXPECT_THAT(fault("%y = Nope(1) return %y"), HasSubstr("no op 'Nope'"));
  EXPECT_THAT(fault("%y = Add([1,2], [1,2,3]) return %y"), HasSubstr("shape-mismatch: line 1"));
  EXPECT_THAT(fault("return int32[3]{1,2}"), HasSubstr("do not fill"));
  for (const char* cut : {"", "input %x: float32[", "%y = Add(1,", "return \"a", "return [1"}) {
    EXPECT_THAT(fault(cut), HasSubstr("malformed-model")) << cut;
  }
}

}  // namespace
}  // namespace thaw
