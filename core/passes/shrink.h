// Makes a model smaller at some cost in accuracy; see docs/smaller.md.
#pragma once

#include "core/ir/module.h"

namespace thaw {

struct ShrinkOptions {
  bool float16 = false;
  bool int8 = false;
  // For a runtime that decodes weights as it loads them: they stay float32 constants, with the
  // compact forms of core/ir/compact.h. Otherwise nodes decode them, and layers compute in float16.
  bool only_storage = false;
  // For reading the weights. The result does not depend on it.
  int threads = 1;
};

// Adds an error to module.diagnostics for each weight that is out of range. Without only_storage,
// no rewriter may run afterwards: it would fold the decoding.
void Shrink(Module& module, const ShrinkOptions& options);

}  // namespace thaw
