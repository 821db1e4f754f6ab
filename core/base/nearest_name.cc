#include "core/base/nearest_name.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "core/base/text.h"

namespace thaw {
namespace {

// Names differ at their ends more than at their scopes, and the distance costs the square of this.
constexpr size_t kComparedTail = 128;

std::string_view Tail(std::string_view name) {
  return name.substr(name.size() - std::min(name.size(), kComparedTail));
}

// Ignores case. Gives `bound` as soon as the distance is known to reach it.
size_t EditDistance(std::string_view a, std::string_view b, size_t bound) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) >= bound) return bound;
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j]);
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
    if (*std::min_element(row.begin(), row.end()) >= bound) return bound;
  }
  return row.back();
}

}  // namespace

std::string SuggestNearest(std::string_view name, std::span<const std::string_view> candidates) {
  if (candidates.empty()) return {};
  std::string_view nearest;
  size_t least = kComparedTail + 1;
  for (const std::string_view candidate : candidates) {
    // A name without its scope is as near as one slip of the finger.
    const bool lacks_scope = candidate.size() > name.size() && candidate.ends_with(name) &&
                             candidate[candidate.size() - name.size() - 1] == '/';
    size_t distance = lacks_scope ? 1 : EditDistance(Tail(name), Tail(candidate), least);
    // And a word of a longer name as near as two.
    if (distance > 2 && name.size() > 2 && candidate.find(name) != std::string_view::npos) {
      distance = 2;
    }
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return Cat("did you mean '", nearest, "'?");
}

}  // namespace thaw
