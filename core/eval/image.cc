// The kernel of non-maximum suppression. The family's other ops are composites.
#include "core/ir/ops/image.h"

#include <algorithm>

#include "core/eval/kernel.h"
#include "core/ir/infer.h"

namespace thaw::eval {
namespace {

// In float32, whose rounding decides a close comparison with the threshold.
class Box {
 public:
  explicit Box(const double* corners)
      : top_(static_cast<float>(std::min(corners[0], corners[2]))),
        left_(static_cast<float>(std::min(corners[1], corners[3]))),
        bottom_(static_cast<float>(std::max(corners[0], corners[2]))),
        right_(static_cast<float>(std::max(corners[1], corners[3]))) {}

  float IntersectionOverUnion(const Box& other) const {
    const float height = std::min(bottom_, other.bottom_) - std::max(top_, other.top_);
    const float width = std::min(right_, other.right_) - std::max(left_, other.left_);
    if (height <= 0 || width <= 0) return 0;
    const float shared = height * width;
    return shared / (Area() + other.Area() - shared);
  }

 private:
  float Area() const { return (bottom_ - top_) * (right_ - left_); }

  float top_;
  float left_;
  float bottom_;
  float right_;
};

// The indices of the scores above `threshold`, best first.
Ints Ranked(std::span<const double> scores, double threshold) {
  Ints order = Iota(0, std::ssize(scores));
  std::erase_if(order, [&](int64_t i) { return !(scores[i] > threshold); });
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
  return order;
}

Tensors RunNonMaxSuppression(const Node& node, const Tensors& in) {
  const std::vector<double> corners = in[0].Doubles();
  const std::vector<double> scores = in[1].Doubles();
  const int64_t most = in[2].Integers()[0];
  const double iou_threshold = in[3].Doubles()[0];
  const double score_threshold = in[4].Doubles()[0];
  Expect(node, iou_threshold >= 0 && iou_threshold <= 1, "the overlap threshold is not in [0, 1]");
  const int64_t classes = in[1].dims()[1];
  const int64_t count = in[1].dims()[2];
  Ints rows;
  for (int64_t list = 0; list * count < std::ssize(scores); ++list) {
    const int64_t image = list / classes;
    std::vector<Box> kept;
    for (const int64_t i :
         Ranked(std::span(scores).subspan(list * count, count), score_threshold)) {
      if (std::ssize(kept) >= most) break;
      const Box box(&corners[(image * count + i) * 4]);
      const auto suppresses = [&](const Box& other) {
        return box.IntersectionOverUnion(other) > iou_threshold;
      };
      if (std::any_of(kept.begin(), kept.end(), suppresses)) continue;
      kept.push_back(box);
      rows.insert(rows.end(), {image, list % classes, i});
    }
  }
  return {Tensor::FromInts(DType::kInt64, {std::ssize(rows) / 3, 3}, rows)};
}

double SuppressionWork(const Node& /*node*/, const Tensors& in) {
  const int64_t kept = std::clamp<int64_t>(in[2].Integers()[0], 0, in[1].dims()[2]);
  return static_cast<double>(in[1].size()) * static_cast<double>(kept + 1);
}

constexpr Kernel kKernels[] = {
    {.op = &op::kNonMaxSuppression, .run = RunNonMaxSuppression, .work = SuppressionWork},
};

}  // namespace

KernelTable ImageKernels() { return kKernels; }

}  // namespace thaw::eval
