#include "core/ir/magnitudes.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <memory>
#include <utility>

#include "core/ir/tensor_recipe.h"

namespace thaw {
namespace {

using Recipe = Tensor::Recipe;

// Stays in the second-level cache.
constexpr int64_t kBlockElements = 32 << 10;
// A thread pays for itself only with this much to read. Past a few, memory is the limit.
constexpr int64_t kElementsPerThread = 1 << 20;
constexpr int64_t kMaxThreads = 8;

// Raises the element of `largest` that `strides` picks for each element of the tensor.
void Scan(const Tensor& tensor, Ints strides, float* largest) {
  if (tensor.size() == 0) return;
  // The order does not matter, so take the one in which the elements are stored.
  Recipe recipe = Recipe::WithLayoutFor(tensor, strides);
  Ints order = Iota(0, std::ssize(strides));
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](int64_t axis) { return std::abs(recipe.base.strides[axis]); });
  recipe.Permute(order);
  strides = Permuted(strides, order);

  const int64_t block = std::min(tensor.size(), kBlockElements);
  const auto room = std::make_unique_for_overwrite<char[]>(block * sizeof(float));
  recipe.ForEachBox(0, tensor.size(), block, [&](const Recipe::Box& box) {
    RaiseToMagnitudes(recipe.Compute(box, room.get()), recipe.Within(box, recipe.base).dims,
                      Ints(strides.begin() + static_cast<int64_t>(box.axis), strides.end()),
                      largest + recipe.OffsetOf(box, strides));
  });
}

struct Task {
  Channels channels;
  float* largest;
};

}  // namespace

std::vector<std::vector<float>> LargestMagnitudes(std::span<const Channels> all, int threads) {
  int64_t total = 0;
  for (const Channels& channels : all) total += channels.tensor.size();
  const int64_t workers = std::min({int64_t{threads}, total / kElementsPerThread, kMaxThreads});

  std::vector<std::vector<float>> largest(all.size());
  std::vector<Task> tasks;
  for (size_t i = 0; i < all.size(); ++i) {
    const auto& [tensor, axis] = all[i];
    const int64_t count = tensor.dims()[axis];
    largest[i].resize(count);
    // A tensor that is most of the work is shared out, unless slicing it would copy it.
    const bool is_shared = workers > 1 && tensor.size() > total / workers &&
                           Recipe::Of(tensor).layout == tensor.dims();
    const int64_t share = is_shared ? (count + workers - 1) / workers : count;
    for (int64_t first = 0; first < count; first += share) {
      const Tensor part =
          is_shared ? tensor.Sliced(axis, first, std::min(share, count - first)) : tensor;
      tasks.push_back({{part, axis}, &largest[i][first]});
    }
  }
  std::ranges::stable_sort(tasks, std::greater<>(),
                           [](const Task& task) { return task.channels.tensor.size(); });

  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < tasks.size(); i = next++) {
      const auto& [tensor, axis] = tasks[i].channels;
      Ints strides(tensor.rank());
      strides[axis] = 1;
      Scan(tensor, std::move(strides), tasks[i].largest);
    }
  };
  std::vector<std::future<void>> others;
  for (int64_t i = 1; i < workers; ++i) others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
  return largest;
}

float LargestMagnitude(const Tensor& tensor) {
  float largest = 0;
  const Tensor stored = tensor.stored_size() == 1 ? tensor.Take({}, Ints{0}) : tensor;
  Scan(stored, Ints(stored.rank()), &largest);
  return largest;
}

}  // namespace thaw
