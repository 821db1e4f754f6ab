// What a Tensor is made of. Private to core/ir.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/ir/strided.h"
#include "core/ir/tensor.h"

namespace thaw {

// Strings are stored as int64 positions in a table of texts, so that they move as numbers do.
inline int StoredSize(DType dtype) { return dtype == DType::kString ? 8 : SizeOf(dtype); }

struct Tensor::Recipe {
  // Past this many steps, they are performed: each new one copies the list.
  static constexpr size_t kMaxSteps = 24;

  // Stored elements, laid over a recipe's `layout`.
  struct Layer {
    DType dtype = DType::kUnknown;
    Buffer bytes;
    int64_t offset = 0;
    Ints strides;
  };

  // Arithmetic with `operand`; or, without `arithmetic`, a cast to `dtype`.
  struct Step {
    DType dtype;
    std::optional<Arithmetic> arithmetic;
    Layer operand;
    // The cast is that of RoundedToInt8.
    bool rounds = false;
    // This step and the casts right before it only undo a compact form; see compact.h.
    bool decodes = false;
  };

  // `rows` indices of the layout's `axis`, with all of the later axes, from position `first` on.
  struct Box {
    int64_t first;
    size_t axis;
    int64_t rows;
    int64_t size;
  };

  Ints dims;
  // The axes that the layers' strides refer to. They are `dims`, but after a reshape that strides
  // cannot express.
  Ints layout;
  Layer base;
  std::vector<Step> steps;
  std::shared_ptr<const std::vector<std::string>> texts;
  int64_t size = 0;

  static const Recipe& Of(const Tensor& tensor) { return *tensor.recipe_; }
  static Recipe Stored(DType dtype, Ints dims, Buffer bytes);
  // A recipe for `tensor` whose layout is its dims, with room for another step.
  static Recipe Editable(const Tensor& tensor, size_t max_steps = kMaxSteps);
  // A recipe for `tensor`, with room for another step, whose layout can express `strides`. Those
  // come in for its dims, and go out for its layout.
  static Recipe WithLayoutFor(const Tensor& tensor, Ints& strides);
  Tensor Finish() && { return Tensor(std::move(*this)); }

  DType dtype() const { return steps.empty() ? base.dtype : steps.back().dtype; }

  template <typename Edit>
  void ForEachLayer(Edit edit) {
    edit(base);
    for (Step& step : steps) {
      if (step.arithmetic) edit(step.operand);
    }
  }
  // Reorders the layout's axes, and makes them the dims.
  void Permute(const Ints& permutation);

  // Covers `count` positions from `first` on with boxes of at most `most` elements, in order.
  void ForEachBox(int64_t first, int64_t count, int64_t most,
                  absl::FunctionRef<void(const Box&)> visit) const;
  // Where the box starts in an array that has these strides over the layout.
  int64_t OffsetOf(const Box& box, const Ints& strides) const;
  StridedBox Within(const Box& box, const Layer& layer) const;
  // Gives the box's elements: where they are stored, if they read so, or else computed into `out`.
  const char* Compute(const Box& box, char* out) const;
};

}  // namespace thaw
