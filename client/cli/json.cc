#include "client/cli/json.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>

namespace thaw::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Json = nlohmann::ordered_json;

Json ObjectOf(const Message& message);

// Element `i` of a repeated field, or the value of any other.
Json ValueOf(const Message& message, const FieldDescriptor* field, int i) {
  const google::protobuf::Reflection& read = *message.GetReflection();
  const bool many = field->is_repeated();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return many ? read.GetRepeatedInt32(message, field, i) : read.GetInt32(message, field);
    case FieldDescriptor::CPPTYPE_INT64:
      return many ? read.GetRepeatedInt64(message, field, i) : read.GetInt64(message, field);
    case FieldDescriptor::CPPTYPE_UINT32:
      return many ? read.GetRepeatedUInt32(message, field, i) : read.GetUInt32(message, field);
    case FieldDescriptor::CPPTYPE_UINT64:
      return many ? read.GetRepeatedUInt64(message, field, i) : read.GetUInt64(message, field);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return many ? read.GetRepeatedFloat(message, field, i) : read.GetFloat(message, field);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return many ? read.GetRepeatedDouble(message, field, i) : read.GetDouble(message, field);
    case FieldDescriptor::CPPTYPE_BOOL:
      return many ? read.GetRepeatedBool(message, field, i) : read.GetBool(message, field);
    case FieldDescriptor::CPPTYPE_STRING:
      return many ? read.GetRepeatedString(message, field, i) : read.GetString(message, field);
    case FieldDescriptor::CPPTYPE_ENUM:
      return std::string(
          (many ? read.GetRepeatedEnum(message, field, i) : read.GetEnum(message, field))->name());
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return ObjectOf(many ? read.GetRepeatedMessage(message, field, i)
                           : read.GetMessage(message, field));
  }
  return nullptr;
}

Json ObjectOf(const Message& message) {
  Json object = Json::object();
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const FieldDescriptor* field = message.GetDescriptor()->field(index);
    Json& value = object[std::string(field->name())];
    if (!field->is_repeated()) {
      value = ValueOf(message, field, 0);
      continue;
    }
    value = Json::array();
    const int count = message.GetReflection()->FieldSize(message, field);
    for (int i = 0; i < count; ++i) value.push_back(ValueOf(message, field, i));
  }
  return object;
}

std::string Printed(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string ToJson(const Message& message) { return Printed(ObjectOf(message)); }

std::string ToJson(const std::vector<Outcome>& outcomes) {
  Json array = Json::array();
  for (const Outcome& outcome : outcomes) {
    array.push_back({{"model", outcome.model},
                     {"output", outcome.output},
                     {"exit_status", static_cast<int>(outcome.status)},
                     {"report", ObjectOf(outcome.report)}});
  }
  return Printed(array);
}

std::string ToJson(const std::vector<PassInfo>& passes) {
  Json array = Json::array();
  for (const PassInfo& pass : passes) {
    array.push_back({{"name", pass.name},
                     {"summary", pass.summary},
                     {"required", pass.is_required},
                     {"rules", pass.rules}});
  }
  return Printed(array);
}

}  // namespace thaw::cli
