#include "core/targets/mslite/compact_weights.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/base/text.h"
#include "core/ir/compact.h"

namespace thaw::mslite {
namespace {

struct SlotUse {
  const Step* step;
  size_t operand;
};

bool Is(const Step& step, std::string_view primitive) {
  return step.attributes.String("_op") == primitive;
}

bool TakesFloat16(const SlotUse& use) {
  const Step& step = *use.step;
  if (Is(step, "MatMulFusion")) return use.operand < 2;
  if (Is(step, "Gather")) return use.operand == 0;
  if (Is(step, "LSTM") || Is(step, "GRU")) return use.operand == 1 || use.operand == 2;
  return use.operand == 1 && (Is(step, "Conv2DFusion") || Is(step, "Conv2dTransposeFusion") ||
                              Is(step, "FullConnection"));
}

// The file does not say along which axis the scales lie: the runtime infers it from the primitive.
//
// Only kernels that do not pack their weights are trusted with codes. The runtime's builds for
// servers look a weight up by its address to pack it, and fail on one that they have decoded.
bool TakesInt8(const Program& program, const SlotUse& use, int axis) {
  const Step& step = *use.step;
  if (Is(step, "Gather") && use.operand == 0) {
    const std::optional<Tensor>& along = program.slots[step.inputs[2]].data;
    return along && along->Integers() == Ints{axis};
  }
  if (Is(step, "GRU")) return axis == 0;
  return Is(step, "Conv2DFusion") && use.operand == 1 && axis == 0 &&
         step.attributes.Has("group") && step.attributes.Int("group") > 1;
}

class Compaction {
 public:
  explicit Compaction(Program& program) : program_(program) {}

  void Run() {
    std::vector<std::vector<SlotUse>> uses(program_.slots.size());
    for (const Step& step : program_.steps) {
      for (size_t i = 0; i < step.inputs.size(); ++i) {
        if (program_.slots[step.inputs[i]].data) uses[step.inputs[i]].push_back({&step, i});
      }
    }
    for (uint32_t slot = 0; slot < uses.size(); ++slot) {
      if (!uses[slot].empty() && std::ranges::count(program_.outputs, slot) == 0) {
        Store(slot, uses[slot]);
      }
    }
    if (decoders_.empty()) return;
    for (Subgraph& subgraph : program_.subgraphs) InsertDecoders(subgraph);
  }

 private:
  // A step that gives a weight from its codes, but for its name and result.
  struct Decoder {
    Step step;
    Ints dims;
  };

  void Store(uint32_t slot, const std::vector<SlotUse>& uses) {
    const Tensor weights = *program_.slots[slot].data;
    const std::optional<Tensor> codes = CompactCodes(weights);
    if (!codes) return;
    if (codes->dtype() == DType::kFloat16) {
      if (std::ranges::all_of(uses, TakesFloat16)) SetData(slot, *codes);
      return;
    }
    for (int axis = 0; axis < weights.rank(); ++axis) {
      const std::optional<Tensor> scales = ScalesAlong(weights, axis);
      if (!scales) continue;
      const bool is_direct = std::ranges::all_of(
          uses, [&](const SlotUse& use) { return TakesInt8(program_, use, axis); });
      // That kernel reads its weights before any step has run.
      const auto is_gru = [](const SlotUse& use) { return Is(*use.step, "GRU"); };
      if (!is_direct && std::ranges::any_of(uses, is_gru)) return;
      program_.slots[slot].quantization = std::make_shared<const Quantization>(
          Quantization{scales->Doubles(), Ints(scales->size()), is_direct ? axis : 0});
      return is_direct ? SetData(slot, *codes) : StoreBehindDecoder(slot, *codes, axis);
    }
  }

  // The decoder is a Transpose, even where no axis moves: the result of a Reshape would be taken
  // for int8. Its scales lie along the first axis.
  void StoreBehindDecoder(uint32_t slot, const Tensor& codes, int axis) {
    Ints order = Iota(0, codes.rank());
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    SetData(slot, axis == 0 ? codes : codes.Transposed(order));
    const Tensor back = Tensor::FromInts(DType::kInt32, {codes.rank()}, Inverse(order));
    const Indices inputs = {slot, AddSlot(DType::kInt32, back.dims(), back)};
    decoders_[slot] = {{.attributes = {{"_op", "Transpose"}}, .inputs = inputs}, codes.dims()};
  }

  // Each subgraph decodes a weight once, right before its first use.
  void InsertDecoders(Subgraph& subgraph) {
    std::map<uint32_t, uint32_t> decoded;
    for (const uint32_t user : std::exchange(subgraph.steps, {})) {
      Indices inputs = program_.steps[user].inputs;
      for (uint32_t& input : inputs) {
        const auto decoder = decoders_.find(input);
        if (decoder == decoders_.end()) continue;
        const auto [result, is_first] = decoded.try_emplace(input);
        if (is_first) {
          result->second = AddSlot(DType::kFloat32, decoder->second.dims, std::nullopt);
          subgraph.steps.push_back(program_.steps.size());
          Step& step = program_.steps.emplace_back(decoder->second.step);
          step.name = Cat("decode_", program_.steps.size());
          step.outputs = {result->second};
        }
        input = result->second;
      }
      program_.steps[user].inputs = std::move(inputs);
      subgraph.steps.push_back(user);
    }
  }

  void SetData(uint32_t index, const Tensor& data) {
    Slot& slot = program_.slots[index];
    slot.dtype = data.dtype();
    slot.dims = data.dims();
    slot.data = data;
  }

  uint32_t AddSlot(DType dtype, const Ints& dims, const std::optional<Tensor>& data) {
    program_.slots.push_back({Cat("decode_tensor_", program_.slots.size()), dtype, dims, data});
    return program_.slots.size() - 1;
  }

  Program& program_;
  std::map<uint32_t, Decoder> decoders_;  // By the slot of the codes.
};

}  // namespace

void StoreCompactWeights(Program& program) { Compaction(program).Run(); }

}  // namespace thaw::mslite
