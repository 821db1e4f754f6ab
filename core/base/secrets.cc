#include "core/base/secrets.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/file.h"
#include "core/base/text.h"

namespace thaw {

absl::StatusOr<std::string> ReadText(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const std::string what = Cat("cannot read '", Escaped(path), "'");
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError(what);
  std::string text;
  std::array<char, 4096> block{};
  while (const ssize_t count =
             TEMP_FAILURE_RETRY(read(file.descriptor(), block.data(), block.size()))) {
    if (count < 0) return SystemError(what);
    text.append(block.data(), count);
    if (text.size() > kMaxBytes) return absl::InvalidArgumentError(what + ": it is over 16 MiB");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

absl::StatusOr<std::vector<std::string>> ParseTokens(const std::string& text) {
  std::vector<std::string> tokens;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::string token(absl::StripAsciiWhitespace(line));
    if (token.empty() || token.starts_with('#')) continue;
    if (!std::all_of(token.begin(), token.end(), absl::ascii_isgraph)) {
      return absl::InvalidArgumentError(
          Cat("line ", number, " is not a token: one word of printable ASCII"));
    }
    tokens.push_back(token);
  }
  return tokens;
}

}  // namespace thaw
