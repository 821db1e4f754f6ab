// Suggestions for misspelt names.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace thaw {

// "did you mean 'NAME'?" for the candidate nearest to `name` by edit distance; empty when there are
// no candidates.
std::string SuggestNearest(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace thaw
