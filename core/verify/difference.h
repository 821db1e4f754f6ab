// How far two results lie apart.
#pragma once

#include <string>

#include "core/ir/tensor.h"

namespace thaw {

struct Difference {
  // The largest absolute difference; infinite where no number can say it.
  double largest = 0;
  // Such as "by up to 0.5, in 3 of 10 values". Empty when the two agree within the tolerance.
  std::string how;
};

// The largest finite absolute value; 0 for strings.
double Magnitude(const Tensor& tensor);

// Floats agree when |got - want| <= tolerance * (|want| + max |want| / 10), or both are NaN. A
// tolerance of 0 stands for the type's default. Other types must be equal.
Difference Compare(const Tensor& got, const Tensor& want, double tolerance);

}  // namespace thaw
