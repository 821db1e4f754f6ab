#include "core/ir/ops/unique.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/eval/kernel.h"
#include "core/ir/infer.h"

namespace thaw::eval {
namespace {

Tensors Group(const Node& node, int64_t count, absl::FunctionRef<bool(int64_t, int64_t)> less) {
  Ints order = Iota(0, count);
  std::stable_sort(order.begin(), order.end(), less);
  Ints firsts;
  Ints first_of_item(count);
  for (int64_t item : order) {
    if (firsts.empty() || less(firsts.back(), item)) firsts.push_back(item);
    first_of_item[item] = firsts.back();
  }
  if (!node.attrs().Bool("sorted")) std::sort(firsts.begin(), firsts.end());

  Ints groups(count);
  for (int64_t group = 0; group < std::ssize(firsts); ++group) groups[firsts[group]] = group;
  Ints sizes(firsts.size());
  for (int64_t item = 0; item < count; ++item) {
    groups[item] = groups[first_of_item[item]];
    ++sizes[groups[item]];
  }
  return {Tensor::Vector(firsts), Tensor::Vector(groups), Tensor::Vector(sizes)};
}

Tensors UniqueKernel(const Node& node, const Tensors& in) {
  const Tensor& items = in[0];
  const int64_t count = CheckedSize({items.dims()[0]});
  if (items.dtype() == DType::kString) {
    const std::vector<std::string> texts = items.Strings();
    return Group(node, count, [&](int64_t a, int64_t b) { return texts[a] < texts[b]; });
  }
  if (items.dtype() == DType::kFloat64) {
    const std::vector<double> reals = items.Doubles();
    Expect(node, std::none_of(reals.begin(), reals.end(), [](double x) { return std::isnan(x); }),
           "an item is NaN");
    return Group(node, count, [&](int64_t a, int64_t b) { return reals[a] < reals[b]; });
  }
  const Ints numbers = items.Integers();
  const int64_t width = items.rank() == 1 ? 1 : items.dims()[1];
  const auto row = [&](int64_t index) { return numbers.begin() + (index * width); };
  return Group(node, count, [&](int64_t a, int64_t b) {
    return std::lexicographical_compare(row(a), row(a + 1), row(b), row(b + 1));
  });
}

constexpr auto kKernels = std::to_array<Kernel>({{&op::kUnique, UniqueKernel}});

}  // namespace

KernelTable UniqueKernels() { return kKernels; }

}  // namespace thaw::eval
