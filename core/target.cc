#include "core/target.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/passes/float16.h"
#include "core/targets/mslite/target.h"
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

void CheckMsliteOptions(const v1::ConvertOptions& options) {
  const std::pair<bool, std::string_view> only_for_onnx[] = {
      {options.opset() != 0, "--opset"},
      {options.external_data(), "--external-data"},
      {!options.extra_domains().empty(), "--extra-domain"},
      {!options.custom_ops().empty(), "--custom-ops"},
      {!options.outline().empty(), "--outline"}};
  for (const auto& [is_set, flag] : only_for_onnx) {
    if (is_set) {
      Refuse(Code::kInvalidOption, Cat(flag, " is for ONNX, and the format is mslite"),
             Cat("leave ", flag, " out, or write ONNX"));
    }
  }
}

bool IsMslite(const v1::ConvertOptions& options) { return options.format() == v1::FORMAT_MSLITE; }

}  // namespace

v1::ConvertOptions OptionsFor(v1::Format format, v1::ConvertOptions options) {
  options.set_format(format);
  if (IsMslite(options)) {
    options.clear_opset();
    options.clear_external_data();
    options.clear_extra_domains();
    options.clear_custom_ops();
    options.clear_outline();
  }
  return options;
}

std::vector<std::string> KnownExtraDomains() { return {"ai.onnx.contrib", "com.microsoft"}; }

Target::Target(const v1::ConvertOptions& options) : options_(options) {
  if (!v1::Format_IsValid(options.format())) {
    Refuse(Code::kInvalidOption, "the format is not one that this version writes");
  }
  if (IsMslite(options)) CheckMsliteOptions(options);
  CheckOnnxOptions(options);
  const std::string& name = options.output_name();
  if (name == "." || name == ".." ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    Refuse(Code::kInvalidOption, Cat("'", name, "' is not a file name without a folder"));
  }
}

std::string_view Target::name() const { return IsMslite(options_) ? "mslite" : "onnx"; }

std::string_view Target::extension() const { return IsMslite(options_) ? ".ms" : ".onnx"; }

std::string Target::file_name() const {
  return options_.output_name().empty() ? Cat("model", extension()) : options_.output_name();
}

Plan Target::Lower(Module& module, const std::string& file_name, RuleCounts& rules_fired) const {
  if (IsMslite(options_)) {
    return mslite::Lower(
        module, {.allow_float32 = options_.allow_float32(), .file_name = file_name}, rules_fired);
  }
  return onnx::Lower(
      module, {.opset = options_.opset(),
               .external_data = options_.external_data(),
               .stays_float16 = options_.precision() == v1::PRECISION_FP16 ? SuitsFloat16 : nullptr,
               .extra_domains = {options_.extra_domains().begin(), options_.extra_domains().end()},
               .outline = {options_.outline().begin(), options_.outline().end()},
               .file_name = file_name,
               .producer_version = THAW_VERSION});
}

}  // namespace thaw
