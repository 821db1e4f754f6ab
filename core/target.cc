#include "core/target.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/targets/onnx/target.h"

namespace thaw {
namespace {

void CheckOnnxOptions(const v1::ConvertOptions& options) {
  if (options.opset() != 0 &&
      (options.opset() < onnx::kMinOpset || options.opset() > onnx::kMaxOpset)) {
    Refuse(Code::kInvalidOption, Cat("opset ", options.opset(), " is not supported"),
           Cat("choose one from ", onnx::kMinOpset, " to ", onnx::kMaxOpset));
  }
  const std::vector<std::string> known = KnownExtraDomains();
  for (const std::string& domain : options.extra_domains()) {
    if (std::find(known.begin(), known.end(), domain) == known.end()) {
      Refuse(Code::kInvalidOption, Cat("the domain '", domain, "' is not known"),
             Cat("choose among ", Join(known)));
    }
  }
}

}  // namespace

std::vector<std::string> KnownExtraDomains() { return {"ai.onnx.contrib", "com.microsoft"}; }

Target::Target(const v1::ConvertOptions& options) : options_(options) {
  if (options.format() != v1::FORMAT_UNSPECIFIED && options.format() != v1::FORMAT_ONNX) {
    Refuse(Code::kInvalidOption, "the format is not one that this version writes");
  }
  CheckOnnxOptions(options);
  const std::string& name = options.output_name();
  if (name == "." || name == ".." ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    Refuse(Code::kInvalidOption, Cat("'", name, "' is not a file name without a folder"));
  }
}

std::string_view Target::name() const { return "onnx"; }

std::string_view Target::extension() const { return ".onnx"; }

std::string Target::file_name() const {
  return options_.output_name().empty() ? Cat("model", extension()) : options_.output_name();
}

Plan Target::Lower(Module& module, const std::string& file_name,
                   RuleCounts& /*rules_fired*/) const {
  return onnx::Lower(
      module, {.opset = options_.opset(),
               .external_data = options_.external_data(),
               .allow_float32 = options_.allow_float32(),
               .extra_domains = {options_.extra_domains().begin(), options_.extra_domains().end()},
               .file_name = file_name,
               .producer_version = THAW_VERSION});
}

}  // namespace thaw
