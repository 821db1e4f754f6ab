#include "core/options.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/tf_parser/forms/archive.h"
#include "core/tf_parser/forms/file_kind.h"

namespace thaw {
namespace {

std::vector<std::string> Strings(const google::protobuf::RepeatedPtrField<std::string>& field) {
  return {field.begin(), field.end()};
}

tf::ImportOptions::Input InputOf(const v1::Input& input) {
  if (!input.has_shape()) return {input.name()};
  const Ints sizes(input.shape().dims().begin(), input.shape().dims().end());
  if (std::any_of(sizes.begin(), sizes.end(), [](int64_t size) { return size < -1; })) {
    Refuse(Code::kInvalidOption,
           Cat("the shape ", sizes, " of '", input.name(), "' has a negative size"),
           "write -1 for an open dimension");
  }
  return {input.name(), Shape::Of(sizes)};
}

tf::ImportOptions::State StateOf(v1::StateHandling state) {
  switch (state) {
    case v1::STATE_HANDLING_UNSPECIFIED:
      return tf::ImportOptions::State::kRefuse;
    case v1::STATE_HANDLING_EXPOSE:
      return tf::ImportOptions::State::kExpose;
    case v1::STATE_HANDLING_RESET:
      return tf::ImportOptions::State::kReset;
    default:
      Refuse(Code::kInvalidOption, "the handling of state is not one that this version knows");
  }
}

}  // namespace

tf::OpenOptions OpenOptionsOf(const v1::ConvertOptions& options, const Environment& environment) {
  const auto open_scratch_file = [open = environment.open_scratch_file] {
    if (!open)
      Refuse(Code::kForeignFormat, "this host has no room to unpack an archive", "unpack it first");
    const absl::StatusOr<int> file = open();
    if (!file.ok()) Refuse(Code::kWriteFailed, std::string(file.status().message()));
    return *file;
  };
  return {Strings(options.tags()), environment.limits, open_scratch_file};
}

tf::ImportOptions ImportOptionsOf(const v1::ConvertOptions& options,
                                  const Environment& environment) {
  tf::ImportOptions result = {.outputs = Strings(options.outputs()),
                              .signature = options.signature(),
                              .use_default = Strings(options.use_default()),
                              .ignore_default = Strings(options.ignore_default()),
                              .state = StateOf(options.state()),
                              .inputs_as_nchw = Strings(options.inputs_as_nchw()),
                              .outputs_as_nchw = Strings(options.outputs_as_nchw()),
                              .translators = environment.translators,
                              .limits = environment.limits,
                              .marks = Strings(options.split().at())};
  for (const v1::Input& input : options.inputs()) result.inputs.push_back(InputOf(input));
  for (const v1::FixedInput& fixed : options.fixed_inputs()) {
    result.fixed_inputs.push_back({fixed.name(), fixed.value()});
  }
  for (const v1::CustomOp& custom : options.custom_ops()) {
    if (custom.op().empty() || custom.domain().empty()) {
      Refuse(Code::kInvalidOption, "a custom op needs a name and a domain",
             "write it as Op:domain");
    }
    result.custom_ops.push_back(
        {custom.op(),
         custom.domain(),
         {custom.input_attributes().begin(), custom.input_attributes().end()}});
  }
  return result;
}

ScopePatterns OutlineOf(const v1::ConvertOptions& options) {
  return ScopePatterns(Strings(options.outline()));
}

PipelineOptions PipelineOptionsOf(const v1::ConvertOptions& options) {
  if (!v1::Optimization_IsValid(options.optimization())) {
    Refuse(Code::kInvalidOption, "the level of optimisation is not one that this version knows");
  }
  if (!(options.verify_tolerance() >= 0 && options.verify_tolerance() <= 1)) {
    Refuse(Code::kInvalidOption, "the tolerance of verifying must be from 0 to 1");
  }
  PipelineOptions result = {.only_required = options.optimization() == v1::OPTIMIZATION_NONE,
                            .disabled = Strings(options.disabled_passes())};
  // The scale is what brings raw inputs to one moderate size. Folded, it would leave them to
  // overflow float16, and the weights of the large ones to round to nothing.
  if (options.precision() == v1::PRECISION_FP16 || options.quantize() == v1::QUANTIZE_WEIGHTS) {
    result.disabled.emplace_back("fold-input-scale-into-conv");
  }
  return result;
}

ShrinkOptions ShrinkOptionsOf(const v1::ConvertOptions& options, const Environment& environment) {
  if (!v1::Precision_IsValid(options.precision()) || !v1::Quantize_IsValid(options.quantize())) {
    Refuse(Code::kInvalidOption, "the precision or quantisation is not one that this version has");
  }
  return {.float16 = options.precision() == v1::PRECISION_FP16,
          .int8 = options.quantize() == v1::QUANTIZE_WEIGHTS,
          .only_storage = options.format() == v1::FORMAT_MSLITE,
          .threads = environment.threads};
}

std::optional<std::vector<ModelFile>> TakeVerifyData(const v1::ConvertOptions& options,
                                                     const Environment& environment,
                                                     ModelSource& source) {
  if (options.verify_data().empty()) return std::nullopt;
  const auto file = std::find_if(source.files.begin(), source.files.end(), [&](const auto& each) {
    return each.name == options.verify_data();
  });
  if (file == source.files.end() || source.files.size() == 1) {
    Refuse(Code::kInvalidOption,
           Cat("the data to verify on, '", options.verify_data(),
               "', is not a file beside the model's"),
           "send it with them");
  }
  const ModelFile npz = std::move(*file);
  source.files.erase(file);
  constexpr std::string_view kRemedy = "save up to 1 GiB of arrays with numpy.savez";
  if (!tf::IsZip(npz.content.bytes())) {
    Refuse(Code::kInvalidOption, "the file of --verify-data is not an .npz of arrays", kRemedy);
  }
  tf::OpenOptions unpacking = OpenOptionsOf(options, environment);
  int64_t& most = unpacking.limits.max_unpacked_bytes;
  most = std::min(most, int64_t{1} << 30);
  try {
    return tf::Unpack(npz, unpacking).files;
  } catch (const Refusal& refusal) {
    Refuse(refusal.diagnostic().code, Cat("--verify-data: ", refusal.what()), kRemedy);
  }
}

}  // namespace thaw
