// The core's interface: one model in, one model and a report out.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/limits.h"
#include "core/base/model_sink.h"
#include "core/base/model_source.h"
#include "thaw/v1/options.pb.h"
#include "thaw/v1/report.pb.h"

namespace thaw {

namespace tf {
struct Translator;
}  // namespace tf

// Hears of a conversion as it goes. Calls never overlap, but may come from any thread.
class Listener {
 public:
  virtual ~Listener() = default;
  // `stage` is "read", "translate", "optimize", "verify", "lower" or "write"; `fraction` is the
  // part of that stage that is done.
  virtual void OnProgress(std::string_view /*stage*/, double /*fraction*/) {}
  virtual void OnDiagnostic(const v1::Diagnostic& /*diagnostic*/) {}
  // When Convert fails, last of all: the report as far as the conversion got.
  virtual void OnRefusal(const v1::Report& /*report*/) {}
};

// What the host gives a conversion.
struct Environment {
  Limits limits;
  // Threads that write the weights, the caller's included. The result does not depend on it.
  int threads = 1;
  // Opens an empty, unnamed, writable file and returns a descriptor that the core closes. Called at
  // most twice, to unpack an archive and the data to verify on. When empty, those are refused.
  std::function<absl::StatusOr<int>()> open_scratch_file;
  // The host's own translators, which go before thaw's.
  std::span<const tf::Translator* const> translators;
};

// Converts a model; with ConvertOptions.split, into a manifest and the parts that it names. The
// listener hears every diagnostic, and a report repeats them. Errors:
//   INVALID_ARGUMENT    the model, or the options for it, were refused
//   RESOURCE_EXHAUSTED  the model is past a limit, or memory ran out
//   INTERNAL            a fault in thaw
// or the sink's own status. Each comes with at least one error diagnostic.
absl::StatusOr<v1::Report> Convert(const ModelSource& source, const v1::ConvertOptions& options,
                                   ModelSink& sink, Listener& listener,
                                   const Environment& environment = {});

// Describes a model, and all that Convert would refuse in it. Fails as Convert does, but only when
// the model cannot be read at all; then alone the listener hears the diagnostics.
absl::StatusOr<v1::Inspection> Inspect(const ModelSource& source, const v1::ConvertOptions& options,
                                       bool with_graph_json, Listener& listener,
                                       const Environment& environment = {});

struct PassInfo {
  std::string name;
  std::string summary;
  bool is_required = false;
  std::vector<std::string> rules;
};

// The passes in their order. ConvertOptions.disabled_passes takes their names and their rules'.
std::vector<PassInfo> ListPasses();

struct Capabilities {
  std::string version;
  int min_opset = 0;
  int max_opset = 0;
  int default_opset = 0;
  std::vector<std::string> extra_domains;
  // The TensorFlow ops that are translated or consumed, sorted.
  std::vector<std::string> ops;
  std::vector<v1::Format> formats;
};

Capabilities GetCapabilities();

}  // namespace thaw
