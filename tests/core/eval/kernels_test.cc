#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/eval/kernel.h"
#include "core/ir/verifier.h"
#include "tests/core/ir/ir_testing.h"

namespace thaw {
namespace {

using ::testing::HasSubstr;

std::string Texts(const Tensors& tensors) {
  std::vector<std::string> texts;
  for (const Tensor& tensor : tensors) texts.push_back(ToText(tensor));
  return Join(texts);
}

std::unique_ptr<Module> ModuleOf(std::string_view call, size_t result_count) {
  std::vector<std::string> names;
  for (size_t i = 0; i < result_count; ++i) names.push_back(Cat("%y", i));
  return Parsed(Cat(Join(names), " = ", call, " return ", Join(names)));
}

// The results of the node when it is built with open sizes and its operands come at run time.
Tensors WithFedOperands(const Node& node) {
  Module module;
  const BuildScope scope(module.main(), 0);
  Values parameters;
  Tensors inputs;
  for (Value input : node.inputs()) {
    // Inference needs the length of a vector of sizes, and the size of a kernel.
    const bool is_argument =
        !parameters.empty() && (IsInteger(input.dtype()) || node.attrs().Has("groups"));
    parameters.push_back(module.main().AddParameter(
        {.dtype = input.dtype(),
         .shape = is_argument ? input.shape() : Shape::OfRank(input.rank())}));
    inputs.push_back(*input.constant());
  }
  module.main().SetResults(module.NewNode(node.op(), parameters, node.attrs()).outputs());
  Verify(module);
  return Evaluate(module, inputs);
}

void ExpectGives(std::string_view call, const std::string& results) {
  SCOPED_TRACE(call);
  const Tensors expected = ParsedTensors(results);
  const auto module = ModuleOf(call, expected.size());
  EXPECT_EQ(Texts(Evaluate(*module, {})), Texts(expected));
  EXPECT_EQ(Texts(WithFedOperands(module->main().results()[0].node())), Texts(expected));
}

std::string FailureOf(std::string_view call) {
  return RefusalOf([&] { Evaluate(*ModuleOf(call, 1), {}); });
}

TEST(Kernels, FloatsFollowIeee) {
  ExpectGives("Sub(float32[2,1]{1,2}, [0.5,inf])", "float32[2,2]{0.5,-inf,1.5,-inf}");
  ExpectGives("Div([1.0,0.0,-1.0], 0.0)", "[inf,nan,-inf]");
  ExpectGives("Mul(2.0, [1.5,-0.0])", "[3.0,-0.0]");
  ExpectGives("Add(float16{2048}, float16[2]{1,2})", "float16[2]{2048,2050}");
  ExpectGives("Mod([7.5,-7.5], 2.0)", "[1.5,-1.5]");
  ExpectGives("Pow([2.0,-8.0], [-1.0,0.5])", "[0.5,nan]");
  ExpectGives("Max([nan,1.0,1.0], [0.0,nan,2.0])", "[nan,nan,2.0]");
  ExpectGives("Min([nan,1.0,1.0], [0.0,nan,2.0])", "[nan,nan,1.0]");
  ExpectGives("Round([0.5,1.5,-2.5,2.6])", "[0.0,2.0,-2.0,3.0]");
  ExpectGives("Sign([nan,-3.0,0.0,inf])", "[nan,-1.0,0.0,1.0]");
  ExpectGives("Relu([nan,-3.0,2.0])", "[nan,0.0,2.0]");
  ExpectGives("Clip([nan,-3.0,2.0,9.0], min=0.0, max=6.0)", "[nan,0.0,2.0,6.0]");
  ExpectGives("Sigmoid([-inf,0.0,inf])", "[0.0,0.5,1.0]");
  ExpectGives("Softplus([-inf,0.0,1000.0])", "[0.0,0.6931472,1000.0]");
  ExpectGives("IsInf([nan,-inf,1.0])", "[false,true,false]");
  ExpectGives("LessEqual([nan,1.0,2.0], 1.0)", "[false,true,false]");
}

TEST(Kernels, IntegersWrapAndKeepEveryBit) {
  ExpectGives("Add(int8[2]{127,1}, int8{1})", "int8[2]{-128,2}");
  ExpectGives("Mul(9007199254740993, 3)", "27021597764222979");
  ExpectGives("Div([7,-7], 2)", "[3,-3]");
  ExpectGives("Mod([7,-7,-9223372036854775808], [-2,2,-1])", "[1,-1,0]");
  ExpectGives("Pow([3,-2], [39,3])", "[4052555153018976267,-8]");
  ExpectGives("Abs(int8[2]{-128,-5})", "int8[2]{-128,5}");
  ExpectGives("Less(uint64{18446744073709551615}, uint64{1})", "false");
  ExpectGives("Div(uint64{18446744073709551615}, uint64{2})", "uint64{9223372036854775807}");
  ExpectGives("ShiftRight(int8{-8}, int8{1})", "int8{-4}");
  ExpectGives("ShiftLeft(uint8{129}, uint8{1})", "uint8{2}");
  ExpectGives("Cast([-1.9,300.5,1e30], to=int32)", "int32[3]{-1,300,2147483647}");
}

TEST(Kernels, ImpossibleArithmeticIsRefused) {
  EXPECT_THAT(FailureOf("Div(1, 0)"), HasSubstr("divided by zero"));
  EXPECT_THAT(FailureOf("Mod(1, 0)"), HasSubstr("divided by zero"));
  EXPECT_THAT(FailureOf("Div(-9223372036854775808, -1)"), HasSubstr("divided by -1"));
  EXPECT_THAT(FailureOf("Div(int32{-2147483648}, int32{-1})"), HasSubstr("divided by -1"));
  EXPECT_THAT(FailureOf("Pow(2, -1)"), HasSubstr("negative power"));
  EXPECT_THAT(FailureOf("ShiftLeft(1, 64)"), HasSubstr("out of range"));
  EXPECT_THAT(FailureOf("Expand(1.0, [1000000,1000000])"), HasSubstr("limit-exceeded"));
  EXPECT_THAT(FailureOf("Range(0, 1000000000000, 1)"), HasSubstr("limit-exceeded"));
}

TEST(Kernels, SelectAndEqualTakeStrings) {
  ExpectGives("Select([true,false], [nan,1.0], inf)", "[nan,inf]");
  ExpectGives(R"(Select([false,true], ["a","b"], "c"))", R"(["c","b"])");
  ExpectGives(R"(Equal(["a","b"], "b"))", "[false,true]");
}

TEST(Kernels, CompositesRunThroughTheirDecomposition) {
  ExpectGives("LeakyRelu([-4.0,3.0], alpha=0.25)", "[-1.0,3.0]");
  ExpectGives("Elu([-inf,3.0])", "[-1.0,3.0]");
}

TEST(Kernels, Shaping) {
  ExpectGives("Shape(float32[2,0,3]{})", "[2,0,3]");
  ExpectGives("Reshape([1,2,3,4], [-1,2])", "int64[2,2]{1,2,3,4}");
  ExpectGives("Reshape(int64[2,1,2]{1,2,3,4}, [0,-1], zero_copies=true)", "int64[2,2]{1,2,3,4}");
  ExpectGives("Reshape(int64[0,4,2]{}, [0,-1])", "int64[0,8]{}");
  ExpectGives("Squeeze(int64[1,2]{1,2}, axes=[0])", "[1,2]");
  ExpectGives("Unsqueeze([1,2], axes=[0,2])", "int64[1,2,1]{1,2}");
  ExpectGives("Transpose(int64[2,3]{1,2,3,4,5,6}, perm=[1,0])", "int64[3,2]{1,4,2,5,3,6}");
  ExpectGives("Expand([1,2], [2,1])", "int64[2,2]{1,2,1,2}");
  ExpectGives("Range(5, 0, -2)", "[5,3,1]");
  ExpectGives("Range(0.5, 1.6, 0.5)", "[0.5,1.0,1.5]");
  ExpectGives("Range(0, 0, 1)", "[]");
}

TEST(Kernels, Movement) {
  ExpectGives("Concat(int64[2,1]{1,2}, int64[2,0]{}, int64[2,1]{3,4}, axis=1)",
              "int64[2,2]{1,3,2,4}");
  ExpectGives("Split([1,2,3], [1,0,2], axis=0)", "[1], [], [2,3]");
  ExpectGives("Slice([0,1,2,3,4], [-1], [-9], axes=[0], steps=[-2])", "[4,2,0]");
  ExpectGives(R"(Pad([1,2], [1], [2], 9, axes=[0], mode="constant"))", "[9,1,2,9,9]");
  ExpectGives(R"(Pad([1,2,3], [2], [1], 0, axes=[0], mode="reflect"))", "[3,2,1,2,3,2]");
  ExpectGives(R"(Pad([1,2], [2], [1], 0, axes=[0], mode="edge"))", "[1,1,1,2,2]");
  ExpectGives("Tile(int64[1,2]{1,2}, [2,2])", "int64[2,4]{1,2,1,2,1,2,1,2}");
  ExpectGives("Gather(int64[2,3]{1,2,3,4,5,6}, [-1,0], axis=1)", "int64[2,2]{3,1,6,4}");
  ExpectGives("GatherElements(int64[2,2]{1,2,3,4}, int64[2,1]{1,0}, axis=1)", "int64[2,1]{2,3}");
  ExpectGives("GatherNd(int64[2,2]{1,2,3,4}, int64[1,1]{1}, batch_dims=0)", "int64[1,2]{3,4}");
  ExpectGives("GatherNd(int64[2,2]{1,2,3,4}, int64[2,1]{1,0}, batch_dims=1)", "[2,3]");
  ExpectGives(R"(ScatterNd([1,2,3], int64[1,1]{-1}, [9], reduction="none"))", "[1,2,9]");
  ExpectGives(R"(ScatterNd([1,2], int64[2,1]{0,0}, [5,6], reduction="add"))", "[12,2]");
  ExpectGives(R"(ScatterNd([1.0,2.0], int64[2,1]{1,1}, [5.0,4.0], reduction="max"))", "[1.0,5.0]");
  ExpectGives("NonZero(bool[2,2]{false,true,true,false})", "int64[2,2]{0,1,1,0}");
}

TEST(Kernels, BadIndicesAreRefused) {
  EXPECT_THAT(FailureOf("Gather([1.0,2.0], 2, axis=0)"), HasSubstr("shape-mismatch"));
  EXPECT_THAT(FailureOf("GatherElements([1.0,2.0], [-3], axis=0)"), HasSubstr("index -3"));
  EXPECT_THAT(FailureOf("GatherNd([1.0], [1], batch_dims=0)"), HasSubstr("index 1"));
  EXPECT_THAT(FailureOf(R"(ScatterNd([1.0], [1], 2.0, reduction="none"))"), HasSubstr("index 1"));
  EXPECT_THAT(FailureOf(R"(Pad([1.0], [1], [0], 0.0, axes=[0], mode="reflect"))"),
              HasSubstr("shape-mismatch"));
}

TEST(Kernels, Reductions) {
  ExpectGives("ReduceSum(int64[2,2,2]{1,2,3,4,5,6,7,8}, axes=[0,2])", "[14,22]");
  ExpectGives("ReduceProd([2.0,3.0], axes=[0], keep_dims=true)", "[6.0]");
  ExpectGives("ReduceMax(float32[2,2]{1,nan,-2,-1}, axes=[1])", "[nan,-1.0]");
  ExpectGives("ReduceMin(float32[2,2]{1,nan,-2,-1}, axes=[1])", "[nan,-2.0]");
  ExpectGives("ReduceMax(uint64[2]{1,18446744073709551615}, axes=[0])",
              "uint64{18446744073709551615}");
  ExpectGives("ArgMax([1.0,3.0,3.0], axis=0)", "1");
  ExpectGives("ArgMin([0.0,-0.0,1.0], axis=0)", "0");
  ExpectGives("CumSum(int64[3,1]{1,2,3}, axis=0, exclusive=true, reverse=true)",
              "int64[3,1]{5,3,0}");
  ExpectGives("Softmax(float32[2,2]{1000,0,1000,-inf}, axis=0)", "float32[2,2]{0.5,1,0.5,0}");
  ExpectGives("LogSoftmax([0.0,0.0], axis=0)", "[-0.6931472,-0.6931472]");
  ExpectGives("TopK([1.0,3.0,2.0,3.0], [3], axis=0, largest=true)", "[3.0,3.0,2.0], [1,3,2]");
  ExpectGives("TopK([1,3,1], [2], axis=0, largest=false)", "[1,1], [0,2]");
}

TEST(Kernels, ReductionsOfNothing) {
  ExpectGives("ReduceSum(float32[0]{}, axes=[0])", "0.0");
  ExpectGives("ReduceProd([], axes=[0])", "1");
  ExpectGives("ReduceMean(float32[0]{}, axes=[0])", "nan");
  ExpectGives("ReduceMax(float32[0]{}, axes=[0])", "-inf");
  ExpectGives("ReduceMin(int32[0]{}, axes=[0])", "int32{2147483647}");
  ExpectGives("ReduceMax(bool[0]{}, axes=[0])", "false");
}

TEST(Kernels, MatMul) {
  ExpectGives("MatMul(float32[2,1,2]{1,2,3,4}, float32[2,2]{1,2,3,4})",
              "float32[2,1,2]{7,10,15,22}");
  ExpectGives("MatMul(int32[2,1]{1,-2}, int32[1,2]{3,4}, transpose_a=true, transpose_b=true)",
              "int32[1,1]{-5}");
  ExpectGives("MatMul(float64[1,0]{}, float64[0,2]{})", "float64[1,2]{0,0}");
}

TEST(Kernels, ConvolutionsAndPools) {
  const auto window = [](int stride, int dilation, int before, int after) {
    return Cat("strides=[", stride, "], dilations=[", dilation, "], before=[", before, "], after=[",
               after, "])");
  };
  ExpectGives(
      "Conv(float32[1,1,4]{1,2,3,4}, float32[1,1,2]{1,10}, [0.5], groups=1, " + window(2, 2, 1, 1),
      "float32[1,1,2]{20.5,42.5}");
  ExpectGives("Conv(float32[1,2,1]{1,2}, float32[4,1,1]{1,2,3,4}, groups=2, " + window(1, 1, 0, 0),
              "float32[1,4,1]{1,2,6,8}");
  ExpectGives(
      "Conv(float32[1,1,2,3]{1,2,3,4,5,6}, float32[1,1,2,2]{1,10,100,1000}, groups=1, same=true, "
      "strides=[1,2], dilations=[1,1], before=[0,0], after=[0,0])",
      "float32[1,1,2,2]{5421,603,54,6}");
  ExpectGives(
      "ConvTranspose(float32[1,1,2]{1,2}, float32[1,1,3]{1,10,100}, groups=1, "
      "output_padding=[1], " +
          window(2, 1, 1, 0),
      "float32[1,1,5]{10,102,20,200,0}");
  ExpectGives("MaxPool(float32[1,1,3]{-1,-2,-3}, kernel=[2], " + window(2, 1, 1, 0),
              "float32[1,1,2]{-1,-2}");
  ExpectGives("AvgPool(float32[1,1,3]{1,2,3}, kernel=[2], " + window(2, 1, 0, 1),
              "float32[1,1,2]{1.5,3}");
}

TEST(Kernels, NoOpHasTwo) {
  for (eval::KernelTable table : eval::AllKernelTables()) {
    for (const eval::Kernel& kernel : table) {
      EXPECT_EQ(eval::FindKernel(*kernel.op), &kernel) << kernel.op->name;
    }
  }
}

}  // namespace
}  // namespace thaw
