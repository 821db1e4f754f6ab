#include "core/passes/scopes.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "core/base/nearest_name.h"
#include "core/base/text.h"
#include "core/ir/ops/control.h"

namespace thaw {
namespace {

std::string_view SourceName(const Node& node) {
  const std::vector<const Source*> sources = node.module().SourcesOf(node.origin(), 1);
  return sources.empty() ? std::string_view() : sources[0]->name;
}

// Where each level of `name` starts, and then where one more would.
std::vector<size_t> LevelStarts(std::string_view name) {
  std::vector<size_t> starts = {0};
  for (size_t i = 0; i <= name.size(); ++i) {
    if (i == name.size() || name[i] == '/') starts.push_back(i + 1);
  }
  return starts;
}

// The `depth` levels of `name` from level `first` on.
std::string_view Levels(std::string_view name, const std::vector<size_t>& starts, size_t first,
                        size_t depth) {
  return name.substr(starts[first], starts[first + depth] - starts[first] - 1);
}

bool Encloses(std::string_view outer, std::string_view inner) {
  return inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '/');
}

}  // namespace

ScopePatterns::ScopePatterns(const std::vector<std::string>& patterns) {
  for (const std::string& given : patterns) {
    const size_t first = given.find_first_not_of('/');
    if (first == std::string::npos || given.find('\0') != std::string::npos) {
      Refuse(Code::kInvalidOption, Cat("'", given, "' is not the name of a scope"),
             "write one such as block_1, or a pattern such as 'block_*'");
    }
    const std::string text = given.substr(first, given.find_last_not_of('/') + 1 - first);
    patterns_.push_back({.given = given,
                         .text = text,
                         .is_anchored = first > 0,
                         .depth = LevelStarts(text).size() - 1,
                         .literal_start = text.substr(0, text.find_first_of("*?[\\"))});
  }
}

Scope ScopePatterns::Pattern::FindIn(std::string_view name) const {
  if (name.find(literal_start) == std::string_view::npos) return {};
  const std::vector<size_t> starts = LevelStarts(name);
  for (size_t first = 0; first + depth < starts.size() && (first == 0 || !is_anchored); ++first) {
    const std::string_view levels = Levels(name, starts, first, depth);
    if (fnmatch(text.c_str(), std::string(levels).c_str(), FNM_PATHNAME) == 0) {
      return {name.substr(0, starts[first] + levels.size()), levels};
    }
  }
  return {};
}

ScopePatterns::Groups ScopePatterns::Group(const Region& nodes, std::string_view enclosing) const {
  Groups groups;
  absl::flat_hash_map<std::string_view, size_t> positions;
  for (const Node* node : nodes) {
    const std::string_view name = SourceName(*node);
    Scope outermost;
    for (const Pattern& pattern : patterns_) {
      const Scope scope = pattern.FindIn(name);
      if (scope.path.empty() || Encloses(scope.path, enclosing)) continue;
      if (outermost.path.empty() || scope.path.size() < outermost.path.size()) outermost = scope;
    }
    if (outermost.path.empty()) continue;
    const auto [position, is_new] = positions.try_emplace(outermost.path, groups.scopes.size());
    if (is_new) {
      groups.scopes.push_back(outermost);
      groups.regions.emplace_back();
    }
    groups.regions[position->second].push_back(node);
  }
  return groups;
}

std::vector<std::string> ScopePatterns::Unmatched(const std::vector<Node*>& nodes) const {
  std::vector<std::string> unmatched;
  for (const Pattern& pattern : patterns_) {
    const auto is_picked = [&](const Node* node) {
      return !node->Is(op::kConstant) && !pattern.FindIn(SourceName(*node)).path.empty();
    };
    if (std::none_of(nodes.begin(), nodes.end(), is_picked)) unmatched.push_back(pattern.given);
  }
  return unmatched;
}

void ScopePatterns::RequireIn(const Module& module) const {
  if (patterns_.empty()) return;
  const std::vector<Node*> nodes = module.main().OrderedWithBodies();
  const std::vector<std::string> unmatched = Unmatched(nodes);
  if (unmatched.empty()) return;
  const Pattern pattern = ScopePatterns(unmatched).patterns_[0];
  std::set<std::string_view> scopes;
  for (const Node* node : nodes) {
    if (node->Is(op::kConstant)) continue;
    const std::string_view name = SourceName(*node);
    const std::vector<size_t> starts = LevelStarts(name);
    const size_t depth = std::min(pattern.depth, starts.size() - 1);
    for (size_t first = 0; !name.empty() && first + depth < starts.size(); ++first) {
      scopes.insert(Levels(name, starts, first, depth));
    }
  }
  const std::vector<std::string_view> candidates(scopes.begin(), scopes.end());
  Refuse(Code::kUnknownName,
         Cat("the outputs need no computation in a scope '", pattern.given, "'",
             candidates.empty() ? "" : "; ", SuggestNearest(pattern.text, candidates)),
         "name the start of some nodes' names, up to a slash");
}

Diagnostic ScopeInPieces(const Scope& scope, std::string_view pieces) {
  return {.severity = Severity::kWarning,
          .code = Code::kInvalidOption,
          .message = Cat("the scope '", scope.path, "' becomes several ", pieces,
                         ", since nodes outside it must run between its own"),
          .remedy = "name a scope that holds those nodes too"};
}

}  // namespace thaw
