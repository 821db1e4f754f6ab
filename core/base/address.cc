#include "core/base/address.h"

#include <arpa/inet.h>

#include <charconv>
#include <cstdint>

#include "core/base/text.h"

namespace thaw {

std::optional<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string_view::npos) return std::nullopt;
  const std::string_view host = text.substr(0, colon);
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  if (host.find_first_of(is_ipv6 ? "/, " : "/, :") != std::string_view::npos) return std::nullopt;
  const std::string_view digits = text.substr(colon + 1);
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return Address{.host = std::string(host), .port = port};
}

bool Address::IsLoopback() const {
  in_addr ipv4{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && host.starts_with("127."));
}

std::string ToString(const Address& address) { return Cat(address.host, ":", address.port); }

}  // namespace thaw
