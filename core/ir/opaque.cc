#include "core/ir/opaque.h"

#include <utility>

#include "core/ir/ops/control.h"

namespace thaw {

Node& MakeOpaque(Module& module, const std::optional<Diagnostic>& cause, const Values& inputs,
                 Types types, Attributes attributes) {
  if (cause) {
    attributes = attributes.With({"code", static_cast<int>(cause->code)})
                     .With({"message", cause->message})
                     .With({"remedy", cause->remedy});
  }
  return module.NewNode(op::kOpaque, inputs, std::move(attributes), {}, std::move(types));
}

Diagnostics OpaqueCauses(const Module& module) {
  Diagnostics causes;
  const Node* first = nullptr;
  for (const Node* node : module.main().OrderedWithBodies()) {
    if (!node->Is(op::kOpaque)) continue;
    if (first == nullptr) first = node;
    const Attributes& attrs = node->attrs();
    if (!attrs.Has("code")) continue;
    causes.push_back(module.About(*node, {.code = static_cast<Code>(attrs.Int("code")),
                                          .message = attrs.String("message"),
                                          .remedy = attrs.String("remedy")}));
  }
  if (first != nullptr && causes.empty()) {
    causes.push_back(module.About(*first, {.code = Code::kUnsupportedForm,
                                           .message = "the type of an operand is not known"}));
  }
  return causes;
}

}  // namespace thaw
