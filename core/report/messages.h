// The core's findings as the API's messages. All text from a model is escaped here.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/ir/module.h"
#include "core/tf_parser/model.h"
#include "core/verify/verify.h"
#include "thaw/v1/report.pb.h"

namespace thaw {

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

// Text from a model, escaped and cut to a length that a message can hold.
std::string Shown(std::string_view text);

v1::TensorInfo TensorMessage(std::string_view name, const Type& type);

// Errors first, each finding once, and at most `most` of them.
Repeated<v1::Diagnostic> DiagnosticMessages(const Diagnostics& diagnostics, int64_t most);

// Most frequent first.
Repeated<v1::Count> CountMessages(std::vector<std::pair<std::string, int64_t>> counts);

Repeated<v1::TensorInfo> InputMessages(const Module& module);
Repeated<v1::TensorInfo> OutputMessages(const Module& module);
Repeated<v1::SignatureInfo> SignatureMessages(const tf::Model& model);

// The composite nodes that came from several of TensorFlow's.
Repeated<v1::Fusion> FusionMessages(const Module& module);

void AddVerification(const Module& module, const Verification& verification, v1::Report& report);

}  // namespace thaw
