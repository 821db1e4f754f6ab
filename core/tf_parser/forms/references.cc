#include "core/tf_parser/forms/references.h"

namespace thaw::tf {

std::string_view NodeNameOf(std::string_view input) {
  if (input.starts_with('^')) input.remove_prefix(1);
  return input.substr(0, input.find(':'));
}

std::string_view CalleeOf(const NodeDef& node) {
  if (node.op != "StatefulPartitionedCall" && node.op != "PartitionedCall") return {};
  const AttrValue* function = FindAttr(node.attrs, "f");
  return function == nullptr ? std::string_view() : function->Function().name;
}

}  // namespace thaw::tf
