#include "client/cli/arguments.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "client/cli/option_values.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

// The options of tf2onnx and converter_lite that have no counterpart, and what to do instead.
constexpr auto kInapplicable = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--keras", "export the model with model.export(FOLDER), and convert that SavedModel"},
    {"--tflite", "convert the SavedModel or GraphDef that the TFLite file was made from"},
    {"--tfjs", "convert the SavedModel or GraphDef that the TensorFlow.js model was made from"},
    {"--dequantize", "it is for TFLite files, which thaw does not read"},
    {"--concrete-function", "save the function as a signature, and choose it with --signature"},
    {"--use-graph-names", "name the ends with --rename-inputs and --rename-outputs"},
    {"--load-op-libraries", "thaw does not run TensorFlow; pass such ops on with --custom-ops"},
    {"--target", "thaw writes standard ONNX, with no workarounds for one platform"},
    {"--continue-on-error", "'thaw inspect' lists every fault, and 'thaw split' converts the rest"},
    {"--output-frozen-graph", "thaw makes no frozen GraphDef on the way"},
    {"--fmk", "thaw reads TensorFlow models, and recognises their form by itself"},
    {"--modelFile", "give the model's path after the command"},
    {"--outputFile", "give -o the file to write, with its extension: -o model.ms"},
    {"--inputShape", "give shapes with --inputs 'image:0[1,224,224,3]'"},
    {"--fp16", "give --precision fp16"},
    {"--inputDataFormat", "name the inputs to present as NCHW with --inputs-as-nchw"},
    {"--configFile", "for quantised weights, give --quantize weights"},
    {"--infer", "--verify compares the model's answers before and after the passes"},
    {"--inputDataType", "inputs keep their types"},
    {"--outputDataType", "outputs keep their types"},
    {"--saveType", "-o FILE.ms always writes MINDIR_LITE"},
    {"--encryption", "it writes no encrypted models"},
    {"--encryptKey", "it writes no encrypted models"},
    {"--decryptKey", "it reads no encrypted models"},
    {"--decryptMode", "it reads no encrypted models"},
    {"--weightFile", "it is for Caffe's models, which thaw does not read"},
});

using Strings = std::vector<std::string>;

// With the dashes and the name of a long option mended; any other argument as it is.
std::string Respelt(std::string argument, const std::vector<OptionUsage>& options) {
  const size_t equals = argument.find('=');
  std::string name = argument.substr(0, equals);
  std::string value = equals == std::string::npos ? "" : argument.substr(equals);
  std::ranges::replace(name, '_', '-');
  // Word processors make a dash of two hyphens.
  for (const std::string_view dash : {"-", "–", "—"}) {
    if (name.starts_with(dash) &&
        std::ranges::count(options, name.substr(dash.size()), &OptionUsage::name) > 0) {
      name.replace(0, dash.size(), "--");
    }
  }
  if (!name.starts_with("--")) return argument;
  for (const auto& [option, instead] : kInapplicable) {
    if (name == option) throw UsageError(Cat(argument, " does not apply to thaw: ", instead));
  }
  if (value.starts_with("=~/") && !Variable("HOME").empty()) value.replace(1, 1, Variable("HOME"));
  return name + value;
}

// The parser would take "--verify" as the file of "--report --verify".
void CheckValues(const Strings& arguments, const std::vector<OptionUsage>& options) {
  std::set<const OptionUsage*> given;
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    const std::string name = next->substr(0, next->find('='));
    const auto option = std::ranges::find_if(options, [&](const OptionUsage& each) {
      return name.starts_with("--") ? name.substr(2) == each.name
                                    : !each.letter.empty() && name == "-" + each.letter;
    });
    if (option == options.end() || option->value.empty()) continue;
    if (name == *next && (next + 1 == arguments.end() || next[1].starts_with("--"))) {
      throw UsageError(Cat(name, " needs a value: ", option->value));
    }
    if (!given.insert(&*option).second && !option->is_repeatable) {
      throw UsageError(Cat(name, " is given more than once"));
    }
  }
}

}  // namespace

Strings WithCommandFirst(Strings arguments) {
  const auto word = std::ranges::find_if(
      arguments, [](const std::string& each) { return !each.starts_with('-'); });
  if (word == arguments.end()) return arguments;
  std::rotate(arguments.begin(), word, word + 1);
  if (arguments.front() == "help" || arguments.front() == "version") {
    arguments.push_back("--" + arguments.front());
    arguments.erase(arguments.begin());
  }
  return arguments;
}

Strings Normalized(const Strings& arguments, const std::vector<OptionUsage>& options) {
  Strings result;
  bool list_goes_on = false;
  const auto end_of_options = std::ranges::find(arguments, "--");
  for (auto next = arguments.begin(); next != end_of_options; ++next) {
    const std::string argument = Respelt(*next, options);
    const bool is_option = argument.starts_with("--");
    const bool is_value = list_goes_on || (!result.empty() && result.back().starts_with("--"));
    if (list_goes_on && !is_option && argument != "-o") {
      result.back() += argument;
    } else {
      result.push_back(argument);
    }
    list_goes_on = (is_option || is_value) && argument.ends_with(',');
  }
  CheckValues(result, options);
  result.insert(result.end(), end_of_options, arguments.end());
  return result;
}

}  // namespace thaw::cli
