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
};

struct Verification {
  struct Output {
    // The largest absolute differences: from the model as it was read, unless the output is random,
    // and from the user's expected value, if there is one.
    std::optional<double> error;
    std::optional<double> error_from_expected;
  };

  Tensors inputs;
  std::vector<Output> outputs;
  // Errors for the outputs that differ, with the node and the pass to blame.
  Diagnostics diagnostics;
};

// `optimized` must still have all its inputs. Refuses what cannot be verified at all.
Verification VerifyAnswers(const Module& optimized, const VerifyOptions& options);

}  // namespace thaw
