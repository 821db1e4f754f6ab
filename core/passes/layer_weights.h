// Which constants are the weights of layers, and so bear rounding.
#pragma once

#include <vector>

#include "core/ir/module.h"

namespace thaw {

// A float32 constant that a convolution, product or recurrent layer multiplies by, or whose rows
// are looked up.
struct LayerWeight {
  Value value;
  // Each index of it goes into one channel of the first such user's result, or is one row.
  int axis;
  // Whether it is large enough for a scale for each channel to pay.
  bool is_large;
  // Whether rows are looked up in it.
  bool is_table;
};

// Leaves out small ones that anything but a layer uses, or on whose last digits a result hangs.
std::vector<LayerWeight> FindLayerWeights(const Module& module);

}  // namespace thaw
