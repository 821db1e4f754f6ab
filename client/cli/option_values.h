// The values of options, as people type them.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "thaw/v1/options.pb.h"

namespace thaw::cli {

// The command line is wrong. Everything here throws it.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The value of an environment variable; empty if it is not set.
std::string Variable(const char* name);

// Trimmed, and in lower case.
std::string Keyword(std::string_view text);

// Splits at the commas that are outside brackets, trims the items and drops empty ones.
std::vector<std::string> SplitList(std::string_view text);

// "x:0", "x:0[1,-1,3]", "x:0 (None, ?, 3)" or, for a scalar, "x:0[]".
v1::Input ParseInput(std::string_view item);

// "training=false,sizes=[1,2]". A comma that no "NAME=" follows belongs to the value.
std::vector<v1::FixedInput> ParseFixedInputs(std::string_view text);

// "Op", "Op:domain", or "Op:domain[1=axis,2=k]" to turn inputs 1 and 2 into attributes.
v1::CustomOp ParseCustomOp(std::string_view item);

// "domain" or "domain:1", without the version.
std::string ParseDomain(std::string_view item);

// The format called `name` or, when that is empty, the one that the extension of `output` implies.
v1::Format ChooseFormat(std::string_view name, std::string_view output);

}  // namespace thaw::cli
