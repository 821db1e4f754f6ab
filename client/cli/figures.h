// Numbers and types as people read them, in the summary and on the page.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "thaw/v1/report.pb.h"

namespace thaw::cli {

using Counts = google::protobuf::RepeatedPtrField<v1::Count>;
using TensorInfos = google::protobuf::RepeatedPtrField<v1::TensorInfo>;

// "1.5 MB", "12.3 ms", "1,234" and "2.4e-05".
std::string Bytes(int64_t bytes);
std::string Duration(double seconds);
std::string WithSeparators(int64_t number);
std::string Rounded(double number);

// "0.0017 (0.2%)": an error, and its share of the largest value.
std::string ErrorOf(double error, double magnitude);

// "1 node" or "2 nodes".
std::string Counted(int64_t count, std::string_view noun);
int64_t Total(const Counts& counts);

// "float32[batch,3]".
std::string TypeOf(const v1::TensorInfo& tensor);
// A node's name without the "StatefulPartitionedCall/" that a SavedModel puts before it.
std::string WithoutCalls(std::string_view name);
// "ONNX" for "onnx", and so on.
std::string FormatName(const std::string& format);
// "ONNX, opset 18".
std::string FormatOf(const v1::Report& report);
std::string_view SeverityName(v1::Severity severity);

// The TensorFlow ops of the nodes that were refused.
std::set<std::string> RefusedOps(const v1::Report& report);

}  // namespace thaw::cli
