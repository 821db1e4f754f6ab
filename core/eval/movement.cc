#include "core/ir/ops/movement.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/eval/kernel.h"
#include "core/ir/infer.h"

namespace thaw::eval {
namespace {

int64_t IndexWithin(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    Refuse(Code::kShapeMismatch, Cat("index ", index, " is outside an axis of size ", size));
  }
  return index < 0 ? index + size : index;
}

// The given indices of one axis of x, in the shape `dims`.
Tensor TakeAlong(const Tensor& x, int axis, const Ints& indices, const Ints& dims) {
  Ints positions;
  positions.reserve(CheckedSize(dims));
  const int64_t outer = Product(dims) == 0 ? 0 : Product(Part(x.dims(), 0, axis));
  const int64_t extent = x.dims()[axis];
  const int64_t inner = Product(Part(x.dims(), axis + 1));
  for (int64_t i = 0; i < outer; ++i) {
    for (int64_t index : indices) {
      const int64_t first = (i * extent + IndexWithin(index, extent)) * inner;
      for (int64_t k = 0; k < inner; ++k) positions.push_back(first + k);
    }
  }
  return x.Take(dims, positions);
}

// The positions in x of the elements that GatherNd picks.
Ints NdPositions(const Ints& dims, const Tensor& indices, int64_t batch_dims) {
  const int64_t depth = indices.dims().back();
  const Ints coordinates = indices.Integers();
  const int64_t count = indices.size() / depth;
  const int64_t per_batch = Product(Part(indices.dims(), batch_dims, indices.rank() - 1));
  const int64_t inner = Product(Part(dims, batch_dims + depth));
  Ints positions;
  positions.reserve(CheckedSize({count, inner}));
  for (int64_t i = 0; i < count; ++i) {
    int64_t row = i / per_batch;
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t extent = dims[batch_dims + k];
      row = row * extent + IndexWithin(coordinates[i * depth + k], extent);
    }
    for (int64_t k = 0; k < inner; ++k) positions.push_back(row * inner + k);
  }
  return positions;
}

Tensors ConcatKernel(const Node& node, const Tensors& in) {
  return {Tensor::Concat(in, AxisOf(node, in[0]))};
}

Tensors SplitKernel(const Node& node, const Tensors& in) {
  const int axis = AxisOf(node, in[0]);
  const int64_t extent = in[0].dims()[axis];
  Tensors parts;
  int64_t start = 0;
  for (int64_t size : in[1].Integers()) {
    Expect(node, size >= 0 && size <= extent - start, "the parts do not fit in the axis");
    parts.push_back(in[0].Sliced(axis, size == 0 ? 0 : start, size));
    start += size;
  }
  Expect(node, start == extent, "the parts do not fill the axis");
  return parts;
}

Tensors SliceKernel(const Node& node, const Tensors& in) {
  const Ints& axes = node.attrs().IntList("axes");
  const Ints& steps = node.attrs().IntList("steps");
  const Ints starts = in[1].Integers();
  const Ints ends = in[2].Integers();
  Expect(node, starts.size() == axes.size() && ends.size() == axes.size(),
         "each axis needs a start and an end");
  Tensor x = in[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = Shape::Of(x.dims()).Axis(axes[i]);
    const auto [start, count] = ResolveSlice(x.dims()[axis], starts[i], ends[i], steps[i]);
    x = x.Sliced(axis, count > 0 ? start : 0, count, count > 1 ? steps[i] : 1);
  }
  return {x};
}

Tensor PadAxis(const Node& node, const Tensor& x, int axis, int64_t before, int64_t after,
               const Tensor& fill) {
  const std::string& mode = node.attrs().String("mode");
  const int64_t extent = x.dims()[axis];
  const auto with_extent = [&](int64_t size) {
    Ints dims = x.dims();
    dims[axis] = size;
    return dims;
  };
  if (mode == "constant") {
    const Tensor scalar = fill.Reshaped({});
    const Tensors parts = {scalar.BroadcastTo(with_extent(before)), x,
                           scalar.BroadcastTo(with_extent(after))};
    return Tensor::Concat(parts, axis);
  }
  const bool reflect = mode == "reflect";
  Expect(node, reflect ? std::max(before, after) < extent : extent > 0,
         "the axis is too short for its padding");
  Ints indices = Iota(-before, extent + after);
  for (int64_t& index : indices) {
    const int64_t nearest = std::clamp<int64_t>(index, 0, extent - 1);
    index = reflect ? 2 * nearest - index : nearest;
  }
  return TakeAlong(x, axis, indices, with_extent(before + extent + after));
}

Tensors PadKernel(const Node& node, const Tensors& in) {
  const Ints& axes = node.attrs().IntList("axes");
  const Ints before = in[1].Integers();
  const Ints after = in[2].Integers();
  Expect(node, before.size() == axes.size() && after.size() == axes.size(),
         "each axis needs two sizes");
  const Ints dims = ResultDims(node);
  Tensor x = in[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = Shape::Of(dims).Axis(axes[i]);
    const int64_t room = dims[axis] - x.dims()[axis];
    Expect(node, before[i] >= 0 && after[i] >= 0 && after[i] == room - before[i],
           "a size is out of range");
    if (room > 0) x = PadAxis(node, x, axis, before[i], after[i], in[3]);
  }
  return {x};
}

Tensors TileKernel(const Node& node, const Tensors& in) {
  const Ints dims = ResultDims(node);
  Ints once;
  Ints repeated;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const int64_t extent = in[0].dims()[axis];
    once.insert(once.end(), {1, extent});
    repeated.insert(repeated.end(), {dims[axis] / extent, extent});
  }
  return {Computed(in[0].Reshaped(once).BroadcastTo(repeated)).Reshaped(dims)};
}

Tensors GatherKernel(const Node& node, const Tensors& in) {
  return {TakeAlong(in[0], AxisOf(node, in[0]), in[1].Integers(), ResultDims(node))};
}

Tensors GatherElementsKernel(const Node& node, const Tensors& in) {
  const Ints& from = in[0].dims();
  const Ints& dims = in[1].dims();
  const int picked = AxisOf(node, in[0]);
  Ints positions = in[1].Integers();
  for (int64_t i = 0; i < in[1].size(); ++i) {
    int64_t position = 0;
    int64_t stride = 1;
    int64_t rest = i;
    for (int axis = in[0].rank() - 1; axis >= 0; --axis) {
      const int64_t index = axis == picked ? positions[i] : rest % dims[axis];
      position += IndexWithin(index, from[axis]) * stride;
      stride *= from[axis];
      rest /= dims[axis];
    }
    positions[i] = position;
  }
  return {in[0].Take(dims, positions)};
}

Tensors GatherNdKernel(const Node& node, const Tensors& in) {
  const Ints positions = NdPositions(in[0].dims(), in[1], node.attrs().Int("batch_dims"));
  return {in[0].Take(ResultDims(node), positions)};
}

// `Number` decides how elements compare, and `Sum` how they overflow.
template <typename Number, typename Sum, typename Stored>
std::vector<Stored> Accumulated(std::vector<Stored> values, const Ints& positions,
                                const std::vector<Stored>& updates, std::string_view reduction) {
  for (size_t i = 0; i < positions.size(); ++i) {
    Stored& value = values[positions[i]];
    const auto old = static_cast<Number>(value);
    const auto update = static_cast<Number>(updates[i]);
    if (reduction == "add") {
      value = static_cast<Stored>(static_cast<Sum>(old) + static_cast<Sum>(update));
    } else if (reduction == "mul") {
      value = static_cast<Stored>(static_cast<Sum>(old) * static_cast<Sum>(update));
    } else if (std::isnan(update) || (reduction == "max" ? old < update : update < old)) {
      value = updates[i];
    }
  }
  return values;
}

Tensors ScatterNdKernel(const Node& node, const Tensors& in) {
  const Tensor& x = in[0];
  const Tensor& updates = in[2];
  const DType type = x.dtype();
  const Ints positions = NdPositions(x.dims(), in[1], 0);
  Expect(node, positions.size() == updates.size(), "the updates do not match the indices");
  const std::string& reduction = node.attrs().String("reduction");
  if (reduction == "none") {
    Ints sources = Iota(0, x.size());
    for (int64_t i = 0; i < updates.size(); ++i) sources[positions[i]] = x.size() + i;
    const Tensors both = {x.Reshaped({x.size()}), updates.Reshaped({updates.size()})};
    return {Tensor::Concat(both, 0).Take(x.dims(), sources)};
  }
  if (IsFloat(type)) {
    return {Tensor::FromDoubles(
        type, x.dims(),
        Accumulated<double, double>(x.Doubles(), positions, updates.Doubles(), reduction))};
  }
  const auto accumulated = IsSigned(type) ? Accumulated<int64_t, uint64_t, int64_t>
                                          : Accumulated<uint64_t, uint64_t, int64_t>;
  return {Tensor::FromInts(type, x.dims(),
                           accumulated(x.Integers(), positions, updates.Integers(), reduction))};
}

Tensors NonZeroKernel(const Node& /*node*/, const Tensors& in) {
  const Ints mask = in[0].Integers();
  const int64_t count = std::count_if(mask.begin(), mask.end(), [](int64_t x) { return x != 0; });
  const Ints dims = {in[0].rank(), count};
  Ints coordinates(CheckedSize(dims));
  for (int64_t position = 0, found = 0; found < count; ++position) {
    if (mask[position] == 0) continue;
    int64_t rest = position;
    for (int axis = in[0].rank() - 1; axis >= 0; --axis) {
      coordinates[axis * count + found] = rest % in[0].dims()[axis];
      rest /= in[0].dims()[axis];
    }
    ++found;
  }
  return {Tensor::FromInts(DType::kInt64, dims, coordinates)};
}

constexpr auto kKernels = std::to_array<Kernel>({
    {&op::kConcat, ConcatKernel, ResultElements},
    {&op::kSplit, SplitKernel, NoWork},
    {&op::kSlice, SliceKernel, NoWork},
    {&op::kPad, PadKernel},
    {&op::kTile, TileKernel},
    {&op::kGather, GatherKernel, ResultElements},
    {&op::kGatherElements, GatherElementsKernel, ResultElements},
    {&op::kGatherNd, GatherNdKernel, ResultElements},
    {&op::kScatterNd, ScatterNdKernel},
    {&op::kNonZero, NonZeroKernel},
});

}  // namespace

KernelTable MovementKernels() { return kKernels; }

}  // namespace thaw::eval
