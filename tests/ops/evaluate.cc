// thaw-evaluate: the differential suite's window on the core. evaluator.py is its only caller.
//
//   thaw-evaluate translators    prints the translator table as JSON.
//   thaw-evaluate convert ...    takes the arguments of `thaw convert`, but runs the model in the
//                                evaluator, as imported and again as optimised. It reads the inputs
//                                from stdin and writes the outputs to stdout, both as JSON.
//
// A tensor is {"dtype", "dims", "data"}. The data is a list of hexadecimal strings: one for each
// element of a string tensor, else one for all the bytes.
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "client/cli/command.h"
#include "core/base/local_model.h"
#include "core/base/text.h"
#include "core/eval/evaluator.h"
#include "core/ir/verifier.h"
#include "core/options.h"
#include "core/passes/pipeline.h"
#include "core/tf_parser/registry.h"

namespace thaw {
namespace {

using nlohmann::json;

Tensor TensorOf(const json& tensor) {
  const DType dtype = ParseDType(tensor.at("dtype").get<std::string>()).value();
  const auto dims = tensor.at("dims").get<std::vector<int64_t>>();
  auto data = tensor.at("data").get<std::vector<std::string>>();
  for (std::string& text : data) text = absl::HexStringToBytes(text);
  if (dtype == DType::kString) return Tensor::FromStrings({dims.begin(), dims.end()}, data);
  return Tensor::View(dtype, {dims.begin(), dims.end()}, Buffer(data.at(0)));
}

json JsonOf(const Tensor& tensor) {
  std::vector<std::string> data = tensor.dtype() == DType::kString
                                      ? tensor.Strings()
                                      : std::vector{std::string(tensor.Bytes().bytes())};
  for (std::string& text : data) text = absl::BytesToHexString(text);
  return {{"dtype", ToString(tensor.dtype())}, {"dims", tensor.dims()}, {"data", data}};
}

json TranslatorTable() {
  json table = json::array();
  for (const auto& [op, translator] : tf::AllTranslators()) {
    table.push_back({{"op", op},
                     {"converts", translator->translate != nullptr},
                     {"outputs", translator->outputs},
                     {"limits", translator->limits},
                     {"remedy", translator->remedy}});
  }
  return table;
}

bool HasComplexValues(const Module& module) {
  Values values = module.main().parameters();
  for (const Node* node : module.main().OrderedWithBodies()) {
    for (const Value value : node->outputs()) values.push_back(value);
  }
  return std::any_of(values.begin(), values.end(), [](Value x) { return IsComplex(x.dtype()); });
}

// The outputs by name. Null if a node is one that only the target can run, or is complex: a pass
// turns those into real arithmetic, and the evaluator has no kernels for them.
json Run(const Module& module, json feeds) {
  Verify(module);
  if (HasComplexValues(module)) return nullptr;
  for (const auto& [name, value] : module.input_defaults) feeds.emplace(name, JsonOf(value));
  Tensors inputs;
  for (const std::string& name : module.input_names) inputs.push_back(TensorOf(feeds.at(name)));
  try {
    const Tensors results = Evaluate(module, inputs);
    json outputs = json::object();
    for (size_t i = 0; i < results.size(); ++i)
      outputs[module.output_names[i]] = JsonOf(results[i]);
    return outputs;
  } catch (const Refusal& refusal) {
    if (refusal.diagnostic().code != Code::kUnsupportedOp) throw;
    return nullptr;
  }
}

void RunBeforeAndAfterPasses(const cli::Command& command) {
  const Environment environment;
  const json feeds = json::parse(std::cin);
  const auto model = tf::OpenModel(MapLocalModel(command.model).value().source,
                                   OpenOptionsOf(command.options, environment));
  const tf::Imported imported = tf::Import(*model, ImportOptionsOf(command.options, environment));
  std::cout << Run(*imported.module, feeds) << "\n" << std::flush;
  RuleCounts rules_fired;
  Optimize(*imported.module, PipelineOptionsOf(command.options), rules_fired);
  std::cout << Run(*imported.module, feeds) << "\n";
}

}  // namespace
}  // namespace thaw

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    if (arguments == std::vector<std::string>{"translators"}) {
      std::cout << thaw::TranslatorTable() << "\n";
    } else {
      thaw::RunBeforeAndAfterPasses(thaw::cli::ParseCommand(arguments));
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
