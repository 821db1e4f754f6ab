// Which translator serves which TensorFlow op.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "core/tf_parser/translator.h"

namespace thaw::tf {

// Each of thaw's own ops with its translator, in order of name.
const std::vector<std::pair<std::string_view, const Translator*>>& AllTranslators();

// Looks among `preferred` first. Null when there is none.
const Translator* FindTranslator(std::string_view op, std::span<const Translator* const> preferred);

// The words of a list such as Translator::ops.
std::vector<std::string_view> Words(std::string_view list);

}  // namespace thaw::tf
