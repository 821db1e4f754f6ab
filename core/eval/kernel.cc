#include "core/eval/kernel.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/infer.h"

namespace thaw::eval {

const Kernel* FindKernel(const OpDef& op) {
  static const auto kByOp = [] {
    std::unordered_map<const OpDef*, const Kernel*> by_op;
    for (KernelTable table : AllKernelTables()) {
      for (const Kernel& kernel : table) by_op.emplace(kernel.op, &kernel);
    }
    return by_op;
  }();
  const auto found = kByOp.find(&op);
  return found == kByOp.end() ? nullptr : found->second;
}

double NoWork(const Node& /*node*/, const Tensors& /*in*/) { return 0; }

double ResultElements(const Node& node, const Tensors& /*in*/) {
  return static_cast<double>(Product(ResultDims(node)));
}

Ints ResultDims(const Node& node, int index) {
  const Shape& shape = node.output(index).shape();
  Expect(node, shape.is_static(), "its operands give the result no shape");
  return shape.sizes();
}

int64_t CheckedSize(const Ints& dims) {
  const int64_t size = Product(dims);
  if (size > Tensor::kMaxMaterialized) {
    Refuse(Code::kLimitExceeded,
           Cat("a tensor of shape ", ToString(dims), " is too large to evaluate"));
  }
  return size;
}

int AxisOf(const Node& node, const Tensor& x) {
  return Shape::Of(x.dims()).Axis(node.attrs().Int("axis"));
}

Ints Part(const Ints& values, size_t first, size_t end) {
  const auto part = std::span(values).subspan(first, std::min(end, values.size()) - first);
  return {part.begin(), part.end()};
}

Tensor Computed(const Tensor& x) {
  if (x.dtype() == DType::kString || x.stored_bytes()) return x;
  return Tensor::View(x.dtype(), x.dims(), x.Bytes());
}

}  // namespace thaw::eval
