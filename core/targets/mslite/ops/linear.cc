#include "core/ir/ops.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {
namespace {

Values LowerMatMul(const Node& node, Emitter& ms) {
  return ms.As("MatMulFusion", node.inputs(),
               {{"transpose_a", node.attrs().Bool("transpose_a")},
                {"transpose_b", node.attrs().Bool("transpose_b")}});
}

constexpr Lowering kTable[] = {{.op = &op::kMatMul, .lower = LowerMatMul, .types = kF32}};

}  // namespace

Lowerings LinearLowerings() { return kTable; }

}  // namespace thaw::mslite
