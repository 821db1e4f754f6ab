#include "core/ir/ops/linear.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/infer.h"
#include "core/ir/ops/elementwise.h"
#include "core/ir/ops/movement.h"
#include "core/ir/ops/shaping.h"

namespace thaw {
namespace {

// Keeps the arithmetic on a window's numbers far from overflow.
constexpr int64_t kMaxWindowNumber = 1 << 24;

Types InferMatMul(const Node& node) {
  const DType dtype = SharedDType(node, node.inputs());
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (!a.has_rank() || !b.has_rank()) return OneResult(dtype, {});
  Expect(node, a.rank() >= 2 && b.rank() >= 2, "needs matrices");
  const bool transpose_a = node.attrs().Bool("transpose_a");
  const bool transpose_b = node.attrs().Bool("transpose_b");
  const Dim a_depth = a.dim(transpose_a ? -2 : -1);
  const Dim b_depth = b.dim(transpose_b ? -1 : -2);
  if (a_depth.is_static() && b_depth.is_static() && a_depth != b_depth) {
    Expect(node, false, Cat("cannot multiply ", a.shape(), " by ", b.shape()));
  }
  const auto batch = [](Value x) {
    return Dims(x.shape().dims().begin(), x.shape().dims().end() - 2);
  };
  Dims dims = Broadcast(batch(a), batch(b)).dims();
  dims.push_back(a.dim(transpose_a ? -1 : -2));
  dims.push_back(b.dim(transpose_b ? -2 : -1));
  return OneResult(dtype, std::move(dims));
}

void CheckNumbers(const Ints& numbers, size_t count, int64_t lowest, std::string_view what) {
  const bool in_range = std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) {
    return number >= lowest && number <= kMaxWindowNumber;
  });
  if (numbers.size() != count || !in_range) {
    Refuse(Code::kShapeMismatch,
           Cat("the ", what, " ", numbers, " do not fit ", count, " spatial axes"));
  }
}

// `window` with every list filled in and checked.
Window Completed(Window window, const Ints& kernel) {
  const size_t count = kernel.size();
  const auto complete = [&](Ints& numbers, int64_t lowest, std::string_view what) {
    if (numbers.empty()) numbers.assign(count, lowest);
    CheckNumbers(numbers, count, lowest, what);
  };
  CheckNumbers(kernel, std::max<size_t>(count, 1), 1, "kernel sizes");
  complete(window.strides, 1, "strides");
  complete(window.dilations, 1, "dilations");
  complete(window.before, 0, "paddings");
  complete(window.after, 0, "paddings");
  return window;
}

// The positions that a dilated kernel spans.
int64_t Span(const Window& window, const Ints& kernel, size_t axis) {
  return (kernel[axis] - 1) * window.dilations[axis] + 1;
}

Ints KernelOf(Value weights) {
  const Ints sizes = weights.shape().sizes();
  if (sizes.size() < 3) Refuse(Code::kShapeMismatch, "a convolution's weights have too few axes");
  Ints kernel(sizes.begin() + 2, sizes.end());
  if (Contains(kernel, -1)) Refuse(Code::kUnknownRank, "the size of the kernel is not known");
  return kernel;
}

// The shape of operand 0, which has a batch, channels and one axis for each of the kernel's.
Shape ImageShape(const Node& node, const Ints& kernel) {
  return Unify(node.input(0).shape(), Shape::OfRank(static_cast<int>(kernel.size()) + 2));
}

Shape SlidShape(const Node& node, const Ints& kernel) {
  const Window window = Completed(WindowOf(node), kernel);
  Shape shape = ImageShape(node, kernel);
  for (size_t i = 0; i < kernel.size(); ++i) {
    Dim& size = shape[static_cast<int64_t>(i) + 2];
    const int64_t stride = window.strides[i];
    const int64_t growth =
        window.same ? 0 : window.before[i] + window.after[i] - Span(window, kernel, i) + 1;
    const Dim positions = size + growth;
    const Dim rounded_up = positions + (stride - 1);
    if (rounded_up.is_static()) {
      Expect(node, rounded_up.size() >= 0, "the kernel is larger than the input");
      size = rounded_up.size() / stride;
    } else {
      size = positions / stride;
    }
  }
  return shape;
}

Dim CheckedChannels(const Node& node, const Dim& in, const Dim& expected_in, const Dim& out) {
  if (in.is_static() && expected_in.is_static() && in != expected_in) {
    Expect(node, false, Cat("the input has ", in, " channels, but the weights take ", expected_in));
  }
  if (node.input_count() == 3) Unify(node.input(2).shape(), Dims{out});
  return out;
}

int64_t GroupsOf(const Node& node) {
  const int64_t groups = node.attrs().Int("groups");
  const Dim grouped = node.input(1).dim(0);
  Expect(node, groups > 0 && (!grouped.is_static() || grouped.size() % groups == 0),
         "the groups do not divide the channels");
  return groups;
}

Types InferConv(const Node& node) {
  const Value weights = node.input(1);
  Shape shape = SlidShape(node, KernelOf(weights));
  shape[1] = CheckedChannels(node, shape[1], weights.dim(1) * GroupsOf(node), weights.dim(0));
  return OneResult(SharedDType(node, node.inputs()), std::move(shape));
}

Types InferConvTranspose(const Node& node) {
  const Value weights = node.input(1);
  const Ints kernel = KernelOf(weights);
  const Window window = Completed(WindowOf(node), kernel);
  const Ints& output_padding = node.attrs().IntList("output_padding");
  CheckNumbers(output_padding, kernel.size(), 0, "output paddings");
  Shape shape = ImageShape(node, kernel);
  shape[1] = CheckedChannels(node, shape[1], weights.dim(0), weights.dim(1) * GroupsOf(node));
  for (size_t i = 0; i < kernel.size(); ++i) {
    Dim& size = shape[static_cast<int64_t>(i) + 2];
    size = size * window.strides[i] + (Span(window, kernel, i) - window.strides[i] +
                                       output_padding[i] - window.before[i] - window.after[i]);
    Expect(node, size.size() >= 0, "the padding is larger than the result");
  }
  return OneResult(SharedDType(node, node.inputs()), std::move(shape));
}

Types InferPool(const Node& node) {
  return OneResult(SharedDType(node, node.inputs()),
                   SlidShape(node, node.attrs().IntList("kernel")));
}

// Turns SAME into numbers where they do not depend on an open size. Where they do and the kernel is
// dilated, pads x with `fill` instead.
void ResolveSame(Value& x, Window& window, const Ints& kernel, double fill) {
  if (!window.same) return;
  Window explicit_window = window;
  explicit_window.same = false;
  Ints open_axes;
  for (size_t i = 0; i < kernel.size(); ++i) {
    const auto axis = static_cast<int64_t>(i) + 2;
    const int64_t stride = window.strides[i];
    const Dim size = x.has_rank() ? x.dim(axis) : Dim();
    // The input positions that the last step of the kernel has to itself.
    int64_t last_step = stride;
    if (size.is_static()) {
      if (size.size() % stride != 0) last_step = size.size() % stride;
    } else if (kernel[i] > 1 && (size / stride).is_unknown() && stride > 1) {
      open_axes.push_back(axis);
      continue;
    }
    const int64_t total = std::max<int64_t>(Span(window, kernel, i) - last_step, 0);
    explicit_window.before[i] = total / 2;
    explicit_window.after[i] = total - total / 2;
  }
  if (!open_axes.empty() && window.dilations == Ints(kernel.size(), 1)) return;
  for (const int64_t axis : open_axes) {
    const int64_t stride = window.strides[axis - 2];
    const Value last_step = Mod(DimOf(x, axis) + (stride - 1), stride) + 1;
    const Value total = Max(Span(window, kernel, axis - 2) - last_step, 0);
    x = Pad(x, total / 2, total - total / 2, {axis}, fill);
  }
  window = explicit_window;
}

Attributes AttributesOf(const Window& window) {
  return {{"strides", window.strides},
          {"dilations", window.dilations},
          {"before", window.before},
          {"after", window.after},
          {"same", window.same}};
}

Value Pool(const OpDef& pool, Value x, const Ints& kernel, const Window& given) {
  Window window = Completed(given, kernel);
  ResolveSame(x, window, kernel, -INFINITY);
  return Make(pool, {x}, AttributesOf(window).With({"kernel", kernel}));
}

}  // namespace

namespace op {
constexpr OpDef kMatMul = {.name = "MatMul", .min_inputs = 2, .infer = InferMatMul};
constexpr OpDef kConv = {.name = "Conv", .min_inputs = 2, .max_inputs = 3, .infer = InferConv};
constexpr OpDef kConvTranspose = {
    .name = "ConvTranspose", .min_inputs = 2, .max_inputs = 3, .infer = InferConvTranspose};
constexpr OpDef kMaxPool = {.name = "MaxPool", .infer = InferPool};
constexpr OpDef kAvgPool = {.name = "AvgPool", .infer = InferPool};
}  // namespace op

OpTable LinearOps() {
  static constexpr std::array kOps = {&op::kMatMul, &op::kConv, &op::kConvTranspose, &op::kMaxPool,
                                      &op::kAvgPool};
  return kOps;
}

Window WindowOf(const Node& node) {
  const Attributes& attrs = node.attrs();
  return {attrs.IntList("strides"), attrs.IntList("dilations"), attrs.IntList("before"),
          attrs.IntList("after"), attrs.Bool("same")};
}

Value MatMul(Value a, Value b, bool transpose_a, bool transpose_b) {
  return Make(op::kMatMul, {a, b}, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}

Value Conv(Value x, Value weights, Value bias, const Window& window, int64_t groups) {
  const Ints kernel = KernelOf(weights);
  Window resolved = Completed(window, kernel);
  ResolveSame(x, resolved, kernel, 0);
  return Make(op::kConv, bias ? Values{x, weights, bias} : Values{x, weights},
              AttributesOf(resolved).With({"groups", groups}));
}

Value ConvTranspose(Value x, Value weights, Value bias, const Window& window,
                    const Ints& output_padding, int64_t groups) {
  const Ints kernel = KernelOf(weights);
  return Make(
      op::kConvTranspose, bias ? Values{x, weights, bias} : Values{x, weights},
      AttributesOf(Completed(window, kernel))
          .With({"groups", groups})
          .With({"output_padding", output_padding.empty() ? Ints(kernel.size()) : output_padding}));
}

Value MaxPool(Value x, const Ints& kernel, const Window& window) {
  return Pool(op::kMaxPool, x, kernel, window);
}

Value AvgPool(Value x, const Ints& kernel, const Window& window) {
  return Pool(op::kAvgPool, x, kernel, window);
}

}  // namespace thaw
