// A model as parts that run one after another: ConvertOptions.split.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/manifest.h"
#include "core/target.h"
#include "core/tf_parser/handover.h"
#include "core/tf_parser/import.h"

namespace thaw {

// Each method is one stage. They run in order, and again from Divide whenever the handover has
// taken more.
class Splitter {
 public:
  // Refuses options that are wrong in themselves. They must outlive this.
  explicit Splitter(const v1::ConvertOptions& options);

  const std::string& file_name() const { return manifest_.file_name(); }
  // For importing. Null unless the split is around what is unsupported.
  tf::Handover* handover();

  // Makes the parts of a module that is not optimised yet, so that what passes between them are
  // TensorFlow's own tensors. `optimize` sees each part that is to be converted.
  void Divide(const tf::Imported& imported, const std::function<void(Module&)>& optimize,
              Diagnostics& diagnostics);

  // The parts as one module with the ends of `whole`; null if TensorFlow runs any of them.
  std::unique_ptr<Module> Joined(const Module& whole) const;
  // Whether any part takes the input.
  bool Takes(const std::string& input) const;

  // The manifest, and then the files of all parts. `lower` makes those of one in the target's
  // format. `report` must have the model's inputs and outputs, and gets the parts.
  using Lowering = std::function<Plan(Module& part, const std::string& file_name)>;
  Plan Lower(const Target& target, const Lowering& lower, const tf::GraphDef& source,
             v1::Report& report, Diagnostics& diagnostics);

 private:
  const v1::Split& split_;
  // Without parts.
  const Manifest manifest_;
  tf::Handover handover_;
  std::vector<std::unique_ptr<Module>> parts_;
};

}  // namespace thaw
