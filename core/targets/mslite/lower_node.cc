#include "core/targets/mslite/lower_node.h"

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/builder.h"
#include "core/targets/mslite/compose.h"

namespace thaw::mslite {

const Lowering* FindLowering(const OpDef& op) {
  static const auto by_op = [] {
    absl::flat_hash_map<const OpDef*, const Lowering*> all;
    for (const Lowerings family : AllLowerings()) {
      for (const Lowering& lowering : family) all[lowering.op] = &lowering;
    }
    return all;
  }();
  const auto found = by_op.find(&op);
  return found == by_op.end() ? nullptr : found->second;
}

Values LowerNode(const Node& node) {
  const OpDef& op = node.op();
  if (node.output_count() == 1 && !node.output().type().list && node.output().shape().is_static() &&
      IsEmpty(node.output())) {
    const Value result = node.output();
    return {Constant(node.module(), Tensor::Zeros(result.dtype(), result.shape().sizes()))};
  }
  const Lowering* lowering = FindLowering(op);
  if (lowering == nullptr) {
    if (op.decompose != nullptr) return op.decompose(node);
    Refuse(Code::kUnsupportedByTarget, Cat("MindSpore Lite has no ", op.name));
  }

  Emitter ms(node);
  const int typed = lowering->typed_operand;
  const bool is_typed = typed < node.input_count() && !node.input(typed).type().list;
  const DType dtype = is_typed ? node.input(typed).dtype() : DType::kUnknown;
  const bool has_kernel = !is_typed || lowering->types.Has(Stored(dtype));
  Values results;
  if (has_kernel) {
    results = lowering->lower != nullptr ? lowering->lower(node, ms)
                                         : ms.As(lowering->same_as, node.inputs());
  } else if (const std::optional<DType> stand_in =
                 StandIn(lowering->types, lowering->nature, Stored(dtype))) {
    return ComputeIn(*stand_in, node, typed, lowering->nature);
  }
  if (results.empty() && lowering->otherwise != nullptr) results = lowering->otherwise(node, ms);
  if (!results.empty()) return results;
  if (op.decompose != nullptr) return op.decompose(node);
  if (has_kernel) {
    Refuse(Code::kUnsupportedByTarget, Cat("MindSpore Lite has no ", op.name, " of this form"));
  }
  Refuse(Code::kUnsupportedByTarget, Cat("MindSpore Lite has no ", op.name, " for ", dtype),
         "cast the operands to another type in the model");
}

}  // namespace thaw::mslite
