#include "core/ir/strided.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "core/ir/vector_width.h"

#ifdef THAW_AVX2
#include <immintrin.h>
#endif

namespace thaw {
namespace {

// Drops axes of size 1, and joins neighbours that walk as one. At least one axis is left.
void Coalesce(Ints& dims, Ints& strides) {
  size_t kept = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (kept > 0 && strides[kept - 1] == strides[axis] * dims[axis]) {
      dims[kept - 1] *= dims[axis];
    } else {
      dims[kept++] = dims[axis];
    }
    strides[kept - 1] = strides[axis];
  }
  dims.resize(kept);
  strides.resize(kept);
  if (kept == 0) dims = strides = {1};
}

// The offset of each index of axes `first` to `end` - 1, in row-major order.
Ints Offsets(const StridedBox& box, size_t first, size_t end) {
  int64_t count = 1;
  for (size_t axis = first; axis < end; ++axis) count *= box.dims[axis];
  Ints offsets(count);
  int64_t filled = 1;
  for (size_t axis = end; axis-- > first; filled *= box.dims[axis]) {
    for (int64_t index = 1; index < box.dims[axis]; ++index) {
      const int64_t shift = index * box.strides[axis];
      int64_t* target = offsets.data() + index * filled;
      for (int64_t i = 0; i < filled; ++i) target[i] = offsets[i] + shift;
    }
  }
  return offsets;
}

using Quad = uint32_t __attribute__((vector_size(16)));
constexpr int64_t kWord = 4;
// A tile's rows and columns are each a cache line, so that none is fetched twice even when a stride
// that is a power of two maps them all to one set.
constexpr int64_t kTile = 16;

// out[row][column] = in[columns[column] + row], for one tile of 4-byte words.
void TransposeTile(const char* in, const int64_t* columns, char* out, int64_t row_bytes) {
  std::array<std::array<Quad, kTile / 4>, kTile> tile;
  for (int column = 0; column < kTile; column += 4) {
    for (int row = 0; row < kTile; row += 4) {
      std::array<Quad, 4> q;
      for (int i = 0; i < 4; ++i) {
        std::memcpy(&q[i], in + (columns[column + i] + row) * kWord, sizeof(Quad));
      }
      const Quad low01 = {q[0][0], q[1][0], q[0][1], q[1][1]};
      const Quad low23 = {q[2][0], q[3][0], q[2][1], q[3][1]};
      const Quad high01 = {q[0][2], q[1][2], q[0][3], q[1][3]};
      const Quad high23 = {q[2][2], q[3][2], q[2][3], q[3][3]};
      tile[row][column / 4] = Quad{low01[0], low01[1], low23[0], low23[1]};
      tile[row + 1][column / 4] = Quad{low01[2], low01[3], low23[2], low23[3]};
      tile[row + 2][column / 4] = Quad{high01[0], high01[1], high23[0], high23[1]};
      tile[row + 3][column / 4] = Quad{high01[2], high01[3], high23[2], high23[3]};
    }
  }
  for (int row = 0; row < kTile; ++row) {
    std::memcpy(out + row * row_bytes, tile[row].data(), kTile * kWord);
  }
}

#ifdef THAW_AVX2
// The same, with each vector holding two quads that lie four columns apart.
THAW_AVX2 void TransposeTileWithAvx2(const char* in, const int64_t* columns, char* out,
                                     int64_t row_bytes) {
  alignas(64) float tile[kTile][kTile];
  for (int column = 0; column < kTile; column += 8) {
    for (int row = 0; row < kTile; row += 4) {
      __m256 q[4];
      for (int i = 0; i < 4; ++i) {
        q[i] = _mm256_loadu2_m128(
            reinterpret_cast<const float*>(in + (columns[column + i + 4] + row) * kWord),
            reinterpret_cast<const float*>(in + (columns[column + i] + row) * kWord));
      }
      const __m256 low01 = _mm256_unpacklo_ps(q[0], q[1]);
      const __m256 low23 = _mm256_unpacklo_ps(q[2], q[3]);
      const __m256 high01 = _mm256_unpackhi_ps(q[0], q[1]);
      const __m256 high23 = _mm256_unpackhi_ps(q[2], q[3]);
      _mm256_store_ps(&tile[row][column], _mm256_shuffle_ps(low01, low23, 0x44));
      _mm256_store_ps(&tile[row + 1][column], _mm256_shuffle_ps(low01, low23, 0xee));
      _mm256_store_ps(&tile[row + 2][column], _mm256_shuffle_ps(high01, high23, 0x44));
      _mm256_store_ps(&tile[row + 3][column], _mm256_shuffle_ps(high01, high23, 0xee));
    }
  }
  for (int row = 0; row < kTile; ++row) {
    for (int column = 0; column < kTile; column += 8) {
      _mm256_storeu_ps(reinterpret_cast<float*>(out + row * row_bytes + column * kWord),
                       _mm256_load_ps(&tile[row][column]));
    }
  }
}
#endif

auto FastestTransposeTile() {
#ifdef THAW_AVX2
  if (HasAvx2()) return TransposeTileWithAvx2;
#endif
  return TransposeTile;
}

// out[row][column] = in[columns[column] + row]. The last tile of each side overlaps the one before.
void TransposePlane(const char* in, const Ints& columns, int64_t rows, char* out) {
  const auto width = static_cast<int64_t>(columns.size());
  const auto transpose_tile = FastestTransposeTile();
  // The hardware does not foresee strides that cross pages. Memory is quickest when each column is
  // asked for whole and in order, a few lines for each tile, well before it is needed.
  int64_t asked_column = 2 * kTile;
  int64_t asked_row = 0;
  for (int64_t next_column = 0; next_column < width; next_column += kTile) {
    const int64_t column = std::min(next_column, width - kTile);
    for (int64_t next_row = 0; next_row < rows; next_row += kTile) {
      for (int i = 0; i < kTile && asked_column < width; ++i) {
        __builtin_prefetch(in + (columns[asked_column] + asked_row) * kWord, 0, 2);
        asked_row += kTile;
        if (asked_row < rows) continue;
        asked_row = 0;
        ++asked_column;
      }
      const int64_t row = std::min(next_row, rows - kTile);
      transpose_tile(in + row * kWord, &columns[column], out + (row * width + column) * kWord,
                     width * kWord);
    }
  }
}

// For a box of words whose axis `dense`, not its last, has stride 1. That axis and all after it
// together each span a tile at least.
void CopyTransposed(const StridedBox& box, size_t dense, char* out) {
  const Ints columns = Offsets(box, dense + 1, box.dims.size());
  const int64_t rows = box.dims[dense];
  for (const int64_t plane : Offsets(box, 0, dense)) {
    TransposePlane(box.first + plane * kWord, columns, rows, out);
    out += rows * std::ssize(columns) * kWord;
  }
}

template <int kSize>
void CopyRows(const StridedBox& box, char* out) {
  const int64_t width = box.dims.back();
  const int64_t stride = box.strides.back();
  for (const int64_t row : Offsets(box, 0, box.dims.size() - 1)) {
    const char* in = box.first + row * kSize;
    if (stride == 1) {
      std::memcpy(out, in, width * kSize);
    } else {
      for (int64_t i = 0; i < width; ++i)
        std::memcpy(out + i * kSize, in + i * stride * kSize, kSize);
    }
    out += width * kSize;
  }
}

template <typename T>
T Load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
void Store(T value, void* to) {
  std::memcpy(to, &value, sizeof(T));
}

template <typename T, typename Operation>
void CombineRows(const char* in, const StridedBox& operand, char* out, Operation operation) {
  const Ints rows = Offsets(operand, 0, operand.dims.size() - 1);
  WithWidestVectors([&] {
    constexpr int64_t kSize = sizeof(T);
    const int64_t width = operand.dims.back();
    const int64_t stride = operand.strides.back();
    const char* left = in;
    char* target = out;
    const auto combine_row = [&](auto right) {
      for (int64_t i = 0; i < width; ++i) {
        Store<T>(operation(Load<T>(left + i * kSize), right(i)), target + i * kSize);
      }
    };
    for (const int64_t row : rows) {
      const char* right = operand.first + row * kSize;
      if (stride == 0) {
        combine_row([same = Load<T>(right)](int64_t /*i*/) { return same; });
      } else if (stride == 1) {
        combine_row([&](int64_t i) { return Load<T>(right + i * kSize); });
      } else {
        combine_row([&](int64_t i) { return Load<T>(right + i * stride * kSize); });
      }
      left += width * kSize;
      target += width * kSize;
    }
  });
}

template <typename T>
void CombineAs(Tensor::Arithmetic arithmetic, const char* in, const StridedBox& operand,
               char* out) {
  switch (arithmetic) {
    case Tensor::Arithmetic::kAdd:
      return CombineRows<T>(in, operand, out, std::plus<>());
    case Tensor::Arithmetic::kSub:
      return CombineRows<T>(in, operand, out, std::minus<>());
    case Tensor::Arithmetic::kMul:
      return CombineRows<T>(in, operand, out, std::multiplies<>());
    case Tensor::Arithmetic::kDiv:
      return CombineRows<T>(in, operand, out, std::divides<>());
  }
}

// Without their signs, floats are ordered as their bits are, with NaN above infinity.
int32_t MagnitudeBits(const char* value) { return Load<int32_t>(value) & INT32_MAX; }

}  // namespace

Ints RowMajorStrides(const Ints& dims) {
  Ints strides(dims.size());
  if (Contains(dims, 0)) return strides;
  int64_t stride = 1;
  for (size_t axis = dims.size(); axis-- > 0; stride *= dims[axis]) strides[axis] = stride;
  return strides;
}

std::optional<Ints> ReshapeStrides(const Ints& dims, const Ints& strides, const Ints& new_dims) {
  Ints new_strides(new_dims.size());
  if (Contains(dims, 0)) return new_strides;
  Ints runs = dims;
  Ints run_strides = strides;
  Coalesce(runs, run_strides);
  size_t run = 0;
  for (size_t axis = 0; axis < new_dims.size(); ++axis) {
    if (new_dims[axis] == 1) continue;
    if (runs[run] == 1) ++run;
    if (runs[run] % new_dims[axis] != 0) return std::nullopt;
    runs[run] /= new_dims[axis];
    new_strides[axis] = runs[run] * run_strides[run];
  }
  return new_strides;
}

bool IsRowMajor(const StridedBox& box) {
  int64_t stride = 1;
  for (size_t axis = box.dims.size(); axis-- > 0; stride *= box.dims[axis]) {
    if (box.dims[axis] != 1 && box.strides[axis] != stride) return false;
  }
  return true;
}

void CopyOut(StridedBox box, int element_size, char* out) {
  Coalesce(box.dims, box.strides);
  if (element_size == kWord) {
    int64_t width = box.dims.back();
    for (size_t axis = box.dims.size() - 1; axis-- > 0; width *= box.dims[axis]) {
      if (box.strides[axis] == 1 && box.dims[axis] >= kTile && width >= kTile) {
        return CopyTransposed(box, axis, out);
      }
    }
  }
  switch (element_size) {
    case 1:
      return CopyRows<1>(box, out);
    case 2:
      return CopyRows<2>(box, out);
    case 4:
      return CopyRows<4>(box, out);
    case 8:
      return CopyRows<8>(box, out);
    default:
      return CopyRows<16>(box, out);
  }
}

void Combine(Tensor::Arithmetic arithmetic, DType dtype, const char* in, StridedBox operand,
             char* out) {
  Coalesce(operand.dims, operand.strides);
  if (dtype == DType::kFloat32) {
    CombineAs<float>(arithmetic, in, operand, out);
  } else {
    CombineAs<double>(arithmetic, in, operand, out);
  }
}

void RaiseToMagnitudes(const char* in, Ints dims, Ints strides, float* largest) {
  Coalesce(dims, strides);
  const Ints rows = Offsets({nullptr, dims, strides}, 0, dims.size() - 1);
  WithWidestVectors([&] {
    const int64_t width = dims.back();
    const int64_t stride = strides.back();
    const char* values = in;
    for (const int64_t row : rows) {
      float* target = largest + row;
      const auto raise = [&](float* to, int32_t bits) {
        Store(std::max(Load<int32_t>(reinterpret_cast<const char*>(to)), bits), to);
      };
      if (stride == 0) {
        int32_t bits = 0;
        for (int64_t i = 0; i < width; ++i)
          bits = std::max(bits, MagnitudeBits(values + i * kWord));
        raise(target, bits);
      } else if (stride == 1) {
        for (int64_t i = 0; i < width; ++i) raise(target + i, MagnitudeBits(values + i * kWord));
      } else {
        for (int64_t i = 0; i < width; ++i) {
          raise(target + i * stride, MagnitudeBits(values + i * kWord));
        }
      }
      values += width * kWord;
    }
  });
}

}  // namespace thaw
