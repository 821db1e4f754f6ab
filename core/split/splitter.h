// A model as parts that run one after another: ConvertOptions.split.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/split/manifest.h"
#include "core/target.h"
#include "core/tf_parser/handover.h"
#include "core/tf_parser/import.h"

namespace thaw {

// Each method is one stage. They run in order, and again from Divide whenever more has been
// left to TensorFlow.
class Splitter {
 public:
  // Refuses options that are wrong in themselves. They must outlive this.
  explicit Splitter(const v1::ConvertOptions& options);

  // For importing. Null unless the split is around what is unsupported.
  tf::Handover* handover();

  // Makes the parts of a module that is not optimised yet, so that what passes between them are
  // TensorFlow's own tensors. `own_input_names` are those that its inputs had before renaming.
  // `optimize` sees each part that is to be converted.
  void Divide(const tf::Imported& imported, const std::vector<std::string>& own_input_names,
              const std::function<void(Module&)>& optimize, Diagnostics& diagnostics);

  // The parts as one module with the ends of `read`, which is the model as it was imported. Refuses
  // if TensorFlow runs any of them.
  std::unique_ptr<Module> Joined(std::unique_ptr<Module> read) const;

  // The manifest, and then the files of all parts. `lower` makes those of one in the target's
  // format. `report` must have the model's inputs and outputs, and gets the parts.
  using Lowering = std::function<Plan(Module& part, const std::string& file_name)>;
  Plan Lower(const Target& target, const Lowering& lower, const tf::GraphDef& source,
             v1::Report& report, Diagnostics& diagnostics);

  // After a stage has failed: hands over the nodes that it refused, and tells whether to try again.
  // What a target refuses shows only at the end, and may change the types of what follows it.
  bool LeaveToTensorFlow(const Diagnostics& diagnostics);

 private:
  // Optimising may have left an input without a use.
  void DropUnusedInputs(v1::Report& report) const;

  const v1::Split& split_;
  // Without parts.
  const Manifest manifest_;
  tf::Handover handover_;
  int rounds_ = 0;
  // The names of the ends after renaming; those of inputs by their own.
  std::map<std::string, std::string> input_names_;
  std::vector<std::string> output_names_;
  std::set<std::string> droppable_inputs_;
  std::vector<std::unique_ptr<Module>> parts_;
};

}  // namespace thaw
