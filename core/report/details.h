// What ConvertOptions.detailed_report adds to a report. Its size is bounded, whatever the model.
#pragma once

#include <vector>

#include "core/report/messages.h"
#include "core/report/scope_groups.h"

namespace thaw {

class ReportDetails {
 public:
  // Each is called when its stage is done, if the conversion gets that far.
  void NoteTranslated(const Module& module);
  void NoteOptimized(const Module& module);

  // Sets the scopes and the largest weights, and the interface if the report still lacks it.
  // Without a translation, the scopes are those of `model`, which may be null.
  void AddTo(v1::Report& report, const tf::Model* model, const Diagnostics& diagnostics);

 private:
  // TensorFlow's nodes that compute something for the outputs, with calls inlined.
  std::vector<NamedNode> nodes_;
  Repeated<v1::TensorInfo> inputs_;
  Repeated<v1::TensorInfo> outputs_;
  Repeated<v1::Weight> weights_;
};

}  // namespace thaw
