// Checks that the passes kept a model's answers, by running it before and after them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/model_source.h"
#include "core/ir/module.h"
#include "core/passes/pipeline.h"
#include "core/passes/shrink.h"

namespace thaw {

struct VerifyOptions {
  // Gives the model as it was read, anew on each call.
  std::function<std::unique_ptr<Module>()> read;
  // How it was optimised.
  PipelineOptions pipeline;
  // The entries of the user's .npz file, if there is one.
  std::optional<std::vector<ModelFile>> arrays;
  // See Compare.
  double tolerance = 0;
  // How it will be made smaller.
  ShrinkOptions shrink;
};

struct Verification {
  // How far a step of Shrink moves an output: the largest absolute difference.
  struct Cost {
    std::string step;  // "fp16", "int8" or "fp16+int8".
    double error;
  };
  struct Output {
    // The largest absolute differences: from the model as it was read, unless the output is random,
    // and from the user's expected value, if there is one.
    std::optional<double> error;
    std::optional<double> error_from_expected;
    // The largest finite absolute value.
    double magnitude = 0;
    std::vector<Cost> costs;
  };

  Tensors inputs;
  std::vector<Output> outputs;
  // Errors for the outputs that differ, with the node and the pass to blame.
  Diagnostics diagnostics;
};

// `optimized` must still have all its inputs. Refuses what cannot be verified at all.
Verification VerifyAnswers(const Module& optimized, const VerifyOptions& options);

}  // namespace thaw
