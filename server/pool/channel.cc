#include "server/pool/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

namespace thaw::server {
namespace {

// A message is its length, which carries the descriptors, and then its bytes.
using Length = uint32_t;
constexpr size_t kMaxMessageBytes = size_t{256} << 20;

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(sizeof(int) * Channel::kMaxDescriptors)> bytes{};
};

absl::Status Closed() { return absl::UnavailableError("the other process is gone"); }

}  // namespace

absl::StatusOr<std::pair<Channel, Channel>> Channel::CreatePair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("cannot make a pair of sockets");
  }
  return std::pair(Channel(File(ends[0])), Channel(File(ends[1])));
}

absl::Status Channel::Send(std::string_view bytes, std::span<const int> descriptors) const {
  if (bytes.size() > kMaxMessageBytes || descriptors.size() > kMaxDescriptors) {
    return absl::ResourceExhaustedError("a message between processes is too large");
  }
  const auto length = static_cast<Length>(bytes.size());
  std::string frame(sizeof(length), '\0');
  std::memcpy(frame.data(), &length, sizeof(length));
  frame += bytes;

  iovec rest{.iov_base = frame.data(), .iov_len = frame.size()};
  msghdr header{.msg_iov = &rest, .msg_iovlen = 1};
  Control control;
  if (!descriptors.empty()) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  while (rest.iov_len > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(sendmsg(descriptor(), &header, MSG_NOSIGNAL));
    if (count < 0) return Closed();
    rest = {.iov_base = static_cast<char*>(rest.iov_base) + count, .iov_len = rest.iov_len - count};
    header.msg_controllen = 0;
  }
  return absl::OkStatus();
}

absl::StatusOr<Channel::Message> Channel::Receive() const {
  Length length = 0;
  iovec start{.iov_base = &length, .iov_len = sizeof(length)};
  Control control;
  msghdr header{.msg_iov = &start,
                .msg_iovlen = 1,
                .msg_control = control.bytes.data(),
                .msg_controllen = control.bytes.size()};
  const ssize_t received =
      TEMP_FAILURE_RETRY(recvmsg(descriptor(), &header, MSG_WAITALL | MSG_CMSG_CLOEXEC));
  if (received <= 0) return Closed();

  Message message;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights && rights->cmsg_type == SCM_RIGHTS) {
    for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      int passed = -1;
      std::memcpy(&passed, CMSG_DATA(rights) + at, sizeof(int));
      message.files.emplace_back(passed);
    }
  }
  if (received != sizeof(length) || length > kMaxMessageBytes) return Closed();
  message.bytes.resize(length);
  for (size_t filled = 0; filled < length;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(descriptor(), message.bytes.data() + filled, length - filled));
    if (count <= 0) return Closed();
    filled += count;
  }
  return message;
}

bool Channel::Wait(std::chrono::milliseconds timeout) const {
  pollfd request{.fd = descriptor(), .events = POLLIN};
  return poll(&request, 1, static_cast<int>(timeout.count())) > 0;
}

}  // namespace thaw::server
