#include "core/ir/ops/linear.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "core/eval/kernel.h"
#include "core/eval/matrix_product.h"
#include "core/ir/infer.h"

namespace thaw::eval {
namespace {

// Products are computed in one of three types: float, double, or uint64_t, which wraps.
template <typename Number>
constexpr DType kDTypeOf = DType::kUInt64;
template <>
constexpr DType kDTypeOf<float> = DType::kFloat32;
template <>
constexpr DType kDTypeOf<double> = DType::kFloat64;

template <typename Number>
std::vector<Number> Elements(const Tensor& x) {
  std::vector<Number> elements(CheckedSize(x.dims()));
  if (!elements.empty()) {
    x.Cast(kDTypeOf<Number>).Read(0, x.size(), reinterpret_cast<char*>(elements.data()));
  }
  return elements;
}

template <typename Number>
Tensor ResultFrom(const Node& node, std::vector<Number> elements) {
  const auto owner = std::make_shared<const std::vector<Number>>(std::move(elements));
  const Buffer bytes({reinterpret_cast<const char*>(owner->data()), owner->size() * sizeof(Number)},
                     owner);
  return Tensor::View(kDTypeOf<Number>, ResultDims(node), bytes).Cast(node.output().dtype());
}

// The kernel that runs `Op<Number>::Run` with the Number that suits the operands.
template <template <typename> class Op>
Tensors InSuitedType(const Node& node, const Tensors& in) {
  const DType type = in[0].dtype();
  Expect(node, IsFloat(type) || IsInteger(type), "only real numbers can be evaluated");
  if (type == DType::kFloat64) return {ResultFrom(node, Op<double>::Run(node, in))};
  if (IsFloat(type)) return {ResultFrom(node, Op<float>::Run(node, in))};
  return {ResultFrom(node, Op<uint64_t>::Run(node, in))};
}

Tensor Oriented(const Tensor& x, bool transposed) {
  Ints permutation = Iota(0, x.rank());
  if (transposed) std::swap(permutation[x.rank() - 2], permutation[x.rank() - 1]);
  return x.Transposed(permutation);
}

// For each matrix of the result, the matrix of x that goes into it.
Ints MatrixIndices(const Tensor& x, const Ints& batch) {
  const Ints own = Part(x.dims(), 0, x.rank() - 2);
  return Tensor::Vector(Iota(0, Product(own))).Reshaped(own).BroadcastTo(batch).Integers();
}

template <typename Number>
struct MatMulOp {
  static std::vector<Number> Run(const Node& node, const Tensors& in) {
    const Ints dims = ResultDims(node);
    const Tensor a = Oriented(in[0], node.attrs().Bool("transpose_a"));
    const Tensor b = Oriented(in[1], node.attrs().Bool("transpose_b"));
    const ProductSize size = {dims[dims.size() - 2], a.dims().back(), dims.back()};
    const Ints batch = Part(dims, 0, dims.size() - 2);
    const Ints a_indices = MatrixIndices(a, batch);
    const Ints b_indices = MatrixIndices(b, batch);
    const std::vector<Number> left = Elements<Number>(a);
    const std::vector<Number> right = Elements<Number>(b);
    std::vector<Number> out(Product(dims));
    for (size_t i = 0; i < a_indices.size(); ++i) {
      AddProduct(size, left.data() + a_indices[i] * size.rows * size.depth,
                 right.data() + b_indices[i] * size.depth * size.columns,
                 out.data() + i * size.rows * size.columns);
    }
    return out;
  }
};

// Where a window reads an image.
struct Taps {
  int64_t image_size;
  int64_t places;  // The positions of the window.
  int64_t count;   // The elements of the kernel.
  Ints offsets;    // [count, places]: a position in the image, or -1 in the padding.
};

Taps TapsOf(const Node& node, const Ints& image, const Ints& places, const Ints& kernel) {
  const Window window = WindowOf(node);
  Taps taps = {Product(image), Product(places), Product(kernel), {}};
  taps.offsets.reserve(CheckedSize({taps.count, taps.places}));
  Ints offsets;
  Ints longer;
  for (int64_t tap = 0; tap < taps.count; ++tap) {
    offsets = {0};
    int64_t taps_per_index = taps.count;
    for (size_t axis = 0; axis < image.size(); ++axis) {
      const int64_t stride = window.strides[axis];
      const int64_t reach = (places[axis] - 1) * stride + kernel[axis];
      const int64_t before =
          window.same ? std::max<int64_t>(reach - image[axis], 0) / 2 : window.before[axis];
      taps_per_index /= kernel[axis];
      const int64_t first = tap / taps_per_index % kernel[axis] * window.dilations[axis] - before;
      longer.clear();
      for (int64_t outer : offsets) {
        for (int64_t place = 0; place < places[axis]; ++place) {
          const int64_t index = first + place * stride;
          const bool inside = outer >= 0 && index >= 0 && index < image[axis];
          longer.push_back(inside ? outer * image[axis] + index : -1);
        }
      }
      offsets.swap(longer);
    }
    taps.offsets.insert(taps.offsets.end(), offsets.begin(), offsets.end());
  }
  return taps;
}

// The result of a convolution before any product is added to it.
template <typename Number>
std::vector<Number> Biases(const Tensors& in, const Ints& dims) {
  if (in.size() < 3) return std::vector<Number>(Product(dims));
  Ints channels(dims.size(), 1);
  channels[1] = dims[1];
  return Elements<Number>(in[2].Reshaped(channels).BroadcastTo(dims));
}

template <typename Number>
struct ConvOp {
  static std::vector<Number> Run(const Node& node, const Tensors& in) {
    const Ints dims = ResultDims(node);
    const int64_t groups = node.attrs().Int("groups");
    const int64_t channels = in[1].dims()[1];
    const Taps taps = TapsOf(node, Part(in[0].dims(), 2), Part(dims, 2), Part(in[1].dims(), 2));
    const ProductSize size = {dims[1] / groups, channels * taps.count, taps.places};
    const std::vector<Number> x = Elements<Number>(in[0]);
    const std::vector<Number> weights = Elements<Number>(in[1]);
    std::vector<Number> out = Biases<Number>(in, dims);
    std::vector<Number> patches(CheckedSize({size.depth, size.columns}));
    for (int64_t i = 0; i < dims[0] * groups; ++i) {
      Number* patch = patches.data();
      for (int64_t channel = 0; channel < channels; ++channel) {
        const Number* image = x.data() + (i * channels + channel) * taps.image_size;
        for (int64_t offset : taps.offsets) *patch++ = offset < 0 ? 0 : image[offset];
      }
      AddProduct(size, weights.data() + i % groups * size.rows * size.depth, patches.data(),
                 out.data() + i * size.rows * size.columns);
    }
    return out;
  }
};

template <typename Number>
struct ConvTransposeOp {
  static std::vector<Number> Run(const Node& node, const Tensors& in) {
    const Ints dims = ResultDims(node);
    const int64_t groups = node.attrs().Int("groups");
    const int64_t channels = in[1].dims()[1];
    const Taps taps = TapsOf(node, Part(dims, 2), Part(in[0].dims(), 2), Part(in[1].dims(), 2));
    const ProductSize size = {channels * taps.count, in[0].dims()[1] / groups, taps.places};
    const std::vector<Number> x = Elements<Number>(in[0]);
    const std::vector<Number> weights =
        Elements<Number>(Oriented(in[1].Reshaped({groups, size.depth, size.rows}), true));
    std::vector<Number> out = Biases<Number>(in, dims);
    std::vector<Number> patches;
    for (int64_t i = 0; i < dims[0] * groups; ++i) {
      patches.assign(CheckedSize({size.rows, size.columns}), 0);
      AddProduct(size, weights.data() + i % groups * size.rows * size.depth,
                 x.data() + i * size.depth * size.columns, patches.data());
      const Number* patch = patches.data();
      for (int64_t channel = 0; channel < channels; ++channel) {
        Number* image = out.data() + (i * channels + channel) * taps.image_size;
        for (int64_t offset : taps.offsets) {
          if (offset >= 0) image[offset] += *patch;
          ++patch;
        }
      }
    }
    return out;
  }
};

Tensors Pool(const Node& node, const Tensors& in) {
  const Ints dims = ResultDims(node);
  const Taps taps =
      TapsOf(node, Part(in[0].dims(), 2), Part(dims, 2), node.attrs().IntList("kernel"));
  const bool average = node.Is(op::kAvgPool);
  const std::vector<double> x = in[0].Doubles();
  // The maximum is taken from the operand, since a double does not hold every int64.
  const Ints exact = IsInteger(in[0].dtype()) && !average ? in[0].Integers() : Ints();
  const bool is_signed = IsSigned(in[0].dtype());
  const auto exceeds = [&](int64_t a, int64_t b) {
    if (exact.empty() || x[a] != x[b]) return x[a] > x[b] || std::isnan(x[a]);
    return is_signed ? exact[a] > exact[b]
                     : static_cast<uint64_t>(exact[a]) > static_cast<uint64_t>(exact[b]);
  };
  std::vector<double> means;
  Ints maxima;
  for (int64_t i = 0; i < dims[0] * dims[1]; ++i) {
    for (int64_t place = 0; place < taps.places; ++place) {
      double sum = 0;
      double count = 0;
      int64_t best = -1;
      for (int64_t tap = 0; tap < taps.count; ++tap) {
        const int64_t offset = taps.offsets[tap * taps.places + place];
        if (offset < 0) continue;
        const int64_t position = i * taps.image_size + offset;
        sum += x[position];
        ++count;
        if (best < 0 || exceeds(position, best)) best = position;
      }
      if (best < 0) Expect(node, false, "a window lies wholly in the padding");
      average ? means.push_back(sum / count) : maxima.push_back(best);
    }
  }
  return {average ? Tensor::FromDoubles(in[0].dtype(), dims, means) : in[0].Take(dims, maxima)};
}

// Multiplying and adding is this much cheaper than taking an element through a plain kernel.
constexpr double kProductsPerElement = 32;

double ProductWork(const Node& node, const Tensors& in) {
  const auto a = static_cast<double>(in[0].size());
  const auto b = static_cast<double>(in[1].size());
  const double out = ResultElements(node, in);
  double products = 0;
  if (node.Is(op::kMatMul)) {
    const int depth_axis = in[0].rank() - (node.attrs().Bool("transpose_a") ? 2 : 1);
    products = out * static_cast<double>(in[0].dims()[depth_axis]);
  } else {
    const auto per_filter = static_cast<double>(Product(Part(in[1].dims(), 1)));
    products = (node.Is(op::kConv) ? out : a) * per_filter;
  }
  return a + b + out + products / kProductsPerElement;
}

double PoolWork(const Node& node, const Tensors& in) {
  return static_cast<double>(in[0].size()) +
         ResultElements(node, in) * static_cast<double>(Product(node.attrs().IntList("kernel")));
}

constexpr auto kKernels = std::to_array<Kernel>({
    {&op::kMatMul, InSuitedType<MatMulOp>, ProductWork},
    {&op::kConv, InSuitedType<ConvOp>, ProductWork},
    {&op::kConvTranspose, InSuitedType<ConvTransposeOp>, ProductWork},
    {&op::kMaxPool, Pool, PoolWork},
    {&op::kAvgPool, Pool, PoolWork},
});

}  // namespace

KernelTable LinearKernels() { return kKernels; }

}  // namespace thaw::eval
