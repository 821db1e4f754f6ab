#include "core/verify/npy.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 64;

[[noreturn]] void RefuseArray(std::string_view name, std::string_view why) {
  Refuse(Code::kInvalidOption, Cat("the array '", name, "' of --verify-data ", why),
         "save plain arrays of numbers, booleans or text with numpy.savez");
}

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
// This gives what lies between `start` and the next `end`.
std::string Field(std::string_view name, std::string_view header, std::string_view start,
                  char end) {
  const size_t at = header.find(start);
  if (at == std::string_view::npos) RefuseArray(name, "is damaged, or has named fields");
  header.remove_prefix(at + start.size());
  return std::string(header.substr(0, header.find(end)));
}

void AppendUtf8(uint32_t code_point, std::string& text) {
  const int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
  text += static_cast<char>((more == 0 ? 0 : 0xFF80 >> more) | code_point >> (6 * more));
  for (int i = more - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3F));
}

// Each takes `width` bytes, padded with zeros.
std::vector<std::string> Texts(std::string_view bytes, size_t width, bool is_utf32) {
  std::vector<std::string> texts;
  for (; !bytes.empty(); bytes.remove_prefix(width)) {
    std::string text(is_utf32 ? "" : bytes.substr(0, width));
    for (size_t at = 0; is_utf32 && at < width; at += 4) {
      uint32_t code_point = 0;
      std::memcpy(&code_point, bytes.data() + at, 4);
      AppendUtf8(code_point, text);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    texts.push_back(std::move(text));
  }
  return texts;
}

std::optional<DType> DTypeOf(char kind, int64_t word_bytes) {
  switch (kind) {
    case 'b':
      return DType::kBool;
    case 'i':
      return ParseDType(Cat("int", 8 * word_bytes));
    case 'u':
      return ParseDType(Cat("uint", 8 * word_bytes));
    case 'f':
    case 'c':
      return ParseDType(Cat("float", 8 * word_bytes));
    case 'S':
    case 'U':
      return DType::kString;
    default:
      return std::nullopt;
  }
}

Buffer ByteSwapped(std::string_view bytes, int64_t word_bytes) {
  std::string swapped(bytes);
  for (auto word = swapped.begin(); word != swapped.end(); word += word_bytes) {
    std::reverse(word, word + word_bytes);
  }
  return Buffer(std::move(swapped));
}

}  // namespace

Tensor ParseNpy(std::string_view name, const Buffer& file) {
  // The magic, two bytes of version, and the header's length: two bytes in version 1, else four.
  std::string_view rest = file.bytes();
  if (rest.size() < 12 || !rest.starts_with(kMagic)) RefuseArray(name, "is not in NumPy's format");
  const size_t length_bytes = rest[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, rest.data() + 8, length_bytes);
  rest.remove_prefix(8 + length_bytes);
  if (length > rest.size()) RefuseArray(name, "is truncated");
  const std::string_view header = rest.substr(0, length);
  Buffer data = file.Part(rest.substr(length));

  Ints dims;
  const std::string shape = Field(name, header, "'shape': (", ')');
  for (const absl::string_view size : absl::StrSplit(shape, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &dims.emplace_back()) || dims.back() < 0 ||
        dims.size() > kMaxRank) {
      RefuseArray(name, "is damaged");
    }
  }

  // The byte order, the kind, and the size in bytes or characters: "<f4".
  const std::string type = Field(name, header, "'descr': '", '\'');
  int32_t size = 0;
  const bool has_size = type.size() > 2 && absl::SimpleAtoi(type.substr(2), &size) && size > 0;
  const char kind = has_size ? type[1] : '?';
  const int64_t element_bytes = int64_t{size} * (kind == 'U' ? 4 : 1);
  const int64_t word_bytes = kind == 'U' ? 4 : kind == 'S' ? 1 : size / (kind == 'c' ? 2 : 1);
  const std::optional<DType> dtype = DTypeOf(kind, word_bytes);
  if (!dtype || element_bytes % word_bytes != 0) {
    RefuseArray(name, Cat("has the type '", type, "', which no tensor has"));
  }
  if (Product({Product(dims), element_bytes}) != std::ssize(data))
    RefuseArray(name, "is truncated");
  if (type[0] == '>') data = ByteSwapped(data.bytes(), word_bytes);

  Ints order = Iota(0, std::ssize(dims));
  if (Field(name, header, "'fortran_order': ", ',') == "True") {
    std::reverse(dims.begin(), dims.end());
    std::reverse(order.begin(), order.end());
  }
  if (kind == 'c') {
    order.push_back(std::ssize(dims));
    dims.push_back(2);
  }
  const Tensor stored =
      dtype == DType::kString
          ? Tensor::FromStrings(dims, Texts(data.bytes(), element_bytes, kind == 'U'))
          : Tensor::View(*dtype, dims, data);
  return stored.Transposed(order);
}

}  // namespace thaw
