#include "core/ir/tensor_recipe.h"

#include <algorithm>
#include <utility>

#include "core/ir/element_cast.h"

namespace thaw {

using Recipe = Tensor::Recipe;

Recipe Recipe::Stored(DType dtype, Ints dims, Buffer bytes) {
  Recipe recipe = {.dims = dims, .base = {dtype, std::move(bytes), 0, RowMajorStrides(dims)}};
  recipe.layout = std::move(dims);
  return recipe;
}

Recipe Recipe::Editable(const Tensor& tensor, size_t max_steps) {
  const Recipe& recipe = Of(tensor);
  if (recipe.layout == recipe.dims && recipe.steps.size() <= max_steps) return recipe;
  Recipe computed = Stored(recipe.dtype(), recipe.dims, tensor.Bytes());
  computed.texts = recipe.texts;
  return computed;
}

Recipe Recipe::WithLayoutFor(const Tensor& tensor, Ints& strides) {
  const Recipe& recipe = Of(tensor);
  if (recipe.layout != recipe.dims && recipe.steps.size() <= kMaxSteps) {
    if (std::optional<Ints> laid = ReshapeStrides(recipe.dims, strides, recipe.layout)) {
      strides = *std::move(laid);
      return recipe;
    }
  }
  return Editable(tensor);
}

void Recipe::Permute(const Ints& permutation) {
  ForEachLayer([&](Layer& layer) { layer.strides = Permuted(layer.strides, permutation); });
  dims = layout = Permuted(layout, permutation);
}

void Recipe::ForEachBox(int64_t first, int64_t count, int64_t most,
                        absl::FunctionRef<void(const Box&)> visit) const {
  if (layout.empty()) return visit({0, 0, 1, 1});
  const Ints row_sizes = RowMajorStrides(layout);
  while (count > 0) {
    // The largest box that starts at `first` and fits.
    const int64_t room = std::min(count, most);
    size_t axis = 0;
    while (first % row_sizes[axis] != 0 || row_sizes[axis] > room) ++axis;
    const int64_t rows =
        std::min(room / row_sizes[axis], layout[axis] - first / row_sizes[axis] % layout[axis]);
    visit({first, axis, rows, rows * row_sizes[axis]});
    first += rows * row_sizes[axis];
    count -= rows * row_sizes[axis];
  }
}

int64_t Recipe::OffsetOf(const Box& box, const Ints& strides) const {
  int64_t offset = 0;
  int64_t rest = box.first;
  for (size_t i = layout.size(); i-- > 0; rest /= layout[i]) {
    offset += rest % layout[i] * strides[i];
  }
  return offset;
}

StridedBox Recipe::Within(const Box& box, const Layer& layer) const {
  const auto axis = static_cast<int64_t>(box.axis);
  const int64_t offset = layer.offset + OffsetOf(box, layer.strides);
  StridedBox within = {layer.bytes.data() + offset * StoredSize(layer.dtype),
                       Ints(layout.begin() + axis, layout.end()),
                       Ints(layer.strides.begin() + axis, layer.strides.end())};
  if (!within.dims.empty()) within.dims[0] = box.rows;
  return within;
}

const char* Recipe::Compute(const Box& box, char* out) const {
  auto casts_left =
      std::count_if(steps.begin(), steps.end(), [](const Step& step) { return !step.arithmetic; });
  DType current = base.dtype;
  std::unique_ptr<char[]> scratch;
  // Where elements of the current type go.
  const auto room = [&] {
    if (casts_left == 0) return out;
    if (!scratch) scratch = std::make_unique_for_overwrite<char[]>(box.size * SizeOf(current));
    return scratch.get();
  };
  StridedBox stored = Within(box, base);
  const char* values = stored.first;
  if (!IsRowMajor(stored)) {
    CopyOut(std::move(stored), StoredSize(current), room());
    values = room();
  }
  for (const Step& step : steps) {
    if (step.arithmetic) {
      Combine(*step.arithmetic, current, values, Within(box, step.operand), room());
    } else {
      const std::unique_ptr<char[]> before = std::exchange(scratch, nullptr);
      const DType from = std::exchange(current, step.dtype);
      --casts_left;
      if (step.rounds) {
        RoundToInt8(values, room(), box.size);
      } else {
        CastElements(from, values, current, room(), box.size);
      }
    }
    values = room();
  }
  return values;
}

}  // namespace thaw
