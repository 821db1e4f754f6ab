// The user's inputs and expected outputs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/base/model_source.h"
#include "core/ir/module.h"

namespace thaw {

// One entry for each input and output of a module, in the type of that end.
struct GivenData {
  std::vector<std::optional<Tensor>> inputs;
  std::vector<std::optional<Tensor>> outputs;
};

// `arrays` are the entries of an .npz file. Each is called as its input or output is, with or
// without ":0", or by its position: "in_0" or "arr_0", and "out_0". Refuses one that fits nothing,
// and the lack of an input that the module needs.
GivenData MatchArrays(std::span<const ModelFile> arrays, const Module& module);

}  // namespace thaw
