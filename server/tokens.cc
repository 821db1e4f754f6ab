#include "server/tokens.h"

#include <openssl/crypto.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/secrets.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/log.h"
#include "server/pool/reason.h"

namespace thaw::server {

absl::Status Tokens::Load() {
  if (path_.empty()) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  const absl::Status status = Read();
  if (!tokens_.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("--token-file: ", status.ok() ? "it holds no token" : std::string(status.message())));
}

absl::Status Tokens::Check(std::string_view authorization) {
  if (path_.empty()) return absl::OkStatus();
  const auto refusal = [](const char* message) {
    return Because("unauthenticated", absl::UnauthenticatedError(message));
  };
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view header(authorization.data(), authorization.size());
  if (!absl::StartsWithIgnoreCase(header, kScheme)) return refusal("the server needs a token");
  const absl::string_view given = absl::StripAsciiWhitespace(header.substr(kScheme.size()));

  const std::scoped_lock lock(mutex_);
  if (std::chrono::steady_clock::now() >= next_read_) {
    if (const absl::Status status = Read(); !status.ok()) {
      Log(Level::kError, Cat("no token is accepted: ", std::string(status.message())));
    }
  }
  bool is_known = false;
  for (const std::string& token : tokens_) {
    is_known |= token.size() == given.size() &&
                CRYPTO_memcmp(token.data(), given.data(), token.size()) == 0;
  }
  return is_known ? absl::OkStatus() : refusal("the server does not know this token");
}

absl::Status Tokens::Read() {
  next_read_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  // A file that is removed or spoilt must not leave a revoked token working.
  tokens_.clear();
  const absl::StatusOr<std::string> text = ReadText(path_);
  THAW_RETURN_IF_ERROR(text.status());
  absl::StatusOr<std::vector<std::string>> tokens = ParseTokens(*text);
  THAW_RETURN_IF_ERROR(tokens.status());
  tokens_ = *std::move(tokens);
  return absl::OkStatus();
}

}  // namespace thaw::server
