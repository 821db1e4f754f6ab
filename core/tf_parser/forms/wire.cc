#include "core/tf_parser/forms/wire.h"

#include <algorithm>

#include "core/base/diagnostic.h"

namespace thaw::tf {
namespace {

using protozero::pbf_wire_type;

[[noreturn]] void RefuseBrokenMessage() {
  Refuse(Code::kMalformedModel,
         "the file is truncated or damaged: it holds a broken protobuf field",
         "copy or download the model again, as binary data");
}

}  // namespace

bool Fields::Next() {
  try {
    if (!reader_.next()) return false;
    key_ = reader_.tag_and_type();
    const char* start = reader_.data().data();
    switch (reader_.wire_type()) {
      case pbf_wire_type::varint:
        bits_ = reader_.get_uint64();
        break;
      case pbf_wire_type::fixed32:
        bits_ = reader_.get_fixed32();
        bytes_ = {start, sizeof(uint32_t)};
        break;
      case pbf_wire_type::fixed64:
        bits_ = reader_.get_fixed64();
        bytes_ = {start, sizeof(uint64_t)};
        break;
      default: {
        const protozero::data_view view = reader_.get_view();
        bytes_ = {view.data(), view.size()};
      }
    }
    return true;
  } catch (const protozero::exception&) {
    RefuseBrokenMessage();
  }
}

uint64_t TakeVarint(std::string_view& bytes) {
  try {
    const char* position = bytes.data();
    const uint64_t value = protozero::decode_varint(&position, bytes.data() + bytes.size());
    bytes.remove_prefix(position - bytes.data());
    return value;
  } catch (const protozero::exception&) {
    RefuseBrokenMessage();
  }
}

std::string_view BytesField(std::string_view message, int field) {
  std::string_view value;
  for (Fields fields(message); fields.Next();) {
    if (fields.IsBytes(field)) value = fields.bytes();
  }
  return value;
}

int64_t IntField(std::string_view message, int field) {
  int64_t value = 0;
  for (Fields fields(message); fields.Next();) {
    if (fields.IsVarint(field)) value = fields.integer();
  }
  return value;
}

std::vector<std::string_view> RepeatedBytes(std::string_view message, int field) {
  std::vector<std::string_view> values;
  for (Fields fields(message); fields.Next();) {
    if (fields.IsBytes(field)) values.push_back(fields.bytes());
  }
  return values;
}

std::vector<int64_t> RepeatedInts(std::string_view message, int field) {
  std::vector<int64_t> values;
  for (Fields fields(message); fields.Next();) {
    if (fields.IsVarint(field)) values.push_back(fields.integer());
    if (!fields.IsBytes(field)) continue;
    for (std::string_view packed = fields.bytes(); !packed.empty();) {
      values.push_back(static_cast<int64_t>(TakeVarint(packed)));
    }
  }
  return values;
}

std::vector<std::string_view> RepeatedFixed(std::string_view message, int field, size_t width) {
  std::vector<std::string_view> runs;
  for (Fields fields(message); fields.Next();) {
    const bool single = width == sizeof(float) ? fields.IsFixed32(field) : fields.IsFixed64(field);
    if (!single && !fields.IsBytes(field)) continue;
    if (fields.bytes().size() % width != 0) RefuseBrokenMessage();
    runs.push_back(fields.bytes());
  }
  return runs;
}

MapEntry ReadMapEntry(std::string_view entry) {
  MapEntry result;
  for (Fields fields(entry); fields.Next();) {
    if (fields.IsBytes(1)) result.first = fields.bytes();
    if (fields.IsBytes(2)) result.second = fields.bytes();
  }
  return result;
}

std::vector<MapEntry> MapField(std::string_view message, int field) {
  std::vector<MapEntry> entries;
  for (std::string_view entry : RepeatedBytes(message, field)) {
    entries.push_back(ReadMapEntry(entry));
  }
  std::reverse(entries.begin(), entries.end());
  std::stable_sort(entries.begin(), entries.end(),
                   [](const MapEntry& a, const MapEntry& b) { return a.first < b.first; });
  const auto same_key = [](const MapEntry& a, const MapEntry& b) { return a.first == b.first; };
  entries.erase(std::unique(entries.begin(), entries.end(), same_key), entries.end());
  return entries;
}

std::string_view PeekField(std::string_view bytes, int field) {
  try {
    protozero::pbf_reader reader(bytes.data(), bytes.size());
    if (!reader.next(field, pbf_wire_type::length_delimited)) return {};
    const char* position = reader.data().data();
    const uint64_t size = protozero::decode_varint(&position, bytes.data() + bytes.size());
    return bytes.substr(position - bytes.data(), size);
  } catch (const protozero::exception&) {
    return {};
  }
}

}  // namespace thaw::tf
