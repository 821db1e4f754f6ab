#include "core/tf_parser/registry.h"

#include <algorithm>

namespace thaw::tf {

// Made by the build from the names of the files in core/tf_parser/ops.
std::vector<Translators> TranslatorTables();

std::vector<std::string_view> Words(std::string_view list) {
  std::vector<std::string_view> words;
  while (!list.empty()) {
    const size_t length = std::min(list.find(' '), list.size());
    if (length > 0) words.push_back(list.substr(0, length));
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return words;
}

const std::vector<std::pair<std::string_view, const Translator*>>& AllTranslators() {
  static const auto kAll = [] {
    std::vector<std::pair<std::string_view, const Translator*>> all;
    for (const Translators table : TranslatorTables()) {
      for (const Translator& translator : table) {
        for (const std::string_view op : Words(translator.ops)) all.emplace_back(op, &translator);
      }
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& a, const auto& b) { return a.first < b.first; });
    return all;
  }();
  return kAll;
}

const Translator* FindTranslator(std::string_view op,
                                 std::span<const Translator* const> preferred) {
  for (const Translator* translator : preferred) {
    const std::vector<std::string_view> ops = Words(translator->ops);
    if (std::find(ops.begin(), ops.end(), op) != ops.end()) return translator;
  }
  const auto& all = AllTranslators();
  const auto found = std::partition_point(all.begin(), all.end(),
                                          [&](const auto& entry) { return entry.first < op; });
  return found != all.end() && found->first == op ? found->second : nullptr;
}

}  // namespace thaw::tf
