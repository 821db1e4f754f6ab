// Lists at run time, and the ops of core/ir/ops/lists.h on them.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "core/ir/graph.h"

namespace thaw::eval {

struct List {
  Tensor hint;
  std::vector<std::optional<Tensor>> elements;
};

// What a value holds during a run. A getter refuses a datum of another kind.
class Datum {
 public:
  Datum(Tensor tensor) : content_(std::move(tensor)) {}  // NOLINT(google-explicit-constructor)
  explicit Datum(List list) : content_(std::make_shared<const List>(std::move(list))) {}

  const Tensor& tensor() const;
  const List& list() const;
  // Of an integer or bool tensor with one element.
  int64_t number() const;

 private:
  std::variant<Tensor, std::shared_ptr<const List>> content_;
};

using Data = std::vector<Datum>;

// Nothing if the node is not a list op.
std::optional<Datum> RunListOp(const Node& node, const Data& in);

// Along a new axis 0. There is at least one part; refuses parts that differ in shape.
Tensor Stacked(Tensors parts);

}  // namespace thaw::eval
