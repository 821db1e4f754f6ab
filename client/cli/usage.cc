#include "client/cli/usage.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace thaw::cli {
namespace {

struct Manual {
  std::string_view command;
  std::string_view summary;
  std::string_view synopsis;
  std::string_view examples;
};

constexpr Manual kProgram = {
    .summary = "thaw turns TensorFlow models into optimised ONNX and MindSpore Lite",
    .synopsis = "  thaw COMMAND [options]\n  thaw COMMAND --help\n",
    .examples = R"(  thaw convert saved_model/ -o model.onnx
  thaw convert frozen.pb -o model.ms --report report.html
  thaw inspect frozen.pb
)"};

constexpr auto kCommands = std::to_array<Manual>({
    {.command = "convert",
     .summary = "Convert a model to ONNX or MindSpore Lite",
     .synopsis = R"(  thaw convert MODEL -o FILE [options]
  thaw convert MODEL... --output-dir DIR [options]

MODEL is a GraphDef, a SavedModel, a checkpoint or an archive of one; - is standard input.
)",
     .examples = R"(  thaw convert saved_model/ -o model.onnx --report report.html
  thaw convert frozen.pb -o model.onnx --inputs 'image:0[1,224,224,3]' --outputs logits:0
  thaw convert frozen.pb -o model.ms --precision fp16 --verify
  thaw convert models/*.pb --output-dir onnx --html-reports
  thaw convert - -o - < frozen.pb | gzip > model.onnx.gz
)"},
    {.command = "split",
     .summary = "Convert a model as parts that run one after another",
     .synopsis = R"(  thaw split MODEL -o MANIFEST.json --at TENSORS [options]
  thaw split MODEL -o MANIFEST.json --scope SCOPES [options]
  thaw split MODEL -o MANIFEST.json --around-unsupported [options]

The manifest says how the parts connect. Its folder is made if need be.
)",
     .examples = R"(  thaw split frozen.pb -o parts/model.json --at block3/Relu:0
  thaw split frozen.pb -o parts/model.json --scope encoder --format mslite
  thaw split frozen.pb -o parts/model.json --around-unsupported
)"},
    {.command = "inspect",
     .summary = "Describe a model, and all that would be refused",
     .synopsis = "  thaw inspect MODEL [options]\n",
     .examples = R"(  thaw inspect saved_model/
  thaw inspect frozen.pb --format mslite
  thaw inspect frozen.pb --json | jq -e .convertible
)"},
    {.command = "passes",
     .summary = "List the optimisation passes and their rules",
     .synopsis = "  thaw passes [options]\n",
     .examples = "  thaw passes\n  thaw passes --json | jq -r '.[].rules[]'\n"},
    {.command = "completion",
     .summary = "Print a script that completes commands and options in a shell",
     .synopsis = "  thaw completion bash|zsh|fish\n",
     .examples = R"(  source <(thaw completion bash)    # in ~/.bashrc
  source <(thaw completion zsh)     # in ~/.zshrc, after compinit
  thaw completion fish > ~/.config/fish/completions/thaw.fish
)"},
});

const Manual& ManualOf(std::string_view command) {
  const auto* found = std::ranges::find(kCommands, command, &Manual::command);
  return found == kCommands.end() ? kProgram : *found;
}

std::string Entry(std::string term, std::string_view meaning, size_t width) {
  term.resize(std::max(width, term.size() + 1), ' ');
  return Cat("  ", term, meaning, "\n");
}

}  // namespace

std::string_view SummaryOf(std::string_view command) { return ManualOf(command).summary; }

std::string Help(const CommandUsage& command) {
  const Manual& manual = ManualOf(command.name);
  std::string text =
      Cat(manual.summary, ".\n\nUsage:\n", manual.synopsis, "\nExamples:\n", manual.examples);
  const size_t width = command.name.empty() ? 16 : 27;
  if (command.name.empty()) {
    text += "\nCommands:\n";
    for (const Manual& other : kCommands)
      text += Entry(std::string(other.command), other.summary, width);
  }
  std::string_view group;
  for (const OptionUsage& option : command.options) {
    if (option.group != group) text += Cat("\n", option.group, ":\n");
    group = option.group;
    const std::string letter = option.letter.empty() ? "" : Cat("-", option.letter, ", ");
    text += Entry(Cat(letter, "--", option.name, " ", option.value), option.help, width);
  }
  if (!command.name.empty()) return text;
  return text + R"(
Exit status: 0 done; 1 the model was refused; 2 wrong usage; 3 no server could do it.
Set NO_COLOR for text without colours.
)";
}

std::string HelpHint(const std::vector<std::string>& arguments) {
  const std::string_view command = arguments.empty() ? "" : ManualOf(arguments.front()).command;
  return Cat("Run 'thaw ", command, command.empty() ? "" : " ",
             "--help' for examples and options.\n");
}

}  // namespace thaw::cli
