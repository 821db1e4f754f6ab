// Reading protobuf's wire format in place. Broken bytes are refused.
#pragma once

#include <bit>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace thaw::tf {

// The fields of one message, in the order in which they are stored. As in protobuf, a field of the
// wrong wire type is taken for an unknown one.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  // Moves to the next field; false at the end.
  bool Next();

  int number() const { return static_cast<int>(key_ >> 3); }
  bool IsBytes(int field) const { return Is(field, protozero::pbf_wire_type::length_delimited); }
  bool IsVarint(int field) const { return Is(field, protozero::pbf_wire_type::varint); }
  bool IsFixed32(int field) const { return Is(field, protozero::pbf_wire_type::fixed32); }
  bool IsFixed64(int field) const { return Is(field, protozero::pbf_wire_type::fixed64); }

  // Of a length-delimited field its content, and of a fixed-size one its little-endian bytes.
  std::string_view bytes() const { return bytes_; }
  // Of a varint or a fixed-size field.
  int64_t integer() const { return static_cast<int64_t>(bits_); }
  float real() const { return std::bit_cast<float>(static_cast<uint32_t>(bits_)); }

 private:
  bool Is(int field, protozero::pbf_wire_type type) const {
    return key_ == protozero::tag_and_type(field, type);
  }

  protozero::pbf_reader reader_;
  // Without NDEBUG, the reader forgets a field's number once its value is read.
  uint32_t key_ = 0;
  std::string_view bytes_;
  uint64_t bits_ = 0;
};

// Reads a varint from the front of `bytes`, and removes it.
uint64_t TakeVarint(std::string_view& bytes);

// A singular field: the last that is stored, or the default.
std::string_view BytesField(std::string_view message, int field);
int64_t IntField(std::string_view message, int field);

// A repeated field of strings or messages.
std::vector<std::string_view> RepeatedBytes(std::string_view message, int field);
// A repeated field of varints, packed or not.
std::vector<int64_t> RepeatedInts(std::string_view message, int field);
// A repeated field of numbers of `width` 4 or 8, packed or not: runs of little-endian bytes.
std::vector<std::string_view> RepeatedFixed(std::string_view message, int field, size_t width);

using MapEntry = std::pair<std::string_view, std::string_view>;
// An entry of a map from strings to strings or messages.
MapEntry ReadMapEntry(std::string_view entry);
// Such a map in order of key. Of a repeated key the last counts.
std::vector<MapEntry> MapField(std::string_view message, int field);

// As much of the first length-delimited `field` as there is, for recognising bytes that may be cut
// short or no message at all. Empty if there is none; never refuses.
std::string_view PeekField(std::string_view bytes, int field);

}  // namespace thaw::tf
