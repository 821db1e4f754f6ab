// How TensorFlow maps a range of floats onto integer codes. A single rounding moves a value by a
// whole step, so the translators that use this keep its kernels' operations, precision and order.
#pragma once

#include "core/tf_parser/translator.h"

namespace thaw::tf {

// Floats of one shape: scalars, or with one element for each index of an axis.
struct FloatRange {
  Value min;
  Value max;
};

// The lowest and the highest code.
struct Codes {
  double lowest;
  double highest;

  static Codes Of(int bits, bool is_signed);
  // Refuses a type that is no integer of up to 32 bits.
  static Codes Of(DType dtype);
  double steps() const { return highest - lowest; }
};

// Inputs `first` and `first` + 1, as scalars.
FloatRange ScalarRange(const OpContext& op, int first);
// The same if attribute "axis" is -1; else vectors, shaped to broadcast along that axis of input 0.
FloatRange RangeAlongAxis(const OpContext& op, int first);

Value Clamp(Value x, const Operand& min, const Operand& max);
// How many steps make one unit, if the codes are to cover as much of `range` as they can with 0 at
// 0: for each side, the largest float where that side sets no limit.
FloatRange StepsPerUnit(const FloatRange& range, const FloatRange& codes);

// Mode MIN_FIRST, in which the lowest code stands for the multiple of a step nearest to range.min.
Value MinFirstCodes(Value x, const FloatRange& range, DType dtype);
Value MinFirstFloats(Value codes, const FloatRange& range);
// The same as kernels compute them for single numbers, in float64. The code is a float64, and may
// lie outside `dtype`.
Value MinFirstCode(double number, const FloatRange& range, DType dtype);
Value MinFirstFloat(Value code, const FloatRange& range);

}  // namespace thaw::tf
