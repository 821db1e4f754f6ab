#include "core/tf_parser/constant_list.h"

#include "core/ir/ops/lists.h"

namespace thaw::tf {

Value ConstantList(Module& module, const AttrValue::TensorList& stored) {
  const auto number = [&](size_t value) {
    return Scalar(module, DType::kInt64, static_cast<double>(value));
  };
  Value list = NewList(stored.dtype, number(stored.elements.size()),
                       ShapeHint(module, stored.element_shape));
  for (size_t i = 0; i < stored.elements.size(); ++i) {
    if (const std::optional<Tensor>& element = stored.elements[i]) {
      list = ListSet(list, number(i), Constant(module, *element), /*grows=*/false);
    }
  }
  return list;
}

}  // namespace thaw::tf
