// What tests of the IR, the evaluator and the passes share.
#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/ir/module.h"
#include "core/ir/text_form.h"

namespace thaw {

inline void PrintTo(const Tensor& tensor, std::ostream* out) { *out << ToText(tensor); }
inline void PrintTo(const Dim& dim, std::ostream* out) { *out << ToString(dim); }
inline void PrintTo(const Shape& shape, std::ostream* out) { *out << ToString(shape); }

// See core/ir/text_form.h for the syntax.
inline std::unique_ptr<Module> Parsed(std::string_view text, Folder folder = nullptr) {
  auto module = std::make_unique<Module>(folder);
  ParseText(text, *module);
  return module;
}

// Such as "[1,2], float32[2,2]{...}".
inline Tensors ParsedTensors(const std::string& text) {
  const auto module = Parsed("return " + text);
  Tensors tensors;
  for (Value result : module->main().results()) tensors.push_back(*result.constant());
  return tensors;
}

inline Tensor ParsedTensor(const std::string& text) { return ParsedTensors(text).at(0); }

// "code: message", or nothing if `action` is not refused.
inline std::string RefusalOf(absl::FunctionRef<void()> action) {
  try {
    action();
  } catch (const Refusal& refusal) {
    return std::string(ToString(refusal.diagnostic().code)) + ": " + refusal.what();
  }
  return "";
}

}  // namespace thaw
