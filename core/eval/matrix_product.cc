#include "core/eval/matrix_product.h"

#include <Eigen/Core>

namespace thaw::eval {
namespace {

template <typename Number>
void AddRowByRow(const ProductSize& size, const Number* a, const Number* b, Number* out) {
  for (int64_t i = 0; i < size.rows; ++i, out += size.columns) {
    for (int64_t k = 0; k < size.depth; ++k) {
      const Number factor = a[i * size.depth + k];
      const Number* row = b + k * size.columns;
      for (int64_t j = 0; j < size.columns; ++j) out[j] += factor * row[j];
    }
  }
}

}  // namespace

void AddProduct(const ProductSize& size, const float* a, const float* b, float* out) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(out, size.rows, size.columns).noalias() +=
      Eigen::Map<const Matrix>(a, size.rows, size.depth) *
      Eigen::Map<const Matrix>(b, size.depth, size.columns);
}

void AddProduct(const ProductSize& size, const double* a, const double* b, double* out) {
  AddRowByRow(size, a, b, out);
}

void AddProduct(const ProductSize& size, const uint64_t* a, const uint64_t* b, uint64_t* out) {
  AddRowByRow(size, a, b, out);
}

}  // namespace thaw::eval
