// Reports for programs.
#pragma once

#include <string>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace thaw::cli {

// Indented JSON with every field, under its name in the .proto file. Unlike protobuf's own printer
// it writes 64-bit integers as numbers; protobuf's parsers accept both.
std::string ToJson(const google::protobuf::Message& message);

}  // namespace thaw::cli
