// ONNX as a target.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/model_sink.h"
#include "core/ir/rewriter.h"

namespace thaw::onnx {

inline constexpr int kMinOpset = 13;
inline constexpr int kMaxOpset = 22;
inline constexpr int kDefaultOpset = 18;

struct TargetOptions {
  // 0 for kDefaultOpset, or the lowest later one that the model needs.
  int opset = 0;
  bool external_data = false;
  bool allow_float32 = false;
  std::vector<std::string> extra_domains;
  std::string file_name = "model.onnx";
  std::string producer_version;
};

// A model whose every size and refusal is known, and whose weights are still unread.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual int opset() const = 0;
  // ONNX ops, those in bodies included.
  virtual std::map<std::string, int64_t> op_counts() const = 0;
  virtual int64_t parameters() const = 0;
  // Of all files together.
  virtual int64_t byte_size() const = 0;

  // Streams the files. `progress` hears the fraction written; its calls never overlap.
  virtual absl::Status Write(ModelSink& sink, int threads,
                             const std::function<void(double)>& progress) const = 0;
};

// Rewrites `module` into what ONNX Runtime's CPU provider runs, and lays out the files. Every node
// that cannot be expressed adds an error to module.diagnostics; the plan must then not be written.
// Opaque nodes, and nodes with an operand of unknown element type, are passed over in silence.
std::unique_ptr<Plan> Lower(Module& module, const TargetOptions& options, RuleCounts& rules_fired);

}  // namespace thaw::onnx
