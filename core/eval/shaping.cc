#include "core/ir/ops/shaping.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/eval/kernel.h"
#include "core/ir/infer.h"

namespace thaw::eval {
namespace {

Tensors ShapeKernel(const Node& /*node*/, const Tensors& in) {
  return {Tensor::Vector(in[0].dims())};
}

Tensors ReshapeKernel(const Node& node, const Tensors& in) {
  const Tensor& x = in[0];
  Ints dims = in[1].Integers();
  if (node.attrs().Bool("zero_copies")) {
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] != 0) continue;
      Expect(node, axis < x.dims().size(), "a 0 has no size to copy");
      dims[axis] = x.dims()[axis];
    }
  }
  const auto rest = std::find(dims.begin(), dims.end(), -1);
  if (rest != dims.end()) *rest = 1;
  Expect(node, std::all_of(dims.begin(), dims.end(), [](int64_t size) { return size >= 0; }),
         "a size is negative");
  if (rest != dims.end()) {
    // Beside a 0, sizes of 0 are left out on both sides.
    Ints from = x.dims();
    Ints to = dims;
    if (std::erase(to, 0) > 0) std::erase(from, 0);
    *rest = Product(from) / Product(to);
  }
  Expect(node, Product(dims) == x.size(), "the shape has another number of elements");
  return {x.Reshaped(dims)};
}

Tensors ToResultShape(const Node& node, const Tensors& in) {
  return {in[0].Reshaped(ResultDims(node))};
}

Tensors TransposeKernel(const Node& node, const Tensors& in) {
  return {in[0].Transposed(node.attrs().IntList("perm"))};
}

Tensors ExpandKernel(const Node& node, const Tensors& in) {
  return {in[0].BroadcastTo(ResultDims(node))};
}

// Of floats, as TensorFlow counts: in their own precision.
double RangeLength(const Node& node, const Tensors& in) {
  const DType dtype = in[0].dtype();
  Expect(node, in[2].Doubles()[0] != 0, "the step is 0");
  if (IsFloat(dtype)) {
    const double steps = in[1]
                             .Combined(Tensor::Arithmetic::kSub, in[0])
                             .Combined(Tensor::Arithmetic::kDiv, in[2])
                             .Doubles()[0];
    Expect(node, !std::isnan(steps), "the length is not a number");
    return std::max(std::ceil(steps), 0.0);
  }
  int64_t low = in[0].Integers()[0];
  int64_t high = in[1].Integers()[0];
  auto step = static_cast<uint64_t>(in[2].Integers()[0]);
  if (in[2].Doubles()[0] < 0) {
    std::swap(low, high);
    step = -step;
  }
  if (IsSigned(dtype) ? high <= low : static_cast<uint64_t>(high) <= static_cast<uint64_t>(low)) {
    return 0;
  }
  const uint64_t length = (static_cast<uint64_t>(high) - low - 1) / step + 1;
  return static_cast<double>(length);
}

Tensors RangeKernel(const Node& node, const Tensors& in) {
  constexpr double kHuge = 0x1p62;
  const Ints dims = {static_cast<int64_t>(std::min(RangeLength(node, in), kHuge))};
  const DType dtype = in[0].dtype();
  Ints values = Iota(0, CheckedSize(dims));
  if (IsFloat(dtype)) {
    return {Tensor::FromInts(dtype, dims, values)
                .Combined(Tensor::Arithmetic::kMul, in[2])
                .Combined(Tensor::Arithmetic::kAdd, in[0])};
  }
  const auto start = static_cast<uint64_t>(in[0].Integers()[0]);
  const auto step = static_cast<uint64_t>(in[2].Integers()[0]);
  for (int64_t& value : values) value = static_cast<int64_t>(start + value * step);
  return {Tensor::FromInts(dtype, dims, values)};
}

constexpr auto kKernels = std::to_array<Kernel>({
    {&op::kShape, ShapeKernel, NoWork},
    {&op::kReshape, ReshapeKernel, NoWork},
    {&op::kSqueeze, ToResultShape, NoWork},
    {&op::kUnsqueeze, ToResultShape, NoWork},
    {&op::kTranspose, TransposeKernel, NoWork},
    {&op::kExpand, ExpandKernel},
    {&op::kRange, RangeKernel, RangeLength},
});

}  // namespace

KernelTable ShapingKernels() { return kKernels; }

}  // namespace thaw::eval
