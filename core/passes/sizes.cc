#include "core/passes/sizes.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/ir/ops.h"

namespace thaw {
namespace {

class SizeBuilder {
 public:
  // Notes the sizes that `value` is the first to have.
  void Meet(Value value) {
    if (!value.has_rank() || value.type().list || value.dtype() == DType::kUnknown) return;
    for (int axis = 0; axis < value.rank(); ++axis) {
      const Symbol symbol = value.dim(axis).symbols()[0];
      if (symbol != 0 && value.dim(axis) == Dim::Of(symbol))
        sources_.try_emplace(symbol, Source{value, axis});
    }
  }

  // The outermost graph in which all of the value's elements can be built; null if there is none.
  Graph* HomeOf(Value value) const {
    if (value.type().contents.empty() || !IsInteger(value.dtype()) || value.rank() > 1)
      return nullptr;
    Graph* home = &value.module().main();
    for (const Dim& element : value.type().contents) {
      if (element.is_unknown()) return nullptr;
      for (const Symbol symbol : element.symbols()) {
        if (symbol == 0) break;
        const auto source = sources_.find(symbol);
        if (source == sources_.end()) return nullptr;
        Graph& graph = source->second.value.node().graph();
        if (!graph.Encloses(value.node().graph())) return nullptr;
        if (home->Encloses(graph)) home = &graph;
      }
    }
    return home;
  }

  Value Build(Value like) const {
    const Dims& elements = like.type().contents;
    Module& module = like.module();
    if (like.rank() == 0)
      return Cast(Element(module, elements[0], /*as_vector=*/false), like.dtype());
    Values parts;
    for (size_t i = 0; i < elements.size();) {
      // Neighbouring sizes of one tensor are one slice of its shape.
      const auto found = sources_.find(elements[i].symbols()[0]);
      const Source source = found == sources_.end() ? Source() : found->second;
      int run = 0;
      while (source.value && i + run < elements.size() && source.axis + run < source.value.rank() &&
             source.value.dim(source.axis + run) == elements[i + run]) {
        ++run;
      }
      parts.push_back(run > 0 ? ShapeOf(source.value, source.axis, source.axis + run)
                              : Element(module, elements[i], true));
      i += std::max(run, 1);
    }
    return Cast(IntsOperand(parts).In(module), like.dtype());
  }

 private:
  struct Source {
    Value value;
    int axis = 0;
  };

  Value Element(Module& module, const Dim& element, bool as_vector) const {
    Value product;
    for (const Symbol symbol : element.symbols()) {
      if (symbol == 0) break;
      const Source source = sources_.at(symbol);
      const Value size = as_vector ? ShapeOf(source.value, source.axis, source.axis + 1)
                                   : DimOf(source.value, source.axis);
      product = product ? product * size : size;
    }
    if (!product)
      return Constant(module,
                      Tensor::Vector({element.size()}).Reshaped(as_vector ? Ints{1} : Ints()));
    return element.size() == 1 ? product : product * element.size();
  }

  absl::flat_hash_map<Symbol, Source> sources_;
};

}  // namespace

int64_t RebuildSizes(Module& module) {
  SizeBuilder builder;
  for (const Value parameter : module.main().parameters()) builder.Meet(parameter);
  int64_t rebuilt = 0;
  for (Node* node : module.main().OrderedWithBodies()) {
    for (const Value input : node->inputs()) {
      if (input.node().Is(op::kParameter)) builder.Meet(input);
    }
    for (const Value value : node->outputs()) {
      builder.Meet(value);
      Graph* home = builder.HomeOf(value);
      // A step on the way to another such value will be left unused.
      const auto is_final = [&](const Use& use) {
        return use.user->output_count() != 1 || builder.HomeOf(use.user->output()) == nullptr;
      };
      if (home == nullptr || std::none_of(value.uses().begin(), value.uses().end(), is_final))
        continue;
      const BuildScope scope(*home, node->origin());
      value.ReplaceUsesWith(builder.Build(value));
      ++rebuilt;
    }
  }
  return rebuilt;
}

}  // namespace thaw
