#include "core/tf_parser/image_layout.h"

#include <algorithm>

#include "core/base/text.h"

namespace thaw::tf {
namespace {

// Keeps the products of a window's sizes far from overflowing.
constexpr int64_t kMaxWindowSize = INT32_MAX;

bool AllWithin(const Ints& sizes, int64_t least) {
  return std::all_of(sizes.begin(), sizes.end(),
                     [&](int64_t size) { return size >= least && size <= kMaxWindowSize; });
}

bool NamesChannelsFirst(const OpContext& op) {
  const std::string_view format = op.String("data_format", "NHWC");
  if (format == "NCHW" || format == "NCDHW" || format == "CHANNELS_FIRST") return true;
  op.Require(format == "NHWC" || format == "NDHWC" || format == "CHANNELS_LAST",
             Cat("has the data format '", format, "'"), "export the model as NHWC or NCHW");
  return false;
}

}  // namespace

ImageLayout::ImageLayout(const OpContext& op, int spatial_rank)
    : op_(op), spatial_rank_(spatial_rank), channels_first_(NamesChannelsFirst(op)) {}

Value ImageLayout::ToIr(Value x) const { return channels_first_ ? x : MoveAxis(x, rank() - 1, 1); }

Value ImageLayout::FromIr(Value x) const {
  return channels_first_ ? x : MoveAxis(x, 1, rank() - 1);
}

Value ImageLayout::PerChannel(Value vector) const {
  return channels_first_ ? Unsqueeze(vector, Iota(1, spatial_rank_ + 1)) : vector;
}

Ints ImageLayout::Spatial(const Ints& sizes, std::string_view name) const {
  op_.Require(std::ssize(sizes) == rank() && AllWithin(sizes, 1),
              Cat("needs ", rank(), " positive numbers in '", name, "', not ", sizes));
  op_.Require(sizes[0] == 1 && sizes[channel_axis()] == 1,
              Cat("needs '", name, "' to be 1 for the batch and the channels, not ", sizes));
  const auto first = sizes.begin() + spatial_axis(0);
  return {first, first + spatial_rank_};
}

Ints ImageLayout::Spatial(std::string_view attribute) const {
  const Ints sizes = op_.IntList(attribute);
  return sizes.empty() ? Ints(spatial_rank_, 1) : Spatial(sizes, attribute);
}

Window ImageLayout::WindowWith(const Ints& strides) const {
  Window window{.strides = strides,
                .dilations = Spatial("dilations"),
                .before = Ints(spatial_rank_, 0),
                .after = Ints(spatial_rank_, 0)};
  if (op_.String("padding") != "EXPLICIT") {
    window.same = HasSamePadding(op_);
    return window;
  }
  const Ints pairs = op_.IntList("explicit_paddings");
  op_.Require(std::ssize(pairs) == int64_t{2} * rank() && AllWithin(pairs, 0),
              Cat("needs two sizes for each axis in 'explicit_paddings', not ", pairs));
  for (int i = 0; i < spatial_rank_; ++i) {
    const int64_t axis = spatial_axis(i);
    window.before[i] = pairs[2 * axis];
    window.after[i] = pairs[2 * axis + 1];
  }
  return window;
}

bool HasSamePadding(const OpContext& op) {
  const std::string_view padding = op.String("padding");
  op.Require(padding == "SAME" || padding == "VALID", Cat("has the padding '", padding, "'"));
  return padding == "SAME";
}

int64_t StaticSize(Value x, int64_t axis, std::string_view what) {
  const Dim size = x.dim(axis);
  if (!size.is_static()) Refuse(Code::kUnknownRank, Cat("needs to know ", what));
  return size.size();
}

Sweep SweepAlong(Value size, const Operand& kernel, const Operand& stride, int64_t dilation,
                 bool same) {
  const Value width = kernel.Beside(size);
  const Value step = stride.Beside(size);
  const Value extent = (width - 1) * dilation + 1;
  Sweep sweep;
  sweep.count = same ? (size + (step - 1)) / step : Max((size + (step - extent)) / step, 0);
  const Value padding =
      same ? Max((sweep.count - 1) * step + extent - size, 0) : ScalarLike(size, 0);
  sweep.before = padding / 2;
  sweep.after = padding - sweep.before;
  sweep.taps =
      Unsqueeze(Range(0, sweep.count) * step, {1}) + (Range(0, width) * dilation - sweep.before);
  return sweep;
}

}  // namespace thaw::tf
