// Shapes, symbols, and the types that the builder infers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/text.h"
#include "core/ir/ops.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {
namespace {

using ::testing::HasSubstr;

TEST(Dim, FollowsProductsOfSymbols) {
  const Dim n = Dim::Of(1);
  const Dim m = Dim::Of(2);
  EXPECT_EQ(n * m * 6, m * 2 * n * 3);
  EXPECT_EQ(n * m * 6 / (n * 2), m * 3);
  EXPECT_EQ(n + n, n * 2);
  EXPECT_EQ(n - n, Dim(0));
  for (const Dim& dim : {n + 1, n + m, n / 2, n / m, n * m * n, Dim(1) / 0, Dim(INT64_MAX) + 1,
                         Dim(INT64_MAX) * 2, Dim(INT64_MIN) / -1}) {
    EXPECT_TRUE(dim.is_unknown());
  }
  EXPECT_NE(Dim(), Dim());
}

TEST(Shape, AnUnknownRankIsNoScalar) {
  EXPECT_NE(Shape(), Shape::Scalar());
  EXPECT_FALSE(Shape().is_static());
  EXPECT_THAT(RefusalOf([] { Shape().rank(); }), HasSubstr("unknown-rank"));
  EXPECT_THAT(RefusalOf([] { Shape::Of({2}).Axis(-2); }), HasSubstr("shape-mismatch"));
}

TEST(Shape, UnifyAddsKnowledgeAndCommonDropsIt) {
  EXPECT_EQ(Unify(Shape::Of({2, -1}), Shape::Of({-1, 3})), Shape::Of({2, 3}));
  EXPECT_EQ(Unify(Shape(), Shape::Of({2})), Shape::Of({2}));
  EXPECT_NE(RefusalOf([] { Unify(Shape::Of({2}), Shape::Of({3})); }), "");
  EXPECT_EQ(ToString(Common(Shape::Of({2, 3}), Shape::Of({4, 3}))), "[?,3]");
  EXPECT_FALSE(Common(Shape::Of({2}), Shape::Scalar()).has_rank());
}

TEST(Shape, AnOpenSizeMayBeOneWhenBroadcast) {
  const Dim n = Dim::Of(1);
  EXPECT_EQ(Broadcast(Dims{n, 1, n}, Dims{n, 4}), Shape(Dims{n, n, 4}));
  EXPECT_TRUE(Broadcast(Dims{n}, Dims{Dim::Of(2)})[0].is_unknown());
  EXPECT_NE(RefusalOf([] { Broadcast(Shape::Of({2}), Shape::Of({3})); }), "");
}

class Builder : public testing::Test {
 protected:
  Value Input(const Dims& dims, DType dtype = DType::kFloat32) {
    return module_.main().AddParameter({.dtype = dtype, .shape = dims});
  }

  Module module_;
  BuildScope scope_{module_.main(), 0};
  Dim batch_ = module_.NewSymbol("batch");
};

TEST_F(Builder, CarriesAnOpenBatchThroughShapeArithmetic) {
  const Value x = Input({batch_, 4, 6});
  const Value flat = Reshape(x, {-1, 6});
  EXPECT_EQ(flat.shape(), Shape(Dims{batch_ * 4, 6}));
  EXPECT_EQ(Reshape(flat, {DimOf(x, 0), -1}).shape(), Shape(Dims{batch_, 24}));
  EXPECT_EQ(ConstantInts(DimOf(x, -1)), Ints{6});
}

TEST_F(Builder, InfersShapes) {
  const Value image = Input({batch_, 3, 9, 9});
  const Window same = {.strides = {2, 2}, .same = true};
  EXPECT_EQ(Conv(image, Input({8, 3, 3, 3}), {}, same).shape(), Shape(Dims{batch_, 8, 5, 5}));
  EXPECT_EQ(MaxPool(image, {3, 3}, {}).shape(), Shape(Dims{batch_, 3, 7, 7}));
  EXPECT_EQ(MatMul(image, Input({2, 9}), false, true).shape(), Shape(Dims{batch_, 3, 9, 2}));
  EXPECT_EQ(Concat({image, image}, 0).dim(0), batch_ * 2);
  EXPECT_EQ(ReduceSum(image, {-1, 1}).shape(), Shape(Dims{batch_, 9}));
  EXPECT_EQ(Reverse(image, {0}).shape(), image.shape());
  EXPECT_EQ(Gather(image, Input({5}, DType::kInt32), 1).shape(), Shape(Dims{batch_, 5, 9, 9}));
}

TEST_F(Builder, GivesEachOpenSizeASymbol) {
  const Value found = NonZero(Input({4}, DType::kBool));
  EXPECT_EQ(found.dim(1), (found + 1).dim(1));
  EXPECT_NE(found.dim(1), NonZero(Input({4}, DType::kBool)).dim(1));
}

TEST_F(Builder, RefusesOperandsThatDoNotFit) {
  const Value x = Input({2, 3});
  EXPECT_THAT(RefusalOf([&] { x + Input({4}); }), HasSubstr("shape-mismatch"));
  EXPECT_THAT(RefusalOf([&] { MatMul(x, x); }), HasSubstr("shape-mismatch"));
  EXPECT_THAT(RefusalOf([&] { Reshape(x, {4, -1}); }), HasSubstr("shape-mismatch"));
  EXPECT_NE(RefusalOf([&] { x + Input({3}, DType::kInt32); }), "");
  EXPECT_NE(RefusalOf([&] { Transpose(x, {0, 0}); }), "");
}

TEST_F(Builder, WidensWhatALoopChanges) {
  const Value x = Input({batch_, 2});
  const Values results = While(Input({}, DType::kInt64), {}, {x, x}, [](Value, const Values& in) {
    return Trip{.carried = {Concat({in[0], in[0]}, 1), -in[1]}, .scanned = {in[1]}};
  });
  EXPECT_EQ(results[0].dim(0), batch_);
  EXPECT_FALSE(results[0].dim(1).is_static());
  EXPECT_EQ(results[1].shape(), x.shape());
  EXPECT_EQ(results[2].dim(1), batch_);
}

TEST_F(Builder, PassesAValueOfBothBranchesAroundTheNode) {
  const Value x = Input({2});
  const Values results = If(
      Input({}, DType::kBool), [&] { return Values{x, -x}; },
      [&] { return Values{x, Concat({x, x}, 0)}; });
  EXPECT_EQ(results[0], x);
  EXPECT_EQ(ToString(results[1].shape()), "[?]");
}

}  // namespace
}  // namespace thaw
