// The IR as text after each step, as further files of a result.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/base/model_sink.h"

namespace thaw {

class Module;

// A dump's name is the result's, this, and a name of its own: "model.onnx.ir.02-fold.txt".
inline constexpr std::string_view kIrDumpInfix = ".ir.";

class IrDump {
 public:
  void Add(std::string_view step, const Module& module);
  absl::Status Write(std::string_view result_name, ModelSink& sink) const;

 private:
  std::vector<std::pair<std::string, std::string>> texts_;
};

}  // namespace thaw
