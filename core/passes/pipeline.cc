#include "core/passes/pipeline.h"

#include <algorithm>
#include <array>

#include "core/base/nearest_name.h"
#include "core/base/text.h"
#include "core/passes/layout.h"
#include "core/passes/recurrent.h"
#include "core/passes/sizes.h"
#include "core/passes/split_complex.h"
#include "core/passes/twins.h"

namespace thaw {
namespace {

int64_t SplitComplexPass(Module& module) {
  SplitComplex(module);
  return 0;
}

constexpr auto kPasses = std::to_array<Pass>({
    {.name = "split-complex",
     .summary = "Computes complex numbers as real and imaginary parts",
     .walk = SplitComplexPass,
     .is_required = true},
    {"loops", "Removes constant branches and unused or invariant loop variables, and counts trips",
     LoopRules},
    {"lists", "Turns the lists that loops read and fill in order into gathers and scans",
     ListRules},
    {"dilation", "Turns a convolution between SpaceToBatch and BatchToSpace into a dilated one",
     DilationRules},
    {"upsampling", "Turns repeated rows and columns into a nearest-neighbour resize",
     UpsamplingRules},
    {"algebra", "Identities of elementwise ops that keep NaN and infinity", AlgebraRules},
    {"reshapes", "Merges, fixes and removes reshapes", ReshapeRules},
    {"dropout", "Removes dropout that keeps everything", DropoutRules},
    {"norms", "Recognises layer, instance, group, RMS and L2 normalisation", NormRules},
    {"norm-weights", "Folds scales and shifts into normalisations", NormWeightRules},
    {"activations", "Recognises GELU, swish, hard swish, hard sigmoid, PReLU and leaky ReLU",
     ActivationRules},
    {"recurrent", "Turns the loops of recurrent layers into LSTM, GRU and RNN nodes",
     RecurrentRules},
    {"slices", "Moves slices up, so that what they throw away is not computed", SliceRules},
    {"attention", "Recognises scaled dot-product attention", AttentionRules},
    {"channel-affine", "Joins a scale and a shift by channel", ChannelAffineRules},
    {"transposes", "Merges transposes, and moves them past biases and activations", TransposeRules},
    {"weights", "Folds batch norm, biases, scales and padding into convolutions and products",
     WeightRules},
    {.name = "layout",
     .summary = "Moves groups of ops into the order of axes that needs the fewest transposes",
     .walk = PropagateLayouts},
    {"last-transposes", "Turns transposes into reshapes, or folds them into products",
     LastTransposeRules},
    {.name = "sizes",
     .summary = "Computes open sizes from the first tensor that has them",
     .walk = RebuildSizes},
    {.name = "twin-nodes", .summary = "Merges equal nodes", .walk = MergeTwinNodes},
    {.name = "twins",
     .summary = "Merges equal nodes, and stores equal weights once",
     .walk = MergeTwins},
});

class Pipeline {
 public:
  Pipeline(Module& module, const PipelineOptions& options, RuleCounts& counts)
      : module_(module), options_(options), counts_(counts) {
    for (const std::string& name : options.disabled) CheckCanDisable(name);
  }

  void Run() {
    Rewrite("simplify",
            {"loops", "lists", "dilation", "upsampling", "dropout", "algebra", "reshapes"});
    Walk("split-complex");
    Walk("sizes");
    // Layers are recognised by values that they use twice.
    Walk("twin-nodes");
    Rewrite("fuse", {"norms", "activations", "algebra"});
    Rewrite("recurrent", {"loops", "recurrent", "algebra", "reshapes", "transposes"});
    const auto fold = [&](std::string_view step) {
      Rewrite(step, {"algebra", "reshapes", "transposes", "weights", "norm-weights", "slices"});
    };
    fold("fold");
    // Moving one group may make moving its neighbour pay.
    constexpr int kMostRounds = 4;
    for (int round = 0; round < kMostRounds && Walk("layout"); ++round) fold("fold");
    Walk("sizes");
    Rewrite("finish",
            {"loops", "algebra", "reshapes", "last-transposes", "attention", "channel-affine"});
    Walk("twins");
  }

 private:
  static const Pass& Named(std::string_view name) {
    return *std::find_if(kPasses.begin(), kPasses.end(),
                         [&](const Pass& pass) { return pass.name == name; });
  }

  static void CheckCanDisable(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Pass& pass : kPasses) {
      if (pass.name == name && pass.is_required)
        Refuse(Code::kInvalidOption, Cat("the pass '", name, "' is required"));
      names.push_back(pass.name);
      for (const Rule& rule : pass.rules == nullptr ? Rules() : pass.rules())
        names.push_back(rule.name);
    }
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      Refuse(Code::kInvalidOption,
             Cat("there is no pass '", name, "'; ", SuggestNearest(name, names)),
             "run 'thaw passes' to list them");
    }
  }

  bool IsDisabled(std::string_view name) const {
    return std::find(options_.disabled.begin(), options_.disabled.end(), name) !=
           options_.disabled.end();
  }

  bool IsOn(const Pass& pass) const {
    return pass.is_required || (!options_.only_required && !IsDisabled(pass.name));
  }

  // The rules of these passes, on one worklist.
  void Rewrite(std::string_view step, std::initializer_list<std::string_view> passes) {
    Rules rules;
    for (const std::string_view name : passes) {
      if (!IsOn(Named(name))) continue;
      for (Rule& rule : Named(name).rules()) {
        if (!IsDisabled(rule.name)) rules.push_back(std::move(rule));
      }
    }
    if (rules.empty()) return;
    Rewriter::Run(module_, rules, counts_);
    if (options_.after_step) options_.after_step(step);
  }

  // Tells whether it changed anything.
  bool Walk(std::string_view name) {
    if (!IsOn(Named(name))) return false;
    module_.main().Sweep();
    const int64_t edits = Named(name).walk(module_);
    if (edits > 0) counts_[std::string(name)] += edits;
    if (options_.after_step) options_.after_step(name);
    return edits > 0;
  }

  Module& module_;
  const PipelineOptions& options_;
  RuleCounts& counts_;
};

}  // namespace

std::span<const Pass> AllPasses() { return kPasses; }

void Optimize(Module& module, const PipelineOptions& options, RuleCounts& counts) {
  Pipeline(module, options, counts).Run();
}

}  // namespace thaw
