// What thaw says about a model, and how a step refuses one.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace thaw {

enum class Severity : uint8_t { kInfo, kWarning, kError };

// The names of these codes are stable; docs/diagnostics.md explains each.
enum class Code : uint8_t {
  kUnreadableFile,       // A file is missing or cannot be opened.
  kForeignFormat,        // The file is something other than a TensorFlow graph.
  kMalformedModel,       // The file is empty, truncated, or breaks TensorFlow's rules.
  kBadChecksum,          // Stored bytes do not match their checksum.
  kUnsafePath,           // A path inside the model is a link or leaves the model.
  kCycle,                // Nodes or functions depend on themselves.
  kUnknownName,          // An option names something that the model does not have.
  kAmbiguousChoice,      // Several tags, signatures or files fit.
  kInvalidOption,        // An option is wrong in itself, or does not fit the model.
  kMissingInput,         // The outputs need a placeholder that is not among the inputs.
  kInputPipeline,        // The graph parses, decodes or dequeues its own input.
  kUnfrozenVariable,     // A variable or table has no value.
  kCarriedState,         // A variable's value carries from one run to the next.
  kUnsupportedOp,        // The op has no translation.
  kUnsupportedForm,      // The op has one, but not for these attributes, types or arguments.
  kUnknownRank,          // The translation needs a rank or a size that is not known.
  kShapeMismatch,        // Operands do not fit each other.
  kUnsupportedByTarget,  // The target format or its runtime cannot express the node.
  kOutOfRange,           // A weight does not fit the smaller type that was asked for.
  kApproximated,         // On request, a node is computed less exactly than TensorFlow does.
  kLimitExceeded,        // The model is past a stated limit.
  kWriteFailed,          // The result cannot be written.
  kInternal,             // A fault in thaw.
};

// Such as "unsupported-op".
std::string_view ToString(Code code);

struct Diagnostic {
  Severity severity = Severity::kError;
  Code code = Code::kInternal;
  std::string message;  // Starts in lower case and has no full stop.
  std::string remedy;   // When empty, the code's usual remedy is shown.
  std::string node;     // The TensorFlow node and its op, when the finding is about one.
  std::string op;
};

using Diagnostics = std::vector<Diagnostic>;

// What to do about `code` when a diagnostic has nothing more particular to say.
std::string_view UsualRemedy(Code code);

// Unwinds to the nearest place that can go on: the next node, or the end of the conversion. It
// never leaves the core, whose interface returns absl::Status.
class Refusal : public std::exception {
 public:
  explicit Refusal(Diagnostic diagnostic);
  const char* what() const noexcept override { return diagnostic_.message.c_str(); }
  const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

[[noreturn]] void Refuse(Code code, std::string_view message, std::string_view remedy = {});

}  // namespace thaw
