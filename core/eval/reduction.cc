#include "core/ir/ops/reduction.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/eval/kernel.h"
#include "core/ir/formulas.h"
#include "core/ir/infer.h"

namespace thaw::eval {
namespace {

// A tensor with the axes that an op works along moved to the end, so that the op works on rows.
struct Rows {
  Ints permutation;
  Tensor tensor;
  int64_t count;
  int64_t length;

  // Row-major `result` has the axes of `tensor`; this puts them back.
  Tensor Restored(const Tensor& result) const { return result.Transposed(Inverse(permutation)); }
};

Rows RowsOf(const Node& node, const Tensor& x) {
  Ints axes = node.attrs().Has("axes") ? node.attrs().IntList("axes") : Ints{AxisOf(node, x)};
  for (int64_t& axis : axes) axis = Shape::Of(x.dims()).Axis(axis);
  Ints permutation = Iota(0, x.rank());
  const auto kept = std::stable_partition(permutation.begin(), permutation.end(),
                                          [&](int64_t axis) { return !Contains(axes, axis); }) -
                    permutation.begin();
  const Tensor moved = x.Transposed(permutation);
  return {permutation, moved, Product(Part(moved.dims(), 0, kept)),
          Product(Part(moved.dims(), kept))};
}

// Integers that are ordered as the elements are. NaN lies beyond every number, at the end that
// `nan_is_highest` says.
Ints OrderKeys(const Tensor& x, bool nan_is_highest) {
  if (!IsFloat(x.dtype())) {
    Ints keys = x.Integers();
    if (x.dtype() == DType::kUInt64) {
      for (int64_t& key : keys) key ^= INT64_MIN;
    }
    return keys;
  }
  Ints keys;
  keys.reserve(x.size());
  for (double value : x.Doubles()) {
    const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
    const bool negative = std::isnan(value) ? !nan_is_highest : value < 0;
    keys.push_back(negative ? -magnitude : magnitude);
  }
  return keys;
}

// For each row, the index of its first extreme.
Ints Extremes(const Rows& rows, bool highest) {
  const Ints keys = OrderKeys(rows.tensor, highest);
  Ints indices(rows.count);
  for (int64_t i = 0; i < rows.count; ++i) {
    const auto first = keys.begin() + i * rows.length;
    const auto last = first + rows.length;
    indices[i] = (highest ? std::max_element(first, last) : std::min_element(first, last)) - first;
  }
  return indices;
}

template <typename Stored, typename Number>
std::vector<Stored> Totals(const Rows& rows, const std::vector<Stored>& values, bool multiply) {
  std::vector<Stored> totals(rows.count);
  for (int64_t i = 0; i < rows.count; ++i) {
    Number total = multiply ? 1 : 0;
    for (int64_t k = 0; k < rows.length; ++k) {
      const auto value = static_cast<Number>(values[i * rows.length + k]);
      total = multiply ? total * value : total + value;
    }
    totals[i] = static_cast<Stored>(total);
  }
  return totals;
}

Tensors ReduceArithmetic(const Node& node, const Tensors& in) {
  const Rows rows = RowsOf(node, in[0]);
  const DType type = in[0].dtype();
  const bool multiply = node.Is(op::kReduceProd);
  if (!IsFloat(type)) {
    return {Tensor::FromInts(type, ResultDims(node),
                             Totals<int64_t, uint64_t>(rows, rows.tensor.Integers(), multiply))};
  }
  std::vector<double> totals = Totals<double, double>(rows, rows.tensor.Doubles(), multiply);
  if (node.Is(op::kReduceMean)) {
    for (double& total : totals) total /= static_cast<double>(rows.length);
  }
  return {Tensor::FromDoubles(type, ResultDims(node), totals)};
}

Tensors ReduceExtreme(const Node& node, const Tensors& in) {
  const Rows rows = RowsOf(node, in[0]);
  const bool highest = node.Is(op::kReduceMax);
  if (rows.length == 0) {
    const DType type = in[0].dtype();
    // An infinity saturates to the end of an integer type.
    const double lowest = type == DType::kBool ? 0 : -kInfinity;
    return {Tensor::Scalar(type, highest ? lowest : kInfinity).BroadcastTo(ResultDims(node))};
  }
  Ints positions = Extremes(rows, highest);
  for (int64_t i = 0; i < rows.count; ++i) positions[i] += i * rows.length;
  return {Computed(rows.tensor).Take(ResultDims(node), positions)};
}

Tensors ArgExtreme(const Node& node, const Tensors& in) {
  const Rows rows = RowsOf(node, in[0]);
  Expect(node, rows.length > 0, "the axis is empty");
  return {Tensor::FromInts(DType::kInt64, ResultDims(node), Extremes(rows, node.Is(op::kArgMax)))};
}

template <typename Stored, typename Number>
std::vector<Stored> RunningSums(const Node& node, const Rows& rows, std::vector<Stored> values) {
  const bool exclusive = node.attrs().Bool("exclusive");
  const bool reverse = node.attrs().Bool("reverse");
  for (int64_t i = 0; i < rows.count; ++i) {
    Number sum = 0;
    for (int64_t k = 0; k < rows.length; ++k) {
      Stored& value = values[i * rows.length + (reverse ? rows.length - 1 - k : k)];
      const Number before = sum;
      sum += static_cast<Number>(value);
      value = static_cast<Stored>(exclusive ? before : sum);
    }
  }
  return values;
}

Tensors CumSumKernel(const Node& node, const Tensors& in) {
  const Rows rows = RowsOf(node, in[0]);
  const Tensor& x = rows.tensor;
  return {rows.Restored(
      IsFloat(x.dtype())
          ? Tensor::FromDoubles(x.dtype(), x.dims(),
                                RunningSums<double, double>(node, rows, x.Doubles()))
          : Tensor::FromInts(x.dtype(), x.dims(),
                             RunningSums<int64_t, uint64_t>(node, rows, x.Integers())))};
}

Tensors SoftmaxKernel(const Node& node, const Tensors& in) {
  const Rows rows = RowsOf(node, in[0]);
  const bool logarithm = node.Is(op::kLogSoftmax);
  std::vector<double> values = rows.tensor.Doubles();
  for (int64_t i = 0; i < rows.count; ++i) {
    const std::span<double> row = std::span(values).subspan(i * rows.length, rows.length);
    const double highest = *std::max_element(row.begin(), row.end());
    double sum = 0;
    for (double& value : row) {
      const double power = std::exp(value - highest);
      sum += power;
      value = logarithm ? value - highest : power;
    }
    const double log_sum = std::log(sum);
    for (double& value : row) value = logarithm ? value - log_sum : value / sum;
  }
  return {rows.Restored(Tensor::FromDoubles(in[0].dtype(), rows.tensor.dims(), values))};
}

Tensors TopKKernel(const Node& node, const Tensors& in) {
  const Rows rows = RowsOf(node, in[0]);
  Expect(node, in[1].size() == 1, "k is not one number");
  const int64_t k = in[1].Integers()[0];
  Expect(node, k >= 0 && k <= rows.length, "k is out of range");
  const bool largest = node.attrs().Bool("largest");
  const Ints keys = OrderKeys(rows.tensor, true);
  Ints positions;
  Ints indices;
  for (int64_t i = 0; i < rows.count; ++i) {
    Ints order = Iota(i * rows.length, (i + 1) * rows.length);
    std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](int64_t a, int64_t b) {
      return keys[a] == keys[b] ? a < b : (keys[a] > keys[b]) == largest;
    });
    for (int64_t j = 0; j < k; ++j) {
      positions.push_back(order[j]);
      indices.push_back(order[j] - i * rows.length);
    }
  }
  Ints dims = rows.tensor.dims();
  dims.back() = k;
  return {rows.Restored(Computed(rows.tensor).Take(dims, positions)),
          rows.Restored(Tensor::FromInts(DType::kInt64, dims, indices))};
}

constexpr auto kKernels = std::to_array<Kernel>({
    {&op::kReduceSum, ReduceArithmetic},
    {&op::kReduceProd, ReduceArithmetic},
    {&op::kReduceMean, ReduceArithmetic},
    {&op::kReduceMax, ReduceExtreme},
    {&op::kReduceMin, ReduceExtreme},
    {&op::kArgMax, ArgExtreme},
    {&op::kArgMin, ArgExtreme},
    {&op::kCumSum, CumSumKernel},
    {&op::kSoftmax, SoftmaxKernel},
    {&op::kLogSoftmax, SoftmaxKernel},
    {&op::kTopK, TopKKernel},
});

}  // namespace

KernelTable ReductionKernels() { return kKernels; }

}  // namespace thaw::eval
