// The format that the options choose.
#pragma once

#include <string>
#include <string_view>

#include "core/ir/rewriter.h"
#include "core/targets/plan.h"
#include "thaw/v1/options.pb.h"

namespace thaw {

class Target {
 public:
  // Refuses options that are wrong in themselves, or for the format. They must outlive this.
  explicit Target(const v1::ConvertOptions& options);

  // Such as "onnx".
  std::string_view name() const;
  // Such as ".onnx".
  std::string_view extension() const;
  // The name that the options give the result.
  std::string file_name() const;

  // Rewrites `module` into what the format's runtime runs, and lays out the files. Every node that
  // cannot be expressed adds an error to module.diagnostics; the plan must then not be written.
  // Opaque nodes, and nodes with an operand of unknown element type, are passed over in silence.
  Plan Lower(Module& module, const std::string& file_name, RuleCounts& rules_fired) const;

 private:
  const v1::ConvertOptions& options_;
};

inline constexpr v1::Format kAllFormats[] = {v1::FORMAT_ONNX, v1::FORMAT_MSLITE};
// `options` for `format`, without those that only another format has.
v1::ConvertOptions OptionsFor(v1::Format format, v1::ConvertOptions options);

// The operator domains that extra_domains may name.
std::vector<std::string> KnownExtraDomains();

}  // namespace thaw
