#include "core/base/diagnostic.h"

#include <array>
#include <utility>

namespace thaw {
namespace {

struct CodeText {
  std::string_view name;
  std::string_view remedy;
};

// Unlike --inputs and --outputs, splitting also serves a node inside a branch or loop.
constexpr std::string_view kChangeOrSplit =
    "change the node in the model, or convert the rest with 'thaw split --around-unsupported'";

// In the order of Code.
constexpr auto kCodes = std::to_array<CodeText>({
    {"unreadable-file", "check the path and its permissions"},
    {"foreign-format", "give a GraphDef, a SavedModel or a TensorFlow 1 checkpoint"},
    {"malformed-model", "check that the file is whole, or export the model again"},
    {"bad-checksum", "copy or export the model again"},
    {"unsafe-path", "keep all of the model's files inside its folder, as plain files"},
    {"cycle", "export the model again; TensorFlow cannot run it either"},
    {"unknown-name", "run 'thaw inspect' to see the names in the model"},
    {"ambiguous-choice", "name the one to use"},
    {"invalid-option", "see 'thaw convert --help'"},
    {"missing-input", "add it to --inputs, or fix its value with --set-input"},
    {"input-pipeline", "give the tensors after it to --inputs"},
    {"unfrozen-variable", "convert the SavedModel or the checkpoint, which holds the values"},
    {"carried-state",
     "--expose-state makes it an input and an output; --reset-state starts every run from the "
     "saved value"},
    {"unsupported-op",
     "convert the rest with 'thaw split --around-unsupported', or pass it through with "
     "--custom-ops"},
    {"unsupported-form", kChangeOrSplit},
    {"unknown-rank", "give the inputs' shapes, as in --inputs 'x:0[-1,224,224,3]'"},
    {"shape-mismatch", "check the shapes given to --inputs, and that TensorFlow runs the model"},
    {"unsupported-by-target", kChangeOrSplit},
    {"out-of-range",
     "rescale the weight in the model, or convert without --precision and --quantize"},
    {"approximated", "compare the result with TensorFlow's on your own data"},
    {"limit-exceeded", "convert a part of the model with --inputs and --outputs"},
    {"write-failed", "check the output folder and its free space"},
    {"internal", "report this as a fault in thaw, with the model if you can"},
});
static_assert(kCodes.size() == static_cast<size_t>(Code::kInternal) + 1);

}  // namespace

std::string_view ToString(Code code) { return kCodes[static_cast<size_t>(code)].name; }

std::string_view UsualRemedy(Code code) { return kCodes[static_cast<size_t>(code)].remedy; }

Refusal::Refusal(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}

void Refuse(Code code, std::string_view message, std::string_view remedy) {
  throw Refusal({.code = code, .message = std::string(message), .remedy = std::string(remedy)});
}

}  // namespace thaw
