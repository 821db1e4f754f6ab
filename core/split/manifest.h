// The JSON file that says how the parts of a split model connect; see docs/split.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "thaw/v1/report.pb.h"

namespace thaw {

class Manifest {
 public:
  // `output_name` is that of ConvertOptions. Refuses one that does not end in ".json".
  explicit Manifest(std::string_view output_name);

  const std::string& file_name() const { return file_name_; }
  // For the part that is added next, such as "model.part0.onnx".
  std::string NextFileName(std::string_view extension) const;

  // What a part's own file calls its inputs and outputs.
  struct Names {
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
  };
  void Add(v1::Part part, Names names);

  // Sets the parts of `report`, and gives its inputs and outputs the types that they have there.
  // Returns the JSON. Refuses parts that differ on the type of a tensor.
  std::string Finish(v1::Report& report, const std::vector<std::string>& optional_inputs) const;

 private:
  std::string file_name_;
  std::vector<v1::Part> parts_;
  std::vector<Names> names_;
};

}  // namespace thaw
