// A body while it is being built.
#pragma once

#include "core/ir/module.h"

namespace thaw {

// Discards the body unless it gets an owner, so that no use of an outer value is left behind.
class PendingBody {
 public:
  explicit PendingBody(Module& module) : graph_(module.NewBody()) {}
  PendingBody(const PendingBody&) = delete;
  PendingBody& operator=(const PendingBody&) = delete;
  ~PendingBody() {
    if (graph_.owner() == nullptr) graph_.Discard();
  }

  Graph& graph() const { return graph_; }

 private:
  Graph& graph_;
};

}  // namespace thaw
