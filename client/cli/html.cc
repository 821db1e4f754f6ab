#include "client/cli/html.h"

#include "absl/strings/str_replace.h"
#include "core/base/text.h"

namespace thaw::cli {

Html::Html(const std::string& text)
    : markup_(absl::StrReplaceAll(Escaped(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}})) {}

Html Html::Raw(std::string_view markup) {
  Html html;
  html.markup_ = markup;
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html operator+(Html first, const Html& second) {
  first += second;
  return first;
}

Html Tag(std::string_view start, const Html& content) {
  return Html::Raw(
      Cat("<", start, ">", content.markup(), "</", start.substr(0, start.find(' ')), ">"));
}

}  // namespace thaw::cli
