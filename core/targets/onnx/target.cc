#include "core/targets/onnx/target.h"

#include <utility>

#include "core/base/text.h"
#include "core/targets/onnx/model_files.h"

namespace thaw::onnx {
namespace {

class FilePlan final : public Plan {
 public:
  FilePlan(const LoweredModel& model, std::vector<NamedFile> files)
      : opset_(model.opset), files_(std::move(files)) {
    for (const auto& [source, graph] : model.graphs) {
      for (const Node* node : graph.nodes) ++op_counts_[node->attrs().String("_op")];
    }
    for (Value constant : model.constants) parameters_ += constant.constant()->size();
  }

  int opset() const override { return opset_; }
  std::map<std::string, int64_t> op_counts() const override { return op_counts_; }
  int64_t parameters() const override { return parameters_; }

  int64_t byte_size() const override {
    int64_t size = 0;
    for (const NamedFile& file : files_) size += file.image.size();
    return size;
  }

  absl::Status Write(ModelSink& sink, int threads,
                     const std::function<void(double)>& progress) const override {
    if (files_.empty()) return absl::FailedPreconditionError("the model was refused");
    return WriteFiles(files_, sink, threads, progress);
  }

 private:
  int opset_;
  std::vector<NamedFile> files_;
  std::map<std::string, int64_t> op_counts_;
  int64_t parameters_ = 0;
};

}  // namespace

std::unique_ptr<Plan> Lower(Module& module, const TargetOptions& options,
                            RuleCounts& /*rules_fired*/) {
  LoweredModel model;
  std::vector<NamedFile> files;
  try {
    if (options.opset != 0 && (options.opset < kMinOpset || options.opset > kMaxOpset)) {
      Refuse(Code::kInvalidOption, Cat("opset ", options.opset, " is not supported"),
             Cat("pass an --opset from ", kMinOpset, " to ", kMaxOpset));
    }
    model = LowerModel(module, options);
    if (model.complete) files = LayOut(module, model, options);
  } catch (const Refusal& refusal) {
    module.diagnostics.push_back(refusal.diagnostic());
  }
  return std::make_unique<FilePlan>(model, std::move(files));
}

}  // namespace thaw::onnx
