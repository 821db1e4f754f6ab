#include "core/base/status.h"

#include <string>

#include "absl/strings/cord.h"

namespace thaw {
namespace {

// The payload is the code as one byte, then the remedy.
constexpr const char* kPayload = "thaw/diagnostic";

}  // namespace

absl::Status StatusOf(const Diagnostic& diagnostic) {
  absl::Status status = absl::InvalidArgumentError(diagnostic.message);
  status.SetPayload(kPayload, absl::Cord(static_cast<char>(diagnostic.code) + diagnostic.remedy));
  return status;
}

Diagnostic DiagnosticOf(const absl::Status& status, Code otherwise) {
  Diagnostic diagnostic{.code = otherwise, .message = std::string(status.message())};
  if (const auto payload = status.GetPayload(kPayload)) {
    const std::string bytes(*payload);
    diagnostic.code = static_cast<Code>(bytes.front());
    diagnostic.remedy = bytes.substr(1);
  }
  if (diagnostic.remedy.empty()) diagnostic.remedy = UsualRemedy(diagnostic.code);
  return diagnostic;
}

}  // namespace thaw
