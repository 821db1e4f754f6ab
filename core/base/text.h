// Building messages.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "absl/strings/str_cat.h"

namespace thaw {

namespace internal {

template <typename T>
auto Printable(const T& piece) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    const std::string_view text = piece;
    return absl::string_view(text.data(), text.size());
  } else if constexpr (std::is_arithmetic_v<T>) {
    return piece;
  } else {
    return std::string(ToString(piece));
  }
}

}  // namespace internal

// absl::StrCat that also takes std::string_view, and any type that has a ToString.
template <typename... Pieces>
std::string Cat(const Pieces&... pieces) {
  return absl::StrCat(internal::Printable(pieces)...);
}

// The items of a range, as Cat prints them, with `separator` between them.
template <typename Range>
std::string Join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += Cat(item);
    first = false;
  }
  return text;
}

// `bytes` as valid UTF-8 on one line: control characters and stray bytes become \xNN. Names from a
// model pass through this before they reach a terminal, a log or a protobuf string.
std::string Escaped(std::string_view bytes);

}  // namespace thaw
