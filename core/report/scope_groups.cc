#include "core/report/scope_groups.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <limits>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/base/text.h"

namespace thaw {
namespace {

using Groups = std::vector<ScopeGroup>;

// What a picture holds well, besides the ends and what is opened to show a refusal.
constexpr int kUsualGroups = 30;
// The most inputs and outputs that get a group each.
constexpr int kMaxEnds = 16;
// A scope this small is a layer, which says more than its ops do, unless there are few.
constexpr size_t kNodesOfLayer = 6;
constexpr size_t kMaxNodesOfLayer = 120;
constexpr int kFewGroups = 3;
// The most runs that a graph with no telling names is cut into.
constexpr int kMaxRuns = 16;

size_t CommonLength(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

bool EndsWord(std::string_view name, size_t at) {
  return at == name.size() || std::string_view("/_.-").find(name[at]) != std::string_view::npos;
}

// How many whole words two names start with, and the length of those.
std::pair<int, size_t> CommonWords(std::string_view a, std::string_view b) {
  std::pair<int, size_t> common;
  const size_t length = CommonLength(a, b);
  for (size_t at = 1; at <= length; ++at) {
    if (EndsWord(a, at) && EndsWord(b, at)) common = {common.first + 1, at};
  }
  return common;
}

void SortByLastNode(Groups& groups) {
  std::ranges::sort(groups, {}, [](const ScopeGroup& group) { return group.nodes.back(); });
}

// The scopes directly inside a group, and ways to make fewer of them.
class Inside {
 public:
  Inside(const std::vector<NamedNode>& nodes, const ScopeGroup& group) : nodes_(nodes) {
    // A node may be named as the scope that holds the others.
    std::string common = nodes[group.nodes.front()].name + "/";
    for (const int node : group.nodes) common.resize(CommonLength(common, nodes[node].name + "/"));
    prefix_length_ = common.rfind('/') + 1;

    std::unordered_map<std::string_view, size_t> positions;
    for (const int node : group.nodes) {
      const std::string_view name = nodes[node].name;
      const std::string_view scope = name.substr(0, name.find('/', prefix_length_));
      const auto [position, is_new] = positions.emplace(scope, scopes_.size());
      if (is_new) scopes_.push_back({.name = std::string(scope)});
      scopes_[position->second].nodes.push_back(node);
    }
    SortByLastNode(scopes_);
    for (size_t i = 1; i < scopes_.size(); ++i) {
      shared_words_.push_back(CommonWords(OwnName(i - 1), OwnName(i)).first);
    }
  }

  // The scopes or, if they are more than `most`, the runs of them whose names start alike, as
  // Keras names the layers of a block. Empty if neither will do.
  Groups ByName(int most) const {
    if (scopes_.size() < 2) return {};
    if (std::ssize(scopes_) <= most) return scopes_;
    std::vector<int> sorted = shared_words_;
    std::ranges::sort(sorted);
    const int words = sorted[most - 1];
    std::vector<size_t> starts;
    for (size_t i = 1; i < scopes_.size(); ++i) {
      if (shared_words_[i - 1] < words) starts.push_back(i);
    }
    return starts.empty() ? Groups() : Runs(starts);
  }

  // At most `most` runs that each end with the same kind of scope ("add", "add_1"...), as the
  // blocks of a network do. Of the kinds that recur evenly, it takes the one that the fewest
  // tensors pass.
  Groups ByRepetition(int most) const {
    std::map<std::string_view, std::vector<size_t>> starts_after;
    for (size_t i = 1; i < scopes_.size(); ++i) {
      const std::string_view name = OwnName(i - 1);
      starts_after[name.substr(0, name.find_last_not_of("_0123456789") + 1)].push_back(i);
    }
    const std::vector<int> crossing = Crossing();
    const std::vector<size_t>* best = nullptr;
    double fewest = std::numeric_limits<double>::max();
    for (const auto& [kind, starts] : starts_after) {
      if (std::ssize(starts) < kFewGroups || std::ssize(starts) >= most) continue;
      size_t longest = scopes_.size() - starts.back();
      double passing = 0;
      for (size_t i = 0; i < starts.size(); ++i) {
        longest = std::max(longest, starts[i] - (i == 0 ? 0 : starts[i - 1]));
        // An activation belongs to the layer before it.
        const bool parts_a_layer = nodes_[scopes_[starts[i]].nodes.front()].op.starts_with("Relu");
        passing += crossing[starts[i]] + (parts_a_layer ? 0.5 : 0);
      }
      passing /= static_cast<double>(starts.size());
      if (longest * starts.size() > 2 * scopes_.size() || passing >= fewest) continue;
      fewest = passing;
      best = &starts;
    }
    return best == nullptr ? Groups() : Runs(*best);
  }

  // Whether it is a layer: a few dozen ops, most of them in no scope of their own.
  bool IsLayer() const {
    size_t count = 0;
    size_t loose = 0;
    for (const ScopeGroup& scope : scopes_) {
      count += scope.nodes.size();
      if (scope.nodes.size() == 1 && nodes_[scope.nodes[0]].name == scope.name) ++loose;
    }
    return count <= kMaxNodesOfLayer && 2 * loose >= scopes_.size();
  }

  // At most `most` runs of much the same length, cut where few tensors cross.
  Groups ByLength(int most) const {
    const int count = static_cast<int>(scopes_.size());
    const int runs = std::min(most, count / 2);
    if (runs < 2) return {};
    const std::vector<int> crossing = Crossing();
    std::vector<size_t> starts;
    for (int64_t run = 1; run < runs; ++run) {
      const int64_t ideal = run * count / runs;
      const auto cost = [&](int64_t start) {
        return std::tuple(crossing[start], shared_words_[start - 1], std::abs(start - ideal));
      };
      int64_t best = ideal;
      const int64_t end = ((2 * run) + 1) * count / runs / 2;
      for (int64_t start = ((2 * run) - 1) * count / runs / 2; start < end; ++start) {
        if (cost(start) <= cost(best)) best = start;
      }
      starts.push_back(best);
    }
    return Runs(starts);
  }

 private:
  std::string_view OwnName(size_t scope) const {
    const std::string_view name = scopes_[scope].name;
    return name.substr(std::min(prefix_length_, name.size()));
  }

  // For each scope, how many before it feed it or a later one.
  std::vector<int> Crossing() const {
    std::unordered_map<int, size_t> scope_of;
    std::vector<size_t> last_user(scopes_.size());
    for (size_t scope = 0; scope < scopes_.size(); ++scope) {
      last_user[scope] = scope;
      for (const int node : scopes_[scope].nodes) {
        scope_of[node] = scope;
        for (const int source : nodes_[node].sources) {
          if (const auto from = scope_of.find(source); from != scope_of.end()) {
            last_user[from->second] = scope;
          }
        }
      }
    }
    std::vector<int> crossing(scopes_.size() + 1);
    for (size_t scope = 0; scope < scopes_.size(); ++scope) {
      crossing[scope + 1] += crossing[scope] + 1;
      --crossing[last_user[scope] + 1];
    }
    return crossing;
  }

  // `starts` are where the runs after the first begin, ascending.
  Groups Runs(std::vector<size_t> starts) const {
    starts.push_back(scopes_.size());
    Groups runs;
    size_t first = 0;
    for (const size_t end : starts) {
      ScopeGroup& run = runs.emplace_back(ScopeGroup{.name = NameOfRun(first, end)});
      for (; first < end; ++first) {
        std::ranges::copy(scopes_[first].nodes, std::back_inserter(run.nodes));
      }
      std::ranges::sort(run.nodes);
    }
    return runs;
  }

  std::string NameOfRun(size_t first, size_t end) const {
    if (end - first == 1) return scopes_[first].name;
    std::string_view words = OwnName(first);
    for (size_t i = first + 1; i < end; ++i) {
      words = words.substr(0, CommonWords(words, OwnName(i)).second);
    }
    const auto starts_alike = [&](size_t other) {
      return other < scopes_.size() && CommonWords(words, OwnName(other)).second == words.size();
    };
    if (words.empty() || starts_alike(first - 1) || starts_alike(end)) {
      return Cat(scopes_[first].name, " … ", OwnName(end - 1));
    }
    // With the separator after the words, which a name that ends there lacks.
    const size_t longer = OwnName(first).size() > words.size() ? first : end - 1;
    return scopes_[longer].name.substr(0, prefix_length_ + words.size() + 1) + "*";
  }

  const std::vector<NamedNode>& nodes_;
  size_t prefix_length_ = 0;
  Groups scopes_;
  // Between each scope and the next.
  std::vector<int> shared_words_;
};

// Opens the groups that are about as large as the largest, all or none, so that the blocks of a
// model are drawn alike.
bool OpenLargest(const std::vector<NamedNode>& nodes, Groups& groups) {
  std::ranges::stable_sort(groups, std::greater(),
                           [](const ScopeGroup& group) { return group.nodes.size(); });
  const size_t largest = groups.front().nodes.size();
  if (largest <= kNodesOfLayer && std::ssize(groups) >= kFewGroups) return false;
  const auto small = std::ranges::find_if(
      groups, [&](const ScopeGroup& group) { return 3 * group.nodes.size() < 2 * largest; });
  Groups next(small, groups.end());
  const int room = static_cast<int>((kUsualGroups - std::ssize(next)) / (small - groups.begin()));
  if (room < 2) return false;
  for (auto group = groups.begin(); group != small; ++group) {
    const Inside inside(nodes, *group);
    if (groups.size() > 1 && inside.IsLayer()) return false;
    Groups parts = inside.ByName(room);
    if (3 * largest > nodes.size()) {
      if (parts.empty()) parts = inside.ByRepetition(room);
      if (parts.empty()) parts = inside.ByLength(std::min(room, kMaxRuns));
    }
    if (parts.empty()) return false;
    std::ranges::move(parts, std::back_inserter(next));
  }
  groups = std::move(next);
  return true;
}

// Opens a group with a refused node, if that takes little room.
bool OpenRefused(const std::vector<NamedNode>& nodes, Groups& groups) {
  constexpr int kMostParts = 6;
  const int room =
      std::min<int>(kMostParts, kMaxScopeGroups - kMaxEnds - static_cast<int>(groups.size()) + 1);
  if (room < 2) return false;
  for (auto group = groups.begin(); group != groups.end(); ++group) {
    const auto is_refused = [&](int node) { return nodes[node].is_refused; };
    if (group->nodes.size() <= kNodesOfLayer || std::ranges::none_of(group->nodes, is_refused)) {
      continue;
    }
    Groups parts = Inside(nodes, *group).ByName(room);
    if (parts.empty()) continue;
    groups.erase(group);
    std::ranges::move(parts, std::back_inserter(groups));
    return true;
  }
  return false;
}

}  // namespace

Groups GroupByScope(const std::vector<NamedNode>& nodes) {
  const bool has_few_ends = std::ranges::count_if(nodes, &NamedNode::is_end) <= kMaxEnds;
  Groups ends;
  ScopeGroup rest{.name = "*"};
  for (int node = 0; node < std::ssize(nodes); ++node) {
    if (has_few_ends && nodes[node].is_end) {
      ends.push_back({.name = nodes[node].name, .nodes = {node}});
    } else {
      rest.nodes.push_back(node);
    }
  }
  if (rest.nodes.empty()) return ends;
  Groups groups = {std::move(rest)};
  // Each step makes more groups, so there are few steps.
  while (OpenLargest(nodes, groups) || OpenRefused(nodes, groups)) {
  }
  for (ScopeGroup& group : groups) {
    if (group.nodes.size() == 1) group.name = nodes[group.nodes.front()].name;
  }
  std::ranges::move(ends, std::back_inserter(groups));
  SortByLastNode(groups);
  return groups;
}

}  // namespace thaw
