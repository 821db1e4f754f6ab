// Markup that holds text only as text.
#pragma once

#include <string>
#include <string_view>

namespace thaw::cli {

class Html {
 public:
  Html() = default;
  // Text, which is escaped.
  Html(const std::string& text);                       // NOLINT(google-explicit-constructor)
  Html(const char* text) : Html(std::string(text)) {}  // NOLINT(google-explicit-constructor)
  // For thaw's own markup only.
  static Html Raw(std::string_view markup);

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

  Html& operator+=(const Html& more);

 private:
  std::string markup_;
};

Html operator+(Html first, const Html& second);

// `start` is the tag's name and any attributes, such as "td class=number". It is markup, and must
// hold nothing from a model.
Html Tag(std::string_view start, const Html& content = {});

}  // namespace thaw::cli
