// Passing absl::Status on, and carrying a diagnostic in one.
#pragma once

#include "absl/status/status.h"
#include "core/base/diagnostic.h"

#define THAW_RETURN_IF_ERROR(expression)                                                \
  do {                                                                                  \
    if (absl::Status thaw_status = (expression); !thaw_status.ok()) return thaw_status; \
  } while (false)

namespace thaw {

// INVALID_ARGUMENT with the diagnostic's message, from which DiagnosticOf gets its code and remedy.
absl::Status StatusOf(const Diagnostic& diagnostic);

// A failure as an error with a remedy. It has the code `otherwise` unless StatusOf made it.
Diagnostic DiagnosticOf(const absl::Status& status, Code otherwise);

}  // namespace thaw
