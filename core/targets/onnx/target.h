// ONNX as a target.
#pragma once

#include <string>
#include <vector>

#include "core/ir/module.h"
#include "core/targets/plan.h"

namespace thaw::onnx {

inline constexpr int kMinOpset = 13;
inline constexpr int kMaxOpset = 22;
inline constexpr int kDefaultOpset = 18;

struct TargetOptions {
  // 0 for kDefaultOpset, or the lowest later one that the model needs.
  int opset = 0;
  bool external_data = false;
  // Ops that stay float16 where the runtime has only a float32 kernel, which it then casts around.
  bool (*stays_float16)(const OpDef& op) = nullptr;
  std::vector<std::string> extra_domains;
  // Patterns of the name scopes that become local functions; see ScopePattern.
  std::vector<std::string> outline;
  std::string file_name = "model.onnx";
  std::string producer_version;
};

// As Target::Lower, for ONNX Runtime's CPU provider.
Plan Lower(Module& module, const TargetOptions& options);

}  // namespace thaw::onnx
