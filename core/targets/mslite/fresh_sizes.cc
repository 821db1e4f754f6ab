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

// A list of one unset vector of `size`, in the runtime's encoding.
uint32_t AddList(Program& program, int64_t size, bool is_constant) {
  const Ints encoded = {TypeNumber(DType::kInt32), 1, size, 1, 1, size};
  program.slots.push_back({.name = Cat("fresh sizes#", program.slots.size()),
                           .dtype = DType::kInt32,
                           .dims = {1},
                           .list = Tensor::FromInts(DType::kInt32, {std::ssize(encoded)}, encoded),
                           .is_constant_list = is_constant});
  return program.slots.size() - 1;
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

// Such a subgraph gets one more parameter, which it does not use: a list whose elements are
// declared with another shape than those of the list that it is given. The runtime takes that for a
// change of shape, and since the lengths agree it never corrects the declaration.
void KeepSizesFresh(Program& program) {
  std::vector<bool> needs_it;
  for (Subgraph& subgraph : program.subgraphs) {
    needs_it.push_back(HasSizesFromValues(program, subgraph));
    if (needs_it.back()) subgraph.inputs.push_back(AddList(program, 1, false));
  }
  for (Step& step : program.steps) {
    if (step.attributes.Has("sub_graph_index") &&
        needs_it[step.attributes.Int("sub_graph_index")]) {
      step.inputs.push_back(AddList(program, 2, true));
    }
  }
}

}  // namespace thaw::mslite
