// Network addresses as they are written in flags.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace thaw {

struct Address {
  // An IPv6 host keeps its brackets.
  std::string host;
  int port = 0;

  // Nothing unless `text` is "HOST:PORT".
  static std::optional<Address> Parse(std::string_view text);

  // Judged by spelling alone.
  bool IsLoopback() const;
};

std::string ToString(const Address& address);

}  // namespace thaw
