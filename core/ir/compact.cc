#include "core/ir/compact.h"

#include <utility>

#include "core/ir/tensor_recipe.h"

namespace thaw {

using Recipe = Tensor::Recipe;

Tensor CompactedToFloat16(const Tensor& weights) {
  Recipe recipe = Recipe::Of(weights.Cast(DType::kFloat16));
  recipe.steps.push_back({.dtype = DType::kFloat32, .decodes = true});
  return std::move(recipe).Finish();
}

Tensor CompactedToInt8(const Tensor& weights, const Tensor& scales) {
  const Tensor ratios = weights.Combined(Tensor::Arithmetic::kDiv, scales);
  Recipe::Step scaling = Recipe::Of(ratios).steps.back();
  scaling.arithmetic = Tensor::Arithmetic::kMul;
  scaling.decodes = true;
  Recipe recipe = Recipe::Of(ratios.RoundedToInt8());
  recipe.steps.insert(recipe.steps.end(), {{.dtype = DType::kFloat32}, std::move(scaling)});
  return std::move(recipe).Finish();
}

std::optional<Tensor> CompactCodes(const Tensor& tensor) {
  const std::vector<Recipe::Step>& steps = Recipe::Of(tensor).steps;
  if (steps.empty() || !steps.back().decodes) return std::nullopt;
  Recipe recipe = Recipe::Of(tensor);
  recipe.steps.resize(steps.size() - (steps.back().arithmetic ? 2 : 1));
  return std::move(recipe).Finish();
}

std::optional<Tensor> ScalesAlong(const Tensor& tensor, int axis) {
  const Recipe& recipe = Recipe::Of(tensor);
  Recipe scales = {
      .dims = recipe.dims, .layout = recipe.layout, .base = recipe.steps.back().operand};
  const int64_t channels = recipe.dims[axis];
  if (tensor.size() == 0) return Tensor::Zeros(DType::kFloat32, {channels});
  const int64_t step = RowMajorStrides(recipe.dims)[axis];
  // Each axis of the layout along which the scale varies must be a factor of `axis`.
  const Ints layout_steps = RowMajorStrides(recipe.layout);
  for (size_t i = 0; i < recipe.layout.size(); ++i) {
    if (scales.base.strides[i] == 0 || recipe.layout[i] == 1) continue;
    if (layout_steps[i] % step != 0 ||
        step * channels % (layout_steps[i] * recipe.layout[i]) != 0) {
      return std::nullopt;
    }
  }
  if (const std::optional<Ints> strides =
          ReshapeStrides(scales.layout, scales.base.strides, scales.dims)) {
    scales.dims = scales.layout = {channels};
    scales.base.strides = {(*strides)[axis]};
    return std::move(scales).Finish();
  }
  Ints positions = Iota(0, channels);
  for (int64_t& position : positions) position *= step;
  return std::move(scales).Finish().Take({channels}, positions);
}

}  // namespace thaw
