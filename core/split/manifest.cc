#include "core/split/manifest.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw {
namespace {

using Json = nlohmann::ordered_json;
using TensorInfos = google::protobuf::RepeatedPtrField<v1::TensorInfo>;

constexpr std::string_view kExtension = ".json";
// Rises when a reader of the earlier version would misread the file.
constexpr int kVersion = 1;

Json TensorJson(const v1::TensorInfo& tensor) {
  Json shape = tensor.unknown_rank() ? Json() : Json::array();
  for (const std::string& dim : tensor.dims()) {
    int64_t size = 0;
    shape.push_back(absl::SimpleAtoi(dim, &size) ? Json(size) : (dim == "?" ? Json() : Json(dim)));
  }
  return {{"name", tensor.name()}, {"type", tensor.type()}, {"shape", std::move(shape)}};
}

Json TensorsJson(const TensorInfos& tensors, const std::vector<std::string>& names_in_file = {}) {
  Json list = Json::array();
  for (int i = 0; i < tensors.size(); ++i) {
    list.push_back(TensorJson(tensors[i]));
    if (!names_in_file.empty()) list.back()["name_in_file"] = Escaped(names_in_file[i]);
  }
  return list;
}

}  // namespace

Manifest::Manifest(std::string_view output_name)
    : file_name_(output_name.empty() ? "model.json" : output_name) {
  if (!file_name_.ends_with(kExtension) || file_name_ == kExtension ||
      Escaped(file_name_) != file_name_) {
    Refuse(Code::kInvalidOption, Cat("'", file_name_, "' is not a name for a manifest"),
           "give one such as model.json");
  }
}

std::string Manifest::NextFileName(std::string_view extension) const {
  return Cat(file_name_.substr(0, file_name_.size() - kExtension.size()), ".part", parts_.size(),
             extension);
}

void Manifest::Add(v1::Part part, Names names) {
  parts_.push_back(std::move(part));
  names_.push_back(std::move(names));
}

std::string Manifest::Finish(v1::Report& report,
                             const std::vector<std::string>& optional_inputs) const {
  std::map<std::string_view, const v1::TensorInfo*> tensors;
  Json parts = Json::array();
  for (size_t i = 0; i < parts_.size(); ++i) {
    const v1::Part& part = parts_[i];
    for (const TensorInfos* side : {&part.inputs(), &part.outputs()}) {
      for (const v1::TensorInfo& tensor : *side) {
        const v1::TensorInfo& first = *tensors.try_emplace(tensor.name(), &tensor).first->second;
        if (first.type() == tensor.type()) continue;
        Refuse(Code::kUnsupportedByTarget,
               Cat("'", tensor.name(), "' is ", first.type(), " in one part and ", tensor.type(),
                   " in another"),
               "split the model elsewhere");
      }
    }
    parts.push_back({{"file", part.file()},
                     {"format", part.format()},
                     {"inputs", TensorsJson(part.inputs(), names_[i].inputs)},
                     {"outputs", TensorsJson(part.outputs(), names_[i].outputs)}});
  }
  report.mutable_parts()->Assign(parts_.begin(), parts_.end());
  for (TensorInfos* side : {report.mutable_inputs(), report.mutable_outputs()}) {
    for (v1::TensorInfo& end : *side) {
      if (const auto found = tensors.find(end.name()); found != tensors.end()) end = *found->second;
    }
  }
  Json inputs = TensorsJson(report.inputs());
  for (int i = 0; i < report.inputs_size(); ++i) {
    if (std::count(optional_inputs.begin(), optional_inputs.end(), report.inputs(i).name()) > 0) {
      inputs[i]["optional"] = true;
    }
  }
  const Json manifest = {{"format", "thaw-split"},
                         {"version", kVersion},
                         {"inputs", std::move(inputs)},
                         {"outputs", TensorsJson(report.outputs())},
                         {"parts", std::move(parts)}};
  return manifest.dump(2) + "\n";
}

}  // namespace thaw
