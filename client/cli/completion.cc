#include "client/cli/completion.h"

#include <cstdint>
#include <span>

#include "absl/strings/str_replace.h"
#include "client/cli/option_values.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

using Commands = std::span<const CommandUsage>;

// What may stand in one place of a command line.
struct Candidates {
  enum class Kind : uint8_t { kAnyText, kFiles, kFolders, kWords };
  Kind kind = Kind::kAnyText;
  // With spaces between them.
  std::string words;
};
using enum Candidates::Kind;

Candidates ValuesOf(const OptionUsage& option) {
  if (option.value.starts_with("FILE")) return {kFiles};
  if (option.value == "DIR") return {kFolders};
  if (option.value.find('|') == std::string::npos) return {kAnyText};
  return {kWords, absl::StrReplaceAll(option.value, {{"|", " "}})};
}

Candidates ArgumentsOf(const CommandUsage& command) {
  if (command.name == "completion") return {kWords, "bash zsh fish"};
  return {command.name == "passes" ? kAnyText : kFiles};
}

std::vector<std::string> Spellings(const OptionUsage& option) {
  if (option.letter.empty()) return {"--" + option.name};
  return {"--" + option.name, "-" + option.letter};
}

// All three shells read this form.
std::string Quoted(const std::string& text) {
  return Cat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

std::string BashAction(const Candidates& candidates) {
  if (candidates.kind == kFiles) return "compopt -o default";
  if (candidates.kind == kFolders) return "compopt -o dirnames";
  return Cat("words=", Quoted(candidates.words));
}

std::string BashCase(const CommandUsage& command, const Candidates& arguments) {
  std::string text =
      Cat("    ", command.name.empty() ? "''" : command.name, ")\n      case $previous in\n");
  std::vector<std::string> names;
  for (const OptionUsage& option : command.options) {
    names.push_back("--" + option.name);
    if (option.value.empty()) continue;
    text +=
        Cat("        ", Join(Spellings(option), "|"), ") ", BashAction(ValuesOf(option)), " ;;\n");
  }
  return Cat(text, "        *) if [[ $current == -* ]]; then words='", Join(names, " "), "'; else ",
             BashAction(arguments), "; fi ;;\n      esac ;;\n");
}

std::string Bash(const CommandUsage& program, Commands commands) {
  std::string text = R"(_thaw() {
  local current=$2 previous=$3 command= words=
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  case $command in
)";
  std::vector<std::string> names;
  for (const CommandUsage& command : commands) {
    names.push_back(command.name);
    text += BashCase(command, ArgumentsOf(command));
  }
  return text + BashCase(program, {kWords, Join(names, " ")}) + R"(  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -F _thaw thaw
)";
}

std::string ZshAction(const Candidates& candidates) {
  if (candidates.kind == kFiles) return "_files";
  if (candidates.kind == kFolders) return "_files -/";
  return candidates.kind == kWords ? Cat("(", candidates.words, ")") : " ";
}

std::string ZshArguments(const CommandUsage& command) {
  std::string text = "_arguments";
  for (const OptionUsage& option : command.options) {
    const std::string help =
        absl::StrReplaceAll(option.help, {{"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
    const std::string value =
        option.value.empty() ? "" : Cat(":", option.name, ":", ZshAction(ValuesOf(option)));
    for (const std::string& spelling : Spellings(option)) {
      const char* equals = !value.empty() && spelling.starts_with("--") ? "=" : "";
      text += Cat(" \\\n      ", Quoted(Cat("*", spelling, equals, "[", help, "]", value)));
    }
  }
  return text;
}

std::string Zsh(const CommandUsage& program, Commands commands) {
  std::string names;
  std::string cases;
  for (const CommandUsage& command : commands) {
    names += Cat("\n    ", Quoted(Cat(command.name, ":", SummaryOf(command.name))));
    cases += Cat("    ", command.name, ") ", ZshArguments(command),
                 " \\\n      '*:argument:", ZshAction(ArgumentsOf(command)), "' ;;\n");
  }
  return Cat("#compdef thaw\n_thaw() {\n  local -a commands=(", names,
             ")\n  if ((CURRENT == 2)); then\n    ", ZshArguments(program), R"( \
      '1:command:{_describe command commands}'
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)",
             cases, R"(  esac
}
if [[ $funcstack[1] == _thaw ]]; then _thaw "$@"; else compdef _thaw thaw; fi
)");
}

std::string FishAction(const Candidates& candidates) {
  if (candidates.kind == kFiles) return "-F";
  if (candidates.kind == kFolders) return "-f -a '(__fish_complete_directories)'";
  return candidates.kind == kWords ? Cat("-f -a ", Quoted(candidates.words)) : "-f";
}

std::string FishOptions(const std::string& start, const CommandUsage& command) {
  std::string text;
  for (const OptionUsage& option : command.options) {
    text += Cat(start, "-l ", option.name, option.letter.empty() ? "" : " -s ", option.letter,
                option.value.empty() ? "" : Cat(" -r ", FishAction(ValuesOf(option))), " -d ",
                Quoted(option.help), "\n");
  }
  return text;
}

std::string Fish(const CommandUsage& program, Commands commands) {
  const std::string first = "complete -c thaw -n __fish_use_subcommand ";
  std::string text = FishOptions(first, program);
  for (const CommandUsage& command : commands) {
    const std::string start =
        Cat("complete -c thaw -n '__fish_seen_subcommand_from ", command.name, "' ");
    text += Cat(first, "-f -a ", command.name, " -d ", Quoted(std::string(SummaryOf(command.name))),
                "\n");
    // Files are the default, and asking for them would offer them for every option's value too.
    const Candidates arguments = ArgumentsOf(command);
    if (arguments.kind != kFiles) text += Cat(start, FishAction(arguments), "\n");
    text += FishOptions(start, command);
  }
  return text;
}

}  // namespace

std::string CompletionScript(std::string_view shell, const std::vector<CommandUsage>& commands) {
  const Commands others = Commands(commands).subspan(1);
  if (shell == "bash") return Bash(commands.front(), others);
  if (shell == "zsh") return Zsh(commands.front(), others);
  if (shell == "fish") return Fish(commands.front(), others);
  throw UsageError("give a shell: bash, zsh or fish");
}

}  // namespace thaw::cli
