#include "core/targets/mslite/fresh_sizes.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/targets/mslite/emitter.h"

namespace thaw::mslite {
namespace {

// Primitives whose sizes may depend on the values of any operand, and of any but the first.
constexpr std::string_view kSizedByAll[] = {
    "ConstantOfShape", "NonMaxSuppression", "NonZero", "RandomNormal", "RandomStandardNormal",
    "Range",           "UniformReal",       "Unique"};
constexpr std::string_view kSizedByArguments[] = {
    "BatchToSpaceND", "BroadcastTo", "ExpandDims", "Fill",        "OneHot",         "PadFusion",
    "Reshape",        "Resize",      "ScatterNd",  "SliceFusion", "SpaceToBatchND", "Split",
    "StridedSlice",   "TileFusion",  "TopKFusion", "Transpose"};
constexpr std::string_view kRandom[] = {"RandomNormal", "RandomStandardNormal", "UniformReal"};

// The first operand whose values may decide the step's sizes.
size_t FirstSizingOperand(const Step& step) {
  const std::string& name = step.attributes.String("_op");
  if (std::ranges::count(kSizedByAll, name) > 0) return 0;
  if (name == "Where" && step.inputs.size() == 1) return 0;
  return std::ranges::count(kSizedByArguments, name) > 0 ? 1 : step.inputs.size();
}

bool ReadsShapeOfInput(const Program& program, const Subgraph& subgraph) {
  const absl::flat_hash_set<uint32_t> inputs(subgraph.inputs.begin(), subgraph.inputs.end());
  return std::ranges::any_of(subgraph.steps, [&](uint32_t index) {
    const Step& step = program.steps[index];
    return step.attributes.String("_op") == "Shape" && inputs.contains(step.inputs[0]);
  });
}

uint32_t AddSlot(Program& program, Slot slot) {
  slot.name = Cat("fresh sizes#", program.slots.size());
  slot.dtype = DType::kInt32;
  program.slots.push_back(std::move(slot));
  return program.slots.size() - 1;
}

uint32_t AddList(Program& program, Slot::List kind) {
  return AddSlot(program, {.dims = {0}, .list = kind});
}

// Writing the first element into an empty list gives that list, the operand, the element's shape.
void ChangeShapeOf(uint32_t list, Program& program, Subgraph& subgraph) {
  const auto zeros = [&](const Ints& dims) {
    return AddSlot(program, {.dims = dims, .data = Tensor::Zeros(DType::kInt32, dims)});
  };
  subgraph.steps.insert(subgraph.steps.begin(), program.steps.size());
  program.steps.push_back(
      {Cat("fresh sizes#", program.steps.size()),
       {{"_op", "TensorListSetItem"}, {"element_dtype", TypeNumber(DType::kInt32)}},
       {list, zeros({}), zeros({1})},
       {AddList(program, Slot::List::kVariable)}});
}

}  // namespace

bool HasSizesFromValues(const Program& program, const Subgraph& subgraph) {
  // The slots whose values may change while all shapes stay.
  absl::flat_hash_set<uint32_t> varying(subgraph.inputs.begin(), subgraph.inputs.end());
  const auto varies = [&](uint32_t slot) { return varying.contains(slot); };
  for (const uint32_t index : subgraph.steps) {
    const Step& step = program.steps[index];
    if (std::ranges::any_of(std::span(step.inputs).subspan(FirstSizingOperand(step)), varies))
      return true;
    const std::string& name = step.attributes.String("_op");
    if (std::ranges::count(kRandom, name) > 0 ||
        (name != "Shape" && std::ranges::any_of(step.inputs, varies))) {
      varying.insert(step.outputs.begin(), step.outputs.end());
    }
  }
  return false;
}

// The subgraph takes an empty list, and changes the shape of its elements. At the next call the
// list that arrives so differs from the one that is there.
//
// A list also keeps the runtime, as it loads, from taking the shapes of the arguments after it for
// those of every call. It would compute a Shape of them in advance.
void KeepSizesFresh(Program& program) {
  std::vector<bool> takes_list = {false};
  for (Subgraph& subgraph : std::span(program.subgraphs).subspan(1)) {
    const bool goes_stale = HasSizesFromValues(program, subgraph);
    takes_list.push_back(goes_stale || ReadsShapeOfInput(program, subgraph));
    if (!takes_list.back()) continue;
    const uint32_t list = AddList(program, Slot::List::kVariable);
    subgraph.inputs.insert(subgraph.inputs.begin() + 1, list);
    if (goes_stale) ChangeShapeOf(list, program, subgraph);
  }
  for (Step& step : program.steps) {
    if (step.attributes.Has("sub_graph_index") &&
        takes_list[step.attributes.Int("sub_graph_index")]) {
      step.inputs.insert(step.inputs.begin() + 1, AddList(program, Slot::List::kConstant));
    }
  }
}

}  // namespace thaw::mslite
