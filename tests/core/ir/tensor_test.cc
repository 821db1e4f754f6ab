#include "core/ir/tensor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "core/base/text.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {
namespace {

using ::testing::HasSubstr;

// The plainest array there is, to judge Tensor's steps by.
struct Plain {
  Ints dims;
  std::vector<double> values;

  double At(const Ints& index) const {
    int64_t position = 0;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      position = position * dims[axis] + (dims[axis] == 1 ? 0 : index[axis]);
    }
    return values[position];
  }

  Plain RoundedToFloat() const {
    Plain rounded = *this;
    for (double& value : rounded.values) value = static_cast<float>(value);
    return rounded;
  }

  Tensor AsTensor(DType dtype) const { return Tensor::FromDoubles(dtype, dims, values); }
};

Plain Tabulate(const Ints& dims, absl::FunctionRef<double(Ints)> element) {
  Plain plain = {dims, {}};
  for (int64_t position = 0; position < Product(dims); ++position) {
    Ints index(dims.size());
    int64_t rest = position;
    for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis]) index[axis] = rest % dims[axis];
    plain.values.push_back(element(index));
  }
  return plain;
}

// Takes the same random steps on a Tensor and on a Plain.
class Walk {
 public:
  Walk(int seed, int64_t longest_axis) : random_(seed) {
    Ints dims(1 + Below(4));
    for (int64_t& size : dims) size = 1 + Below(longest_axis);
    while (Product(dims) > 20'000) *std::max_element(dims.begin(), dims.end()) /= 2;
    plain_ = Arbitrary(dims);
    tensor_ = plain_.AsTensor(DType::kFloat32);
  }

  void Step() {
    constexpr std::array kSteps = {&Walk::Transpose, &Walk::Slice,   &Walk::Reshape,
                                   &Walk::Broadcast, &Walk::Combine, &Walk::Cast};
    (this->*kSteps[Below(kSteps.size())])();
  }

  void Check() {
    ASSERT_EQ(tensor_.dims(), plain_.dims);
    ASSERT_EQ(tensor_.Doubles(), plain_.values);
    const Tensor stored = plain_.AsTensor(tensor_.dtype());
    EXPECT_TRUE(tensor_ == stored);
    EXPECT_EQ(tensor_.SampledHash(), stored.SampledHash());

    const int64_t first = Below(tensor_.size());
    const int64_t count = 1 + Below(tensor_.size() - first);
    const int width = SizeOf(tensor_.dtype());
    std::string part(count * width, 0);
    tensor_.Read(first, count, part.data());
    EXPECT_TRUE(part == stored.Bytes().bytes().substr(first * width, count * width));
    EXPECT_EQ(tensor_.Take({2}, Ints{first, 0}).Doubles(),
              std::vector({plain_.values[first], plain_.values[0]}));
  }

 private:
  int64_t Below(int64_t end) { return static_cast<int64_t>(random_() % end); }

  Plain Arbitrary(const Ints& dims) {
    return Tabulate(dims, [&](const Ints&) { return static_cast<double>(1 + Below(999)) / 7; })
        .RoundedToFloat();
  }

  void Transpose() {
    Ints order = Iota(0, tensor_.rank());
    for (int64_t& axis : order) std::swap(axis, order[Below(tensor_.rank())]);
    tensor_ = tensor_.Transposed(order);
    plain_ = Tabulate(Permuted(plain_.dims, order), [&](const Ints& index) {
      return plain_.At(Permuted(index, Inverse(order)));
    });
  }

  void Slice() {
    const auto axis = static_cast<int>(Below(tensor_.rank()));
    Ints dims = plain_.dims;
    const int64_t skipped = Below((dims[axis] + 1) / 2);
    const int64_t stride = 1 + Below(2);
    const bool backwards = Below(2) == 0;
    const int64_t start = backwards ? dims[axis] - 1 - skipped : skipped;
    const int64_t step = backwards ? -stride : stride;
    dims[axis] = (dims[axis] - skipped + stride - 1) / stride;
    tensor_ = tensor_.Sliced(axis, start, dims[axis], step);
    plain_ = Tabulate(dims, [&](Ints index) {
      index[axis] = start + index[axis] * step;
      return plain_.At(index);
    });
  }

  void Reshape() {
    int64_t rest = tensor_.size();
    plain_.dims.clear();
    for (int64_t axes = Below(4); axes > 0; --axes) {
      plain_.dims.push_back(std::gcd(rest, 1 + Below(60)));
      rest /= plain_.dims.back();
    }
    plain_.dims.push_back(rest);
    tensor_ = tensor_.Reshaped(plain_.dims);
  }

  void Broadcast() {
    Ints dims = plain_.dims;
    if (tensor_.size() < 5000) std::replace(dims.begin(), dims.end(), 1, 2);
    tensor_ = tensor_.BroadcastTo(dims);
    plain_ = Tabulate(dims, [&](const Ints& index) { return plain_.At(index); });
  }

  void Combine() {
    Ints dims = plain_.dims;
    for (int64_t& size : dims) size = Below(2) == 0 ? 1 : size;
    const Plain operand = Arbitrary(dims);
    const int64_t which = Below(4);
    tensor_ =
        tensor_.Combined(static_cast<Tensor::Arithmetic>(which), operand.AsTensor(tensor_.dtype()));
    plain_ = Tabulate(plain_.dims, [&](const Ints& index) {
      const double a = plain_.At(index);
      const double b = operand.At(index);
      return std::array{a + b, a - b, a * b, a / b}[which];
    });
    if (tensor_.dtype() == DType::kFloat32) plain_ = plain_.RoundedToFloat();
  }

  void Cast() {
    const bool narrow = tensor_.dtype() == DType::kFloat64;
    tensor_ = tensor_.Cast(narrow ? DType::kFloat32 : DType::kFloat64);
    if (narrow) plain_ = plain_.RoundedToFloat();
  }

  std::minstd_rand random_;
  Plain plain_;
  Tensor tensor_ = Tensor::Vector({});
};

TEST(Tensor, StepsGiveWhatPlainLoopsGive) {
  for (int seed = 1; seed <= 300; ++seed) {
    Walk walk(seed, seed % 20 == 0 ? 150 : 6);
    for (int step = 0; step < 7; ++step) {
      SCOPED_TRACE(Cat("seed ", seed, ", step ", step));
      walk.Step();
      ASSERT_NO_FATAL_FAILURE(walk.Check());
    }
  }
}

TEST(Tensor, ViewsShareUnalignedBytes) {
  const Buffer file(std::string("x\1\0\0\0\2\0\0\0", 9));
  const Tensor view = Tensor::View(DType::kInt32, {2}, file.Part(file.bytes().substr(1)));
  EXPECT_EQ(view.Integers(), Ints({1, 2}));
  EXPECT_EQ(view.Reshaped({1, 2}).stored_bytes().value_or(Buffer()).data(), file.data() + 1);
  EXPECT_NE(RefusalOf([&] { Tensor::View(DType::kInt32, {2}, file); }), "");
}

TEST(Tensor, AFillTakesNoMemoryAndIsNeverMaterialized) {
  const Tensor zeros = Tensor::Zeros(DType::kFloat32, {1 << 20, 1 << 20});
  EXPECT_EQ(zeros.stored_size(), 1);
  EXPECT_EQ(zeros.Transposed({1, 0}).Uniform(), 0.0);
  EXPECT_THAT(RefusalOf([&] { zeros.Doubles(); }), HasSubstr("limit-exceeded"));
}

TEST(Tensor, CastsAsTensorFlowDoes) {
  const auto cast = [](const std::string& text, DType to) {
    return ToText(ParsedTensor(text).Cast(to));
  };
  EXPECT_EQ(cast("[257,-1]", DType::kUInt8), "uint8[2]{1,255}");
  EXPECT_EQ(cast("[-2.9,inf]", DType::kInt64), "[-2,9223372036854775807]");
  EXPECT_EQ(cast("[0.0,-0.0,0.25,nan]", DType::kBool), "[false,false,true,true]");
  EXPECT_EQ(cast("[2049.0,2051.0,65520.0]", DType::kFloat16), "float16[3]{2048.0,2052.0,inf}");
  EXPECT_EQ(cast("[257.0,259.0,nan]", DType::kBFloat16), "bfloat16[3]{256.0,260.0,nan}");
  EXPECT_EQ(ToText(ParsedTensor("[1.5]").Cast(DType::kInt8).Cast(DType::kFloat32)), "[1.0]");
}

TEST(Tensor, MovesStrings) {
  const Tensor x = ParsedTensor(R"(string[2,2]{"a","b","c","d"})");
  EXPECT_EQ(Tensor::Concat(Tensors{x.Transposed({1, 0}), x.Sliced(1, 1, 1)}, 1),
            ParsedTensor(R"(string[2,3]{"a","c","b","b","d","d"})"));
}

TEST(Tensor, EqualityIsOfBits) {
  EXPECT_EQ(ParsedTensor("nan"), ParsedTensor("nan"));
  EXPECT_NE(ParsedTensor("0.0"), ParsedTensor("-0.0"));
  EXPECT_NE(ParsedTensor("[1]"), ParsedTensor("1"));
}

}  // namespace
}  // namespace thaw
