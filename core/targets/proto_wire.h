// Writing protobuf's wire format, with weights left where they are.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "core/targets/file_image.h"

namespace thaw {

// Protobuf reads no message of 2 GiB; the rest is room for a few fields around the largest.
inline constexpr int64_t kMaxMessageBytes = (int64_t{1} << 31) - (1 << 20);

void AddInt(std::string& message, int field, int64_t value);
// Also for a string or a message.
void AddBytes(std::string& message, int field, std::string_view bytes);
// Starts a field whose `size` bytes are to follow.
void AddLength(std::string& message, int field, int64_t size);
// A message with just one field.
std::string Wrapped(int field, std::string_view bytes);

// The tensor whose elements are the raw data of `tensor`.
Tensor RawElements(const Tensor& tensor);

// A message whose tensors are not read until it is written.
class LazyMessage {
 public:
  LazyMessage() = default;
  explicit LazyMessage(std::string fields) : tail_(std::move(fields)) {}
  // The elements of `tensor`, as the content of a field of bytes.
  explicit LazyMessage(const Tensor& tensor);

  // The end of the message, to add fields to.
  std::string& tail() { return tail_; }
  void Add(int field, LazyMessage inner);

  int64_t size() const { return head_.size() + std::ssize(tail_); }
  FileImage Image() &&;

 private:
  FileImage head_;
  std::string tail_;
};

}  // namespace thaw
