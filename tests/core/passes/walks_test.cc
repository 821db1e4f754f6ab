// The passes that walk the whole module, and the pipeline on random graphs.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/ir/ops.h"
#include "core/ir/verifier.h"
#include "core/passes/layout.h"
#include "core/passes/pipeline.h"
#include "core/passes/sizes.h"
#include "core/passes/twins.h"
#include "tests/core/passes/rule_testing.h"

namespace thaw {
namespace {

void ExpectWalk(int64_t (*walk)(Module&), const std::string& before, const std::string& after) {
  const auto module = Parsed(before, FoldConstants);
  EXPECT_EQ(walk(*module) > 0, before != after);
  RuleCounts counts;
  Rewriter::Run(*module, RuleNamed(TransposeRules(), "merge-transposes"), counts);
  Verify(*module);
  EXPECT_EQ(ToText(*module, TypesShown::kNone), ToText(*Parsed(after), TypesShown::kNone));
}

TEST(Layout, MovesAGroupWhenThatSavesTransposes) {
  const std::string inputs = "input %x: float32[n,3,4] input %z: float32[n,3,4] ";
  ExpectWalk(PropagateLayouts,
             inputs +
                 "%a = Transpose(%x, perm=[0,2,1]) %b = Transpose(%z, perm=[0,2,1]) %c = "
                 "Concat(%a, %b, axis=2)"
                 " %r = ReduceSum(%c, axes=[1], keep_dims=false) %y = Transpose(%c, perm=[0,2,1]) "
                 "return %y, %r",
             inputs +
                 "%y = Concat(%x, %z, axis=1) %r = ReduceSum(%y, axes=[2], keep_dims=false) return "
                 "%y, %r");
  const std::string growing =
      inputs + "%a = Transpose(%x, perm=[0,2,1]) %y = Concat(%a, %a, axis=2) return %y";
  ExpectWalk(PropagateLayouts, growing, growing);
}

TEST(Twins, MergesEqualNodesAndWeightsButNoRandomOnes) {
  const std::string x = "input %x: float32[2] ";
  ExpectWalk(MergeTwins, x + "%a = Add(%x, [1.0,2.0]) %b = Add([1.0,2.0], %x) return %a, %b",
             x + "%a = Add(%x, [1.0,2.0]) return %a, %a");
  const std::string different =
      x +
      "%s = Shape(%x) %a = RandomUniform(%s, dtype=float32) %b = RandomUniform(%s, dtype=float32)"
      " %c = Mul(%x, 0.0) %d = Mul(%x, -0.0) return %a, %b, %c, %d";
  ExpectWalk(MergeTwins, different, different);
}

TEST(Sizes, ComeFromTheFirstTensorThatHasThem) {
  const std::string x = "input %x: float32[n,2] ";
  ExpectWalk(
      RebuildSizes,
      x + "%e = Exp(%x) %s = Shape(%e) %c = Cast(%s, to=int32) %y = Cast(%c, to=int64) return %y",
      x + "%y = Shape(%x) return %y");
}

// Grows a graph of ops that the passes move and merge, with shared values and open sizes.
class RandomGraph {
 public:
  RandomGraph(Module& module, int seed) : module_(module), random_(seed) {
    Dims dims = {Number(0, 1) == 0 ? module.NewSymbol("n") : Dim(kBatch), 4, 6, 2};
    module.input_names = {"x"};
    values_ = {module.main().AddParameter({DType::kFloat32, dims})};
    for (int64_t steps = Number(4, 20); steps > 0; --steps) {
      const Value next = Step(Recent());
      const bool is_small =
          next.rank() >= 2 && next.rank() <= 5 && next.shape().elements().size() <= 2000;
      if (is_small && next.shape().elements() != 0) values_.push_back(next);
    }
    module.main().SetResults({values_.back(), Recent()});
    module.output_names = {"y", "z"};
  }

  Tensor Input() { return Reals({kBatch, 4, 6, 2}); }

 private:
  static constexpr int64_t kBatch = 3;

  // The standard's distributions differ between libraries.
  int64_t Number(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  Value Recent() {
    return values_[std::max(Number(0, std::ssize(values_) - 1),
                            std::ssize(values_) - Number(1, 3))];
  }

  Tensor Reals(const Ints& dims) {
    std::vector<double> reals(Product(dims));
    for (double& real : reals) real = static_cast<double>(Number(-16, 16)) / 16;
    return Tensor::FromDoubles(DType::kFloat32, dims, reals);
  }
  Value Weights(const Ints& dims) { return Constant(module_, Reals(dims)); }

  Value Broadcasting(Value x) {
    Ints sizes = x.shape().sizes();
    for (int64_t& size : sizes) size = size < 0 || Number(0, 2) > 0 ? 1 : size;
    return Weights(Ints(sizes.begin() + Number(0, x.rank()), sizes.end()));
  }

  Value Sibling(Value x) {
    const auto same = std::find_if(values_.begin(), values_.end(),
                                   [&](Value other) { return other.shape() == x.shape(); });
    return *same;
  }

  Value Step(Value x) {
    const int64_t axis = Number(0, x.rank() - 1);
    const int64_t size = x.shape().sizes()[axis];
    switch (Number(0, 17)) {
      case 0:
        return x * Broadcasting(x);
      case 1:
        return x + Broadcasting(x);
      case 2:
        return Number(0, 1) == 0 ? Tanh(x) : Relu(x);
      case 3:
        return x - Sibling(x);
      case 4:
      case 5:
        return MoveAxis(x, axis, Number(0, x.rank() - 1));
      case 6:
        return SliceAxis(x, axis, Number(-1, 0), kToEnd, Number(1, 3));
      case 7:
        return At(x, Number(-1, 0), axis);
      case 8:
        return Concat({x, Sibling(x)}, axis);
      case 9:
        return Softmax(x, axis);
      case 10:
        return ReduceMean(x, {axis}, Number(0, 1) == 0);
      case 11:
        return Pad(x, {Number(0, 1)}, {Number(0, 2)}, {axis});
      case 12:
        return Unsqueeze(x, {axis});
      case 13:
        return Reshape(x, {ShapeOf(x, 0, axis), -1});
      case 14:
        return size > 0 && size % 2 == 0
                   ? Reshape(x, {ShapeOf(x, 0, axis), 2, size / 2, ShapeOf(x, axis + 1)})
                   : Reverse(x, {axis});
      case 15:
        return x.dim(-1).is_static() ? MatMul(x, Weights({x.dim(-1).size(), Number(1, 4)})) : x;
      case 16:
        return Gather(x, Constant(module_, Tensor::Vector({-1, 0})), axis);
      default:
        if (x.rank() != 4 || !x.dim(1).is_static()) return x;
        return Conv(x, Weights({4, x.dim(1).size(), 2, 1}), {}, {.same = true});
    }
  }

  Module& module_;
  std::mt19937 random_;
  Values values_;
};

TEST(Pipeline, KeepsTheValuesOfRandomGraphs) {
  RuleCounts counts;
  for (int seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    Module module(FoldConstants, {.max_nodes = 10'000});
    const Tensor input = RandomGraph(module, seed).Input();
    SCOPED_TRACE(Cat("seed ", seed, "\n", ToText(module)));
    const Tensors expected = Evaluate(module, {input});
    const PipelineOptions options = {
        .after_step = [&](std::string_view /*step*/) { Verify(module); }};
    ASSERT_EQ(RefusalOf([&] { Optimize(module, options, counts); }), "") << ToText(module);
    const Tensors found = Evaluate(module, {input});
    for (size_t i = 0; i < expected.size(); ++i) ExpectClose(found[i], expected[i]);
  }
  for (const char* rule : {"hoist-slice", "layout", "fold-scale-into-conv", "merge-reshapes"})
    EXPECT_GT(counts[rule], 0) << rule;
}

}  // namespace
}  // namespace thaw
