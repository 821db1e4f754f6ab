#include "core/verify/given_data.h"

#include <algorithm>
#include <map>

#include "core/base/nearest_name.h"
#include "core/base/text.h"
#include "core/verify/npy.h"

namespace thaw {
namespace {

constexpr std::string_view kNaming =
    "name the arrays as the model's inputs and outputs, or in_0, in_1... and out_0, out_1...";

struct End {
  std::string_view name;
  DType dtype;
  std::optional<Tensor>* given;
};

// NumPy's default types are float64 and int64, which models seldom take.
Tensor InTypeOf(const End& end, std::string_view array, const Tensor& tensor) {
  if (tensor.dtype() == end.dtype) return tensor;
  if (tensor.dtype() != DType::kString && end.dtype != DType::kString) {
    Tensor cast = tensor.Cast(end.dtype);
    if (IsFloat(end.dtype) || cast.Doubles() == tensor.Doubles()) return cast;
  }
  Refuse(Code::kInvalidOption,
         Cat("the array '", array, "' of --verify-data holds ", tensor.dtype(), " values that '",
             end.name, "', of type ", end.dtype, ", cannot"),
         Cat("save it as ", end.dtype));
}

// A name as it stands goes before a shortened one, and that before a position.
std::map<std::string, End> EndsByName(const Module& module, GivenData& data) {
  std::vector<End> ends;
  const size_t inputs = data.inputs.size();
  for (size_t i = 0; i < inputs; ++i) {
    ends.push_back({module.input_names[i], module.main().parameters()[i].dtype(), &data.inputs[i]});
  }
  for (size_t i = 0; i < data.outputs.size(); ++i) {
    ends.push_back({module.output_names[i], module.main().results()[i].dtype(), &data.outputs[i]});
  }
  std::map<std::string, End> by_name;
  for (const End& end : ends) by_name.emplace(end.name, end);
  for (const End& end : ends) {
    if (end.name.ends_with(":0")) by_name.emplace(end.name.substr(0, end.name.size() - 2), end);
  }
  for (size_t i = 0; i < ends.size(); ++i) {
    by_name.emplace(i < inputs ? Cat("in_", i) : Cat("out_", i - inputs), ends[i]);
    if (i < inputs) by_name.emplace(Cat("arr_", i), ends[i]);
  }
  return by_name;
}

}  // namespace

GivenData MatchArrays(std::span<const ModelFile> arrays, const Module& module) {
  GivenData data;
  data.inputs.resize(module.input_names.size());
  data.outputs.resize(module.output_names.size());
  const std::map<std::string, End> ends = EndsByName(module, data);
  for (const ModelFile& file : arrays) {
    const std::string name = file.name.substr(0, file.name.rfind(".npy"));
    const auto found = ends.find(name);
    if (found == ends.end()) {
      std::vector<std::string_view> names(module.input_names.begin(), module.input_names.end());
      names.insert(names.end(), module.output_names.begin(), module.output_names.end());
      Refuse(Code::kUnknownName,
             Cat("the array '", name, "' of --verify-data is no input or output; ",
                 SuggestNearest(name, names)),
             kNaming);
    }
    const End& end = found->second;
    if (*end.given) {
      Refuse(Code::kInvalidOption, Cat("--verify-data has two arrays for '", end.name, "'"),
             kNaming);
    }
    *end.given = InTypeOf(end, name, ParseNpy(name, file.content));
  }

  for (size_t i = 0; i < data.inputs.size(); ++i) {
    const std::string& name = module.input_names[i];
    const bool has_default = std::any_of(module.input_defaults.begin(), module.input_defaults.end(),
                                         [&](const auto& entry) { return entry.first == name; });
    if (!data.inputs[i] && !has_default && !module.main().parameters()[i].uses().empty()) {
      Refuse(Code::kInvalidOption, Cat("--verify-data has no array for the input '", name, "'"),
             kNaming);
    }
  }
  return data;
}

}  // namespace thaw
