// The product of two row-major matrices, on which MatMul and the convolutions rest.
#pragma once

#include <cstdint>

namespace thaw::eval {

struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// out[rows, columns] += a[rows, depth] * b[depth, columns], summed in the same order on every CPU.
void AddProduct(const ProductSize& size, const float* a, const float* b, float* out);
void AddProduct(const ProductSize& size, const double* a, const double* b, double* out);
void AddProduct(const ProductSize& size, const uint64_t* a, const uint64_t* b, uint64_t* out);

}  // namespace thaw::eval
