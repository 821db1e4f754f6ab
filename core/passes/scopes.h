// The name scopes that nodes came from.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ir/module.h"
#include "core/passes/regions.h"

namespace thaw {

// A scope that a pattern picked. Both are views of a node's name.
struct Scope {
  // Such as "call/model/block_1".
  std::string_view path;
  // The end of it that the pattern spells, such as "block_1".
  std::string_view name;
};

// Patterns such as "block_1", "encoder/layer_*" or "/model/head", with the shell's wildcards. Each
// picks, of a node's name, the outermost scope that ends with it; after a leading slash, that is
// it. A node lies in the scopes of the TensorFlow node that it chiefly came from.
class ScopePatterns {
 public:
  // Refuses an empty pattern.
  explicit ScopePatterns(const std::vector<std::string>& patterns);

  // Those of `nodes` that lie in a picked scope other than `enclosing` and the scopes around that,
  // by the outermost such scope.
  struct Groups {
    std::vector<Scope> scopes;
    std::vector<Region> regions;
  };
  Groups Group(const Region& nodes, std::string_view enclosing = {}) const;

  // The patterns that pick none of `nodes`, as they were given. Constants do not count.
  std::vector<std::string> Unmatched(const std::vector<Node*>& nodes) const;
  // Refuses a pattern that picks none of the module's nodes, and suggests the nearest scope.
  void RequireIn(const Module& module) const;

 private:
  struct Pattern {
    std::string given;
    std::string text;
    bool is_anchored = false;
    // The levels that it spells.
    size_t depth = 0;
    // What every name that it picks holds.
    std::string literal_start;

    // An empty scope if there is none.
    Scope FindIn(std::string_view name) const;
  };

  std::vector<Pattern> patterns_;
};

// Warns that `scope` runs as several `pieces`, such as "functions".
Diagnostic ScopeInPieces(const Scope& scope, std::string_view pieces);

}  // namespace thaw
