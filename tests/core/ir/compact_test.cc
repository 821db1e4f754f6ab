#include "core/ir/compact.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "core/ir/magnitudes.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {
namespace {

Tensor Noise(const Ints& dims) {
  std::mt19937 random(dims.size());
  std::vector<double> values(Product(dims));
  for (double& value : values) value = std::normal_distribution<double>()(random);
  return Tensor::FromDoubles(DType::kFloat32, dims, values);
}

// Every sign and exponent, with ties, their neighbours, and NaNs of several payloads.
Tensor HardFloats() {
  std::string bytes;
  for (uint32_t high = 0; high < 1 << 13; ++high) {
    for (const uint32_t low : {0x0, 0x1, 0xfff, 0x1000, 0x1001, 0x3000, 0x10000, 0x7f000}) {
      const uint32_t bits = high << 19 | low;
      bytes.append(reinterpret_cast<const char*>(&bits), sizeof(bits));
    }
  }
  const Ints dims = {std::ssize(bytes) / 4};
  return Tensor::View(DType::kFloat32, dims, Buffer(std::move(bytes)));
}

// A single element takes the portable loops, whatever the CPU.
TEST(Narrowing, GivesTheSameBitsInVectorsAsOneByOne) {
  for (const Tensor& narrow : {HardFloats().Cast(DType::kFloat16), HardFloats().RoundedToInt8()}) {
    std::string singly(narrow.byte_size(), '\0');
    for (int64_t i = 0; i < narrow.size(); ++i) {
      narrow.Read(i, 1, &singly[i * SizeOf(narrow.dtype())]);
    }
    EXPECT_TRUE(narrow.Bytes().bytes() == singly) << ToString(narrow.dtype());
  }
}

TEST(Narrowing, RoundsToEvenAndSaturates) {
  EXPECT_EQ(ParsedTensor("[0.5,1.5,-2.5,0.51,127.5,-300.0,inf,nan]").RoundedToInt8(),
            ParsedTensor("int8[8]{0,2,-2,1,127,-128,127,0}"));
}

TEST(Compact, SurvivesMovesButNotArithmetic) {
  const Tensor scales = ParsedTensor("[0.5,2.0,1.0]");
  const Tensor compact = CompactedToInt8(ParsedTensor("float32[2,3]{1,3.1,0,-2.1,9,4}"), scales);
  EXPECT_EQ(compact, ParsedTensor("float32[2,3]{1,4,0,-2,8,4}"));
  const Tensor moved = compact.Transposed({1, 0}).Sliced(0, 0, 2).Reshaped({2, 1, 2});
  EXPECT_EQ(CompactCodes(moved), ParsedTensor("int8[2,1,2]{2,-4,2,4}"));
  EXPECT_EQ(ScalesAlong(moved, 0), ParsedTensor("[0.5,2.0]"));
  EXPECT_FALSE(ScalesAlong(moved, 2));
  EXPECT_EQ(ScalesAlong(compact.Reshaped({6, 1}), 0), ParsedTensor("[0.5,2.0,1.0,0.5,2.0,1.0]"));
  EXPECT_FALSE(CompactCodes(compact.Combined(Tensor::Arithmetic::kMul, scales)));
  EXPECT_EQ(CompactCodes(CompactedToFloat16(scales)), scales.Cast(DType::kFloat16));
  EXPECT_FALSE(CompactCodes(scales.Cast(DType::kFloat16).Cast(DType::kFloat32)));
}

std::vector<float> PlainMagnitudes(const Tensor& tensor, int axis) {
  const Ints& dims = tensor.dims();
  const int64_t run = Product(Ints(dims.begin() + axis + 1, dims.end()));
  std::vector<float> largest(dims[axis]);
  int64_t position = 0;
  for (const double value : tensor.Doubles()) {
    float& known = largest[position++ / run % dims[axis]];
    known = std::max(known, static_cast<float>(std::abs(value)));
  }
  return largest;
}

TEST(Magnitudes, FollowEveryAxisOfAnyView) {
  const Tensor stored = Noise({3, 70, 9, 41});
  const Tensor turned =
      stored.Combined(Tensor::Arithmetic::kMul, Noise({41})).Transposed({3, 1, 0, 2});
  for (const Tensor& tensor :
       {stored, turned, turned.Sliced(1, 60, 20, -3), turned.Reshaped({41, 1890}),
        turned.Reshaped({82, 945}), Noise({5, 1}).BroadcastTo({2, 5, 7})}) {
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const std::vector<float> want = PlainMagnitudes(tensor, axis);
      EXPECT_EQ(LargestMagnitudes(std::vector<Channels>{{tensor, axis}}, 1)[0], want);
      EXPECT_EQ(LargestMagnitude(tensor), std::ranges::max(want));
    }
  }
  EXPECT_TRUE(std::isnan(LargestMagnitude(ParsedTensor("[inf,nan,1.0]"))));
}

TEST(Magnitudes, DoNotDependOnThreads) {
  const Tensor large = Noise({1001, 8}).BroadcastTo({500, 1001, 8});
  const std::vector<Channels> all = {{Noise({4, 4}), 1}, {large, 1}};
  EXPECT_EQ(LargestMagnitudes(all, 3), LargestMagnitudes(all, 1));
}

}  // namespace
}  // namespace thaw
