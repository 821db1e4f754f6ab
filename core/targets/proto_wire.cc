#include "core/targets/proto_wire.h"

#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>
#include <utility>

namespace thaw {

void AddInt(std::string& message, int field, int64_t value) {
  protozero::pbf_writer(message).add_int64(field, value);
}

void AddBytes(std::string& message, int field, std::string_view bytes) {
  AddLength(message, field, static_cast<int64_t>(bytes.size()));
  message += bytes;
}

void AddLength(std::string& message, int field, int64_t size) {
  constexpr auto kDelimited = static_cast<uint64_t>(protozero::pbf_wire_type::length_delimited);
  protozero::add_varint_to_buffer(&message, (static_cast<uint64_t>(field) << 3U) | kDelimited);
  protozero::add_varint_to_buffer(&message, size);
}

std::string Wrapped(int field, std::string_view bytes) {
  std::string message;
  AddBytes(message, field, bytes);
  return message;
}

Tensor RawElements(const Tensor& tensor) {
  // ONNX and TensorFlow allow only 0 and 1 in a bool.
  return tensor.dtype() == DType::kBool ? tensor.Cast(DType::kUInt8) : tensor;
}

LazyMessage::LazyMessage(const Tensor& tensor) { head_.Append({}, RawElements(tensor)); }

void LazyMessage::Add(int field, LazyMessage inner) {
  AddLength(tail_, field, inner.size());
  if (!inner.head_.pieces().empty()) {
    head_.Append(std::exchange(tail_, {}));
    head_.Append(std::move(inner.head_));
  }
  tail_ += inner.tail_;
}

FileImage LazyMessage::Image() && {
  head_.Append(std::move(tail_));
  return std::move(head_);
}

}  // namespace thaw
