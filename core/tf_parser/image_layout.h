// What the translators of convolutions and pools share: TensorFlow's layouts and paddings.
#pragma once

#include <string_view>

#include "core/tf_parser/translator.h"

namespace thaw::tf {

// The layout that a node's attribute "data_format" names; channels-last when it has none.
class ImageLayout {
 public:
  ImageLayout(const OpContext& op, int spatial_rank);

  int spatial_rank() const { return spatial_rank_; }
  int rank() const { return spatial_rank_ + 2; }
  int channel_axis() const { return channels_first_ ? 1 : rank() - 1; }
  int spatial_axis(int index) const { return index + (channels_first_ ? 2 : 1); }

  // To the IR's channels-first layout, and back.
  Value ToIr(Value x) const;
  Value FromIr(Value x) const;
  // A vector with one element for each channel, shaped to broadcast against an image.
  Value PerChannel(Value vector) const;

  // The spatial entries of a list of positive sizes for every axis, whose other entries must be 1.
  // `name` is for refusals.
  Ints Spatial(const Ints& sizes, std::string_view name) const;
  // The same for an attribute, which is all 1 when absent.
  Ints Spatial(std::string_view attribute) const;
  // The window that these strides and the attributes for dilation and padding describe.
  Window WindowWith(const Ints& strides) const;

 private:
  const OpContext& op_;
  int spatial_rank_;
  bool channels_first_;
};

// Whether attribute "padding" is SAME rather than VALID. Refuses any other.
bool HasSamePadding(const OpContext& op);

// The size of `axis`. Refuses an open one, calling it `what`.
int64_t StaticSize(Value x, int64_t axis, std::string_view what);

// A window's movement along one axis, in int64 scalars that may be computed at run time.
struct Sweep {
  Value count;   // Of the places where the window stops.
  Value before;  // The padding that SAME adds.
  Value after;
  // [count, kernel]: the indices under the window, which may lie in the padding.
  Value taps;
};
Sweep SweepAlong(Value size, const Operand& kernel, const Operand& stride, int64_t dilation,
                 bool same);

}  // namespace thaw::tf
