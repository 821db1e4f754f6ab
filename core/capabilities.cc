// The part of convert.h that tells what this version can do.
#include "core/convert.h"
#include "core/passes/pipeline.h"
#include "core/target.h"
#include "core/targets/onnx/target.h"
#include "core/tf_parser/registry.h"

namespace thaw {

std::vector<PassInfo> ListPasses() {
  std::vector<PassInfo> passes;
  for (const Pass& pass : AllPasses()) {
    passes.push_back({std::string(pass.name), std::string(pass.summary), pass.is_required});
    for (const Rule& rule : pass.rules == nullptr ? Rules() : pass.rules()) {
      passes.back().rules.emplace_back(rule.name);
    }
  }
  return passes;
}

Capabilities GetCapabilities() {
  Capabilities capabilities = {THAW_VERSION, onnx::kMinOpset, onnx::kMaxOpset, onnx::kDefaultOpset,
                               KnownExtraDomains()};
  capabilities.formats.assign(std::begin(kAllFormats), std::end(kAllFormats));
  for (const auto& [op, translator] : tf::AllTranslators()) {
    if (translator->translate != nullptr) capabilities.ops.emplace_back(op);
  }
  return capabilities;
}

}  // namespace thaw
