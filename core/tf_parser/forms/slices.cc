#include "core/tf_parser/forms/slices.h"

#include <algorithm>
#include <bit>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

enum SliceField : uint8_t { kExtent = 1 };
enum ExtentField : uint8_t { kStart = 1, kLength = 2 };

// Slice keys are in TensorFlow's "ordered code", which sorts as the values do.

// The count of bytes, and then the bytes; for a value that fits in one.
void AppendUnsigned(uint8_t value, std::string& key) {
  key += static_cast<char>(value == 0 ? 0 : 1);
  if (value != 0) key += static_cast<char>(value);
}

// Big-endian in n bytes, with the first n bits inverted.
void AppendSigned(int64_t value, std::string& key) {
  const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max(value, ~value))));
  const int size = bits / 7 + 1;
  for (int i = 0; i < size; ++i) {
    const int inverted = std::clamp(size - 8 * i, 0, 8);
    key += static_cast<char>((value >> std::min(8 * (size - 1 - i), 63)) ^ (0xff00 >> inverted));
  }
}

void AppendString(std::string_view text, std::string& key) {
  for (char c : text) {
    key += c;
    if (c == '\x00' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\x00', '\x01'};
}

[[noreturn]] void RefuseGaps() {
  Refuse(Code::kMalformedModel, "the parts of a partitioned variable do not fit together");
}

// `count` elements of a piece's values, from position `from` on, go to position `to` of the whole.
using RunCopier =
    absl::FunctionRef<void(const Tensor& values, int64_t from, int64_t to, int64_t count)>;

// Refuses pieces that leave a gap in `box`.
void ForEachRun(const std::vector<Piece>& pieces, const Box& box, RunCopier copy) {
  std::vector<bool> filled(Product(LengthsOf(box)));
  for (const Piece& piece : pieces) {
    // A run spans the last axes that the piece has whole, and one more.
    int64_t count = 1;
    for (size_t axis = box.size(); axis-- > 0;) {
      count *= piece.box[axis].length;
      if (piece.box[axis].length != box[axis].length) break;
    }
    for (int64_t from = 0; from < piece.values.size(); from += count) {
      int64_t to = 0;
      int64_t stride = 1;
      int64_t rest = from;
      for (size_t axis = box.size(); axis-- > 0;) {
        to += (piece.box[axis].start - box[axis].start + (rest % piece.box[axis].length)) * stride;
        rest /= piece.box[axis].length;
        stride *= box[axis].length;
      }
      std::fill(filled.begin() + to, filled.begin() + to + count, true);
      copy(piece.values, from, to, count);
    }
  }
  if (std::find(filled.begin(), filled.end(), false) != filled.end()) RefuseGaps();
}

}  // namespace

Box ReadBox(std::string_view wire) {
  Box box;
  for (std::string_view stored : RepeatedBytes(wire, kExtent)) {
    Extent& extent = box.emplace_back();
    for (Fields fields(stored); fields.Next();) {
      if (fields.IsVarint(kStart)) extent.start = fields.integer();
      if (fields.IsVarint(kLength)) extent.length = fields.integer();
    }
  }
  return box;
}

Box ParseBox(std::string_view spec, const Ints& dims) {
  const std::string prefix = Cat(Join(dims, " "), " ");
  bool valid = spec.starts_with(prefix);
  const std::string extents(valid ? spec.substr(prefix.size()) : "");
  Box box;
  for (absl::string_view text : absl::StrSplit(extents, ':')) {
    Extent& extent = box.emplace_back();
    if (text == "-") continue;
    const std::pair<absl::string_view, absl::string_view> numbers = absl::StrSplit(text, ',');
    valid = valid && absl::SimpleAtoi(numbers.first, &extent.start) &&
            absl::SimpleAtoi(numbers.second, &extent.length);
  }
  if (!valid) {
    Refuse(Code::kMalformedModel,
           Cat("the graph restores the part '", spec, "' of a tensor saved with shape ", dims));
  }
  return box;
}

Box Resolved(Box box, const Ints& dims) {
  if (box.size() != dims.size()) RefuseGaps();
  for (size_t axis = 0; axis < box.size(); ++axis) {
    auto& [start, length] = box[axis];
    if (length == Extent::kAll) length = dims[axis];
    if (start < 0 || length < 0 || start > dims[axis] - length) RefuseGaps();
  }
  return box;
}

Ints LengthsOf(const Box& box) {
  Ints lengths;
  for (const Extent& extent : box) lengths.push_back(extent.length);
  return lengths;
}

std::optional<Box> Intersection(const Box& a, const Box& b) {
  Box common;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    const int64_t start = std::max(a[axis].start, b[axis].start);
    const int64_t end = std::min(a[axis].start + a[axis].length, b[axis].start + b[axis].length);
    if (end <= start) return std::nullopt;
    common.push_back({start, end - start});
  }
  return common;
}

std::string SliceKey(std::string_view name, const Box& box) {
  std::string key;
  AppendUnsigned(0, key);
  AppendString(name, key);
  AppendUnsigned(box.size(), key);
  for (const Extent& extent : box) {
    AppendSigned(extent.start, key);
    AppendSigned(extent.length, key);
  }
  return key;
}

Piece Cropped(const Piece& piece, const Box& box) {
  Tensor values = piece.values;
  for (int axis = 0; axis < std::ssize(box); ++axis) {
    if (box[axis].length == piece.box[axis].length) continue;
    values = values.Sliced(axis, box[axis].start - piece.box[axis].start, box[axis].length);
  }
  return {box, values};
}

Tensor Assemble(const std::vector<Piece>& pieces, const Box& box) {
  const Ints dims = LengthsOf(box);
  int64_t missing = Product(dims);
  for (const Piece& piece : pieces) {
    missing -= piece.values.size();
    if (missing < 0) RefuseGaps();
  }
  if (missing > 0 || pieces.empty()) RefuseGaps();
  if (pieces.size() == 1) return pieces[0].values;

  const DType dtype = pieces[0].values.dtype();
  if (dtype == DType::kString) {
    std::vector<std::string> texts(Product(dims));
    std::vector<std::string> own;
    ForEachRun(pieces, box, [&](const Tensor& values, int64_t from, int64_t to, int64_t count) {
      if (from == 0) own = values.Strings();
      std::move(own.begin() + from, own.begin() + from + count, texts.begin() + to);
    });
    return Tensor::FromStrings(dims, std::move(texts));
  }
  const int64_t width = SizeOf(dtype);
  std::string bytes(Product({Product(dims), width}), '\0');
  ForEachRun(pieces, box, [&](const Tensor& values, int64_t from, int64_t to, int64_t count) {
    values.Read(from, count, &bytes[to * width]);
  });
  return Tensor::View(dtype, dims, Buffer(std::move(bytes)));
}

}  // namespace thaw::tf
