#include "core/passes/pipeline.h"

#include "core/passes/rules.h"
#include "core/passes/split_complex.h"

namespace thaw {

void Optimize(Module& module, RuleCounts& counts) {
  Rewriter::Run(module, {}, counts);
  SplitComplex(module);
}

}  // namespace thaw
