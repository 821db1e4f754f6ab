#include "core/targets/mslite/model_file.h"

#include <gmock/gmock.h>

#include "core/base/diagnostic.h"

namespace thaw::mslite {
namespace {

// Its one weight takes no memory.
Program WithWeight(int64_t bytes) {
  const Ints dims = {bytes / 4};
  return {.slots = {{"w", DType::kFloat32, dims, Tensor::Zeros(DType::kFloat32, dims)}},
          .subgraphs = {{}}};
}

TEST(ModelFile, LeavesWeightsUnreadAndAlignedAfterTheTables) {
  constexpr int64_t kBytes = (int64_t{1} << 31) - 4096;
  const FileImage image = LayOut(WithWeight(kBytes));
  EXPECT_TRUE(image.pieces().back().tensor.has_value());
  EXPECT_LT(image.size(), INT32_MAX);
  EXPECT_EQ((image.size() - kBytes) % 64, 0);
}

TEST(ModelFile, RefusesMoreThanTwoGigabytes) {
  EXPECT_THAT([] { LayOut(WithWeight((int64_t{1} << 31) - 64)); },
              testing::ThrowsMessage<Refusal>(testing::HasSubstr("2 GB")));
}

}  // namespace
}  // namespace thaw::mslite
