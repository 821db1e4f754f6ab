// Reports for programs.
#pragma once

#include <string>
#include <vector>

#include "client/cli/outcome.h"
#include "core/convert.h"

namespace thaw::cli {

// Indented JSON with every field, under its name in the .proto file. Unlike protobuf's own printer
// it writes 64-bit integers as numbers; protobuf's parsers accept both.
std::string ToJson(const google::protobuf::Message& message);

// An array with the model, the output, the exit status and the report of each.
std::string ToJson(const std::vector<Outcome>& outcomes);

std::string ToJson(const std::vector<PassInfo>& passes);

}  // namespace thaw::cli
