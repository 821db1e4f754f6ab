// What a family of ops needs to give the evaluator its kernels: core/eval/foo_bar.cc defines
// `KernelTable FooBarKernels()`. A composite needs no kernel.
//
// Kernels are not written for each element type. They compute in doubles or 64-bit integers
// (Tensor::Doubles and Integers, and back through FromDoubles and FromInts), and move elements by
// Tensor's views and Take.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/ir/graph.h"

namespace thaw::eval {

struct Kernel {
  const OpDef* op;
  // `node` has passed type inference with the very shapes of `in`, and no result that it gives a
  // size is huge, nor are all empty. The kernel checks what depends on values, such as indices.
  Tensors (*run)(const Node& node, const Tensors& in);
  // About how many elements `run` touches, where that is not the number in its operands and
  // results. 0 when it only records steps. Folding leaves a node with much work to the runtime.
  double (*work)(const Node& node, const Tensors& in) = nullptr;
};

using KernelTable = std::span<const Kernel>;

std::vector<KernelTable> AllKernelTables();
// Null when there is none.
const Kernel* FindKernel(const OpDef& op);

// The `work` of a kernel that gives views, and of one that reads only the elements that it gives.
double NoWork(const Node& node, const Tensors& in);
double ResultElements(const Node& node, const Tensors& in);

// Refuses when inference left the result's shape open.
Ints ResultDims(const Node& node, int index = 0);
// The number of elements. Refuses more than may be held at once.
int64_t CheckedSize(const Ints& dims);
// Attribute "axis", counted from 0 in `x`.
int AxisOf(const Node& node, const Tensor& x);
// The entries `first` to `end` - 1.
Ints Part(const Ints& values, size_t first, size_t end = SIZE_MAX);
// `x` with its steps performed, so that they are not performed again at each reading.
Tensor Computed(const Tensor& x);

}  // namespace thaw::eval
