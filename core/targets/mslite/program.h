// What a .ms file holds: numbered tensors and steps, and the subgraphs that they make up.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/attributes.h"
#include "core/ir/type.h"

namespace thaw::mslite {

using Indices = std::vector<uint32_t>;

struct Slot {
  std::string name;
  // As it is in the file.
  DType dtype = DType::kUnknown;
  // -1 where a size is open.
  Ints dims;
  std::optional<Tensor> data;
  // Of int8 codes. The runtime decodes constant ones as it loads them.
  std::shared_ptr<const Quantization> quantization;
  // Makes it one of the runtime's lists: an empty one, for scalars.
  enum class List : uint8_t { kNo, kConstant, kVariable };
  List list = List::kNo;
};

struct Step {
  std::string name;
  // Those of a kPrimitive node.
  Attributes attributes;
  Indices inputs;
  Indices outputs;
};

struct Subgraph {
  Indices inputs;
  Indices outputs;
  Indices steps;
};

struct Program {
  std::vector<Slot> slots;
  std::vector<Step> steps;
  // The first is where a run starts.
  std::vector<Subgraph> subgraphs;
  Indices outputs;
};

}  // namespace thaw::mslite
