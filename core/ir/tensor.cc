#include "core/ir/tensor.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/ir/element_cast.h"
#include "core/ir/tensor_recipe.h"

namespace thaw {
namespace {

// Fits the second-level cache beside its source.
constexpr int64_t kBlockBytes = 256 << 10;
// Rows that a block takes together, so that a transposing read finds long runs in memory: as many
// as fit kTransposedBlockBytes, within these bounds.
constexpr int64_t kMinBlockRows = 32;
constexpr int64_t kMaxBlockRows = 256;
constexpr int64_t kTransposedBlockBytes = 1280 << 10;
constexpr int64_t kMaxBlockBytes = 4 << 20;

using Layer = Tensor::Recipe::Layer;
using Step = Tensor::Recipe::Step;

void CheckMaterializable(int64_t elements) {
  if (elements > Tensor::kMaxMaterialized) {
    Refuse(Code::kLimitExceeded,
           Cat("a constant of ", elements, " elements is too large to compute with"));
  }
}

template <typename T>
Tensor FromNumbers(DType from, DType dtype, Ints dims, std::span<const T> values) {
  if (IsComplex(dtype)) {
    std::vector<T> pairs(2 * values.size());
    for (size_t i = 0; i < values.size(); ++i) pairs[2 * i] = values[i];
    const DType part = dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
    const Tensor parts = FromNumbers<T>(from, part, {static_cast<int64_t>(pairs.size())}, pairs);
    return Tensor::View(dtype, std::move(dims), parts.Bytes());
  }
  std::string bytes(values.size() * SizeOf(dtype), '\0');
  CastElements(from, reinterpret_cast<const char*>(values.data()), dtype, bytes.data(),
               static_cast<int64_t>(values.size()));
  return Tensor::View(dtype, std::move(dims), Buffer(std::move(bytes)));
}

template <typename T>
std::vector<T> ReadAll(const Tensor& tensor) {
  CheckMaterializable(tensor.size());
  std::vector<T> values(tensor.size());
  tensor.Read(0, tensor.size(), reinterpret_cast<char*>(values.data()));
  return values;
}

}  // namespace

Tensor::Tensor(Recipe recipe) {
  recipe.size = Product(recipe.dims);
  // So that no count of bytes overflows.
  if (recipe.size > int64_t{1} << 56) {
    Refuse(Code::kMalformedModel, Cat("the shape ", recipe.dims, " has too many elements"));
  }
  recipe_ = std::make_shared<const Recipe>(std::move(recipe));
}

Tensor Tensor::View(DType dtype, Ints dims, Buffer bytes) {
  const bool has_negative = std::any_of(dims.begin(), dims.end(), [](int64_t n) { return n < 0; });
  const int element_size = SizeOf(dtype);
  if (has_negative || element_size == 0 || bytes.size() % element_size != 0 ||
      static_cast<int64_t>(bytes.size() / element_size) != Product(dims)) {
    Refuse(Code::kMalformedModel, Cat(bytes.size(), " bytes do not make a tensor ", dtype, dims));
  }
  return Tensor(Recipe::Stored(dtype, std::move(dims), std::move(bytes)));
}

Tensor Tensor::FromDoubles(DType dtype, Ints dims, std::span<const double> values) {
  return FromNumbers(DType::kFloat64, dtype, std::move(dims), values);
}

Tensor Tensor::FromInts(DType dtype, Ints dims, std::span<const int64_t> values) {
  return FromNumbers(DType::kInt64, dtype, std::move(dims), values);
}

Tensor Tensor::FromStrings(Ints dims, std::vector<std::string> values) {
  const Ints positions = Iota(0, static_cast<int64_t>(values.size()));
  Recipe recipe = *FromInts(DType::kInt64, std::move(dims), positions).recipe_;
  recipe.base.dtype = DType::kString;
  recipe.texts = std::make_shared<const std::vector<std::string>>(std::move(values));
  return Tensor(std::move(recipe));
}

Tensor Tensor::Scalar(DType dtype, double value) { return FromDoubles(dtype, {}, {&value, 1}); }

Tensor Tensor::Vector(const Ints& values) {
  return FromInts(DType::kInt64, {static_cast<int64_t>(values.size())}, values);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): by value, as every maker takes them.
Tensor Tensor::Zeros(DType dtype, Ints dims) {
  return (dtype == DType::kString ? FromStrings({}, {""}) : Scalar(dtype, 0)).BroadcastTo(dims);
}

Tensor Tensor::Concat(std::span<const Tensor> parts, int axis) {
  Ints dims = parts[0].dims();
  dims[axis] = 0;
  for (const Tensor& part : parts) dims[axis] += part.dims()[axis];
  const int64_t size = Product(dims);
  CheckMaterializable(size);
  const DType dtype = parts[0].dtype();
  if (size == 0) return Zeros(dtype, dims);

  const int64_t rows = Product(Ints(dims.begin(), dims.begin() + axis));
  const int element_size = SizeOf(dtype);
  std::vector<std::string> texts(dtype == DType::kString ? size : 0);
  std::string bytes(size * element_size, '\0');
  int64_t column = 0;
  for (const Tensor& part : parts) {
    const int64_t width = part.size() / rows;
    std::vector<std::string> part_texts = texts.empty() ? texts : part.Strings();
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t target = row * (size / rows) + column;
      if (texts.empty()) {
        part.Read(row * width, width, bytes.data() + target * element_size);
      } else {
        std::swap_ranges(texts.begin() + target, texts.begin() + target + width,
                         part_texts.begin() + row * width);
      }
    }
    column += width;
  }
  if (!texts.empty()) return FromStrings(std::move(dims), std::move(texts));
  return View(dtype, std::move(dims), Buffer(std::move(bytes)));
}

DType Tensor::dtype() const { return recipe_->dtype(); }
const Ints& Tensor::dims() const { return recipe_->dims; }
int64_t Tensor::size() const { return recipe_->size; }
int64_t Tensor::byte_size() const { return size() * StoredSize(dtype()); }

int64_t Tensor::stored_size() const {
  if (size() == 0) return 0;
  int64_t stored = 1;
  for (size_t axis = 0; axis < recipe_->layout.size(); ++axis) {
    const bool varies =
        recipe_->base.strides[axis] != 0 ||
        std::any_of(recipe_->steps.begin(), recipe_->steps.end(), [&](const Step& step) {
          return step.arithmetic && step.operand.strides[axis] != 0;
        });
    if (varies) stored *= recipe_->layout[axis];
  }
  return stored;
}

Tensor Tensor::Reshaped(Ints dims) const {
  if (dims == this->dims()) return *this;
  if (Product(dims) != size()) {
    Refuse(Code::kShapeMismatch, Cat("the shape ", this->dims(), " cannot become ", dims));
  }
  Recipe recipe = *recipe_;
  bool expressible = true;
  recipe.ForEachLayer([&](Layer& layer) {
    std::optional<Ints> strides = ReshapeStrides(recipe.layout, layer.strides, dims);
    expressible = expressible && strides.has_value();
    if (strides) layer.strides = *std::move(strides);
  });
  if (expressible) {
    recipe.layout = dims;
  } else {
    recipe = *recipe_;
  }
  recipe.dims = std::move(dims);
  return Tensor(std::move(recipe));
}

Tensor Tensor::Transposed(const Ints& permutation) const {
  Recipe recipe = Recipe::Editable(*this);
  recipe.Permute(permutation);
  return Tensor(std::move(recipe));
}

Tensor Tensor::Sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  Recipe recipe = Recipe::Editable(*this);
  recipe.ForEachLayer([&](Layer& layer) {
    if (count > 0) layer.offset += start * layer.strides[axis];
    if (count > 1) layer.strides[axis] *= step;
  });
  recipe.dims[axis] = recipe.layout[axis] = count;
  return Tensor(std::move(recipe));
}

Tensor Tensor::BroadcastTo(const Ints& dims) const {
  if (dims == this->dims()) return *this;
  if (Broadcast(Shape::Of(this->dims()), Shape::Of(dims)) != Shape::Of(dims)) {
    Refuse(Code::kShapeMismatch, Cat("the shape ", this->dims(), " does not broadcast to ", dims));
  }
  Recipe recipe = Recipe::Editable(*this);
  recipe.ForEachLayer([&](Layer& layer) {
    for (size_t axis = 0; axis < recipe.dims.size(); ++axis) {
      if (recipe.dims[axis] == 1) layer.strides[axis] = 0;
    }
    layer.strides.insert(layer.strides.begin(), dims.size() - recipe.dims.size(), 0);
  });
  recipe.dims = recipe.layout = dims;
  return Tensor(std::move(recipe));
}

Tensor Tensor::Cast(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  for (const DType type : {dtype, this->dtype()}) {
    if (type != DType::kBool && !IsInteger(type) && !IsFloat(type)) {
      Refuse(Code::kUnsupportedForm, Cat("a constant ", this->dtype(), " cannot become ", dtype));
    }
  }
  Recipe recipe = recipe_->steps.size() > Recipe::kMaxSteps ? Recipe::Editable(*this) : *recipe_;
  recipe.steps.push_back({.dtype = dtype});
  return Tensor(std::move(recipe));
}

Tensor Tensor::RoundedToInt8() const {
  if (dtype() != DType::kFloat32)
    Refuse(Code::kInternal, Cat("cannot round ", dtype(), " to int8"));
  Recipe recipe = *recipe_;
  recipe.steps.push_back({.dtype = DType::kInt8, .rounds = true});
  return Tensor(std::move(recipe));
}

Tensor Tensor::Combined(Arithmetic arithmetic, const Tensor& operand) const {
  if (!IsFloat(dtype()) || operand.dtype() != dtype()) {
    Refuse(Code::kInternal, Cat("cannot combine ", dtype(), " with ", operand.dtype()));
  }
  if (SizeOf(dtype()) == 2) {
    // Rounding a float32 result once more is exact for these four operations.
    return Cast(DType::kFloat32).Combined(arithmetic, operand.Cast(DType::kFloat32)).Cast(dtype());
  }
  const Tensor plain(Recipe::Editable(operand, /*max_steps=*/0));
  Layer layer = plain.BroadcastTo(dims()).recipe_->base;
  Recipe recipe = Recipe::WithLayoutFor(*this, layer.strides);
  recipe.steps.push_back({dtype(), arithmetic, std::move(layer)});
  return Tensor(std::move(recipe));
}

Tensor Tensor::Take(Ints dims, std::span<const int64_t> positions) const {
  const int element_size = StoredSize(dtype());
  const auto count = static_cast<int64_t>(positions.size());
  if (count != Product(dims)) Refuse(Code::kInternal, "positions do not fill their shape");
  // Computing all of a large tensor for a few of its elements would cost more.
  const std::optional<Buffer> all = count * 64 < size() ? stored_bytes() : Bytes();
  std::string bytes(count * element_size, '\0');
  char* out = bytes.data();
  for (const int64_t position : positions) {
    if (position < 0 || position >= size())
      Refuse(Code::kShapeMismatch, "an index is out of range");
    if (all) {
      std::memcpy(out, all->data() + position * element_size, element_size);
    } else {
      Read(position, 1, out);
    }
    out += element_size;
  }
  Recipe recipe = Recipe::Stored(dtype(), std::move(dims), Buffer(std::move(bytes)));
  recipe.texts = recipe_->texts;
  return Tensor(std::move(recipe));
}

void Tensor::Read(int64_t first, int64_t count, char* out) const {
  if (count == 0) return;
  const int element_size = StoredSize(dtype());
  if (const std::optional<Buffer> stored = stored_bytes()) {
    std::memcpy(out, stored->data() + first * element_size, count * element_size);
    return;
  }
  recipe_->ForEachBox(first, count, block_size(), [&](const Recipe::Box& box) {
    const char* values = recipe_->Compute(box, out);
    if (values != out) std::memcpy(out, values, box.size * element_size);
    out += box.size * element_size;
  });
}

int64_t Tensor::block_size() const {
  const int widest = std::max(StoredSize(dtype()), StoredSize(recipe_->base.dtype));
  const int64_t usual = kBlockBytes / widest;
  if (size() <= usual) return usual;
  int64_t row_size = size();
  for (size_t axis = 0; axis < recipe_->layout.size(); ++axis) {
    row_size /= recipe_->layout[axis];
    if (recipe_->base.strides[axis] != 1 || recipe_->layout[axis] == 1) continue;
    const auto fitting =
        static_cast<int64_t>(std::bit_floor<uint64_t>(kTransposedBlockBytes / widest / row_size));
    const int64_t rows =
        std::min(std::clamp(fitting, kMinBlockRows, kMaxBlockRows), recipe_->layout[axis]) *
        row_size;
    if (rows * widest > kMaxBlockBytes) return kMaxBlockBytes / widest;
    return std::max<int64_t>(usual / rows, 1) * rows;
  }
  return usual;
}

std::optional<Buffer> Tensor::stored_bytes() const {
  if (size() == 0) return Buffer();
  if (!recipe_->steps.empty()) return std::nullopt;
  const Layer& base = recipe_->base;
  int64_t stride = 1;
  for (size_t axis = recipe_->layout.size(); axis-- > 0; stride *= recipe_->layout[axis]) {
    if (recipe_->layout[axis] != 1 && base.strides[axis] != stride) return std::nullopt;
  }
  return base.bytes.Part(base.bytes.bytes().substr(base.offset * StoredSize(dtype()), byte_size()));
}

Buffer Tensor::Bytes() const {
  if (std::optional<Buffer> stored = stored_bytes()) return *std::move(stored);
  CheckMaterializable(size());
  std::string bytes(byte_size(), '\0');
  Read(0, size(), bytes.data());
  return Buffer(std::move(bytes));
}

std::vector<double> Tensor::Doubles() const { return ReadAll<double>(Cast(DType::kFloat64)); }

Ints Tensor::Integers() const { return ReadAll<int64_t>(Cast(DType::kInt64)); }

std::vector<std::string> Tensor::Strings() const {
  if (dtype() != DType::kString) {
    Refuse(Code::kShapeMismatch, Cat("expected strings, not ", dtype()));
  }
  std::vector<std::string> values;
  for (const int64_t position : ReadAll<int64_t>(*this)) {
    values.push_back((*recipe_->texts)[position]);
  }
  return values;
}

std::optional<double> Tensor::Uniform() const {
  if (size() == 0 || IsComplex(dtype()) || dtype() == DType::kString) return std::nullopt;
  std::string bytes(SizeOf(dtype()), '\0');
  Read(0, 1, bytes.data());
  double value = 0;
  CastElements(dtype(), bytes.data(), DType::kFloat64, reinterpret_cast<char*>(&value), 1);
  if (stored_size() == 1) return value;
  if (*this != View(dtype(), {}, Buffer(std::move(bytes))).BroadcastTo(dims())) return std::nullopt;
  return value;
}

uint64_t Tensor::SampledHash() const {
  constexpr int64_t kSamples = 4;
  constexpr int64_t kRun = 8;
  std::string sample(reinterpret_cast<const char*>(dims().data()), dims().size() * sizeof(int64_t));
  sample += static_cast<char>(dtype());
  const bool whole = size() <= kSamples * kRun;
  const int64_t run = whole ? size() : kRun;
  for (int64_t i = 0; i < (whole ? 1 : kSamples); ++i) {
    const int64_t first = (size() - run) / (kSamples - 1) * i;
    if (dtype() == DType::kString) {
      sample += Join(Take({run}, Iota(first, first + run)).Strings());
    } else {
      sample.resize(sample.size() + run * SizeOf(dtype()));
      Read(first, run, sample.data() + sample.size() - run * SizeOf(dtype()));
    }
  }
  return std::hash<std::string>()(sample);
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.recipe_ == b.recipe_) return true;
  if (a.dtype() != b.dtype() || a.dims() != b.dims()) return false;
  if (a.dtype() == DType::kString) return a.Strings() == b.Strings();
  const int64_t size = a.stored_size() == 1 && b.stored_size() == 1 ? 1 : a.size();
  std::string ours;
  std::string theirs;
  // Most tensors that differ do so at once, so the runs start short.
  for (int64_t first = 0, run = 16; first < size;
       first += run, run = std::min(first, a.block_size())) {
    const int64_t count = std::min(run, size - first);
    ours.resize(count * SizeOf(a.dtype()));
    theirs.resize(ours.size());
    a.Read(first, count, ours.data());
    b.Read(first, count, theirs.data());
    if (ours != theirs) return false;
  }
  return true;
}

}  // namespace thaw
