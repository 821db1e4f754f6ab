#include "core/targets/mslite/assemble.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {

Program Assemble(Module& module) {
  Program program;
  Subgraph& main = program.subgraphs.emplace_back();
  std::map<uint64_t, uint32_t> slots;
  const auto add = [&](Slot slot) {
    program.slots.push_back(std::move(slot));
    return static_cast<uint32_t>(program.slots.size() - 1);
  };
  const auto constant = [&](const Tensor& data) {
    return add({Cat("t", program.slots.size()), data.dtype(), data.dims(), data});
  };
  const auto step = [&](const Attributes& attributes, Indices inputs, Indices outputs) {
    main.steps.push_back(program.steps.size());
    program.steps.push_back(
        {Cat("n", program.steps.size()), attributes, std::move(inputs), std::move(outputs)});
  };
  const auto variable = [&](Value value, DType dtype) {
    return add({Cat("t", program.slots.size()), dtype,
                value.has_rank() ? value.shape().sizes() : Ints{-1}});
  };
  const auto cast = [&](uint32_t from, Value value, DType to) {
    const uint32_t result = variable(value, to);
    step({{"_op", "Cast"}},
         {from, constant(Tensor::FromInts(DType::kInt32, {1}, Ints{TypeNumber(to)}))}, {result});
    return result;
  };
  const auto slot_of = [&](Value value) {
    const auto [entry, is_new] = slots.try_emplace(value.id());
    if (!is_new) return entry->second;
    if (value.constant() == nullptr) return entry->second = variable(value, Stored(value.dtype()));
    Tensor data = *value.constant();
    if (data.dtype() == DType::kInt64) {
      Ints held = data.Integers();
      for (int64_t& element : held) element = std::clamp<int64_t>(element, INT32_MIN, INT32_MAX);
      data = Tensor::FromInts(DType::kInt32, data.dims(), held);
    }
    return entry->second = constant(data.Cast(Stored(data.dtype())));
  };
  for (const Value input : module.main().parameters()) {
    const bool is_wide = input.dtype() == DType::kInt64;
    const uint32_t slot = variable(input, is_wide ? DType::kInt64 : Stored(input.dtype()));
    program.slots[slot].name = module.input_names[main.inputs.size()];
    main.inputs.push_back(slot);
    slots[input.id()] = is_wide ? cast(slot, input, DType::kInt32) : slot;
  }
  for (const Node* node : module.main().Ordered()) {
    if (!node->Is(kPrimitive)) continue;
    Indices inputs;
    Indices outputs;
    for (const Value input : node->inputs()) inputs.push_back(slot_of(input));
    for (const Value output : node->outputs()) outputs.push_back(slot_of(output));
    step(node->attrs(), inputs, outputs);
  }
  for (const Value result : module.main().results()) {
    uint32_t slot = slot_of(result);
    if (result.dtype() == DType::kInt64 || !result.node().Is(kPrimitive) ||
        std::ranges::count(main.outputs, slot) > 0) {
      slot = cast(slot, result, result.dtype());
    }
    program.slots[slot].name = module.output_names[main.outputs.size()];
    main.outputs.push_back(slot);
  }
  program.outputs = main.outputs;
  return program;
}

}  // namespace thaw::mslite
