// Messages and descriptors between two processes.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/file.h"

namespace thaw::server {

// One end of a pair of sockets. Every failure means that the other end is gone or broken.
class Channel {
 public:
  static constexpr size_t kMaxDescriptors = 4;

  struct Message {
    std::string bytes;
    std::vector<File> files;
  };

  explicit Channel(File socket) : socket_(std::move(socket)) {}
  static absl::StatusOr<std::pair<Channel, Channel>> CreatePair();

  int descriptor() const { return socket_.descriptor(); }

  absl::Status Send(std::string_view bytes, std::span<const int> descriptors = {}) const;
  absl::StatusOr<Message> Receive() const;
  // True when there is something to receive, or the other end is gone.
  bool Wait(std::chrono::milliseconds timeout) const;

 private:
  File socket_;
};

}  // namespace thaw::server
