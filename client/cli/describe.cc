#include "client/cli/describe.h"

#include <algorithm>
#include <utility>

#include "client/cli/figures.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

using enum Palette::Colour;
using Strings = std::vector<std::string>;

constexpr size_t kLabelWidth = 12;
constexpr size_t kLineWidth = 100;

Strings Items(const Counts& counts) {
  Strings items;
  for (const v1::Count& count : counts) items.push_back(Cat(count.name(), " ", count.count()));
  return items;
}

// Lines that each start with a label.
class Rows {
 public:
  explicit Rows(const Palette& palette) : palette_(palette) {}

  std::string Take() { return std::move(text_); }

  void Add(std::string_view label, std::string_view text, Palette::Colour colour = kCyan) {
    const std::string gap(kLabelWidth - std::min(label.size(), kLabelWidth - 1), ' ');
    text_ += Cat(palette_(colour, Escaped(label)), gap, Escaped(text), "\n");
  }

  // The items with commas between them, on as many rows as they need.
  void AddItems(std::string_view label, const Strings& items) {
    std::string line;
    for (const std::string& item : items) {
      if (!line.empty() && kLabelWidth + line.size() + item.size() + 3 > kLineWidth) {
        Add(std::exchange(label, ""), std::exchange(line, "") + ",");
      }
      line += (line.empty() ? "" : ", ") + item;
    }
    if (!line.empty()) Add(label, line);
  }

  void AddTensors(std::string_view label, const TensorInfos& tensors) {
    for (const v1::TensorInfo& tensor : tensors) {
      Add(label, Cat(tensor.name(), "  ", TypeOf(tensor), tensor.layout().empty() ? "" : "  ",
                     tensor.layout()));
    }
  }

 private:
  const Palette& palette_;
  std::string text_;
};

std::string Names(const TensorInfos& tensors) {
  Strings names;
  for (const v1::TensorInfo& tensor : tensors) names.push_back(tensor.name());
  return names.empty() ? "nothing" : Join(names);
}

void AddVerified(const v1::VerifiedOutput& output, Rows& rows) {
  rows.Add("verified", Cat(output.name(), "  error ", Rounded(output.error()),
                           output.has_expected() ? Cat(", from the expected values ",
                                                       Rounded(output.error_from_expected()))
                                                 : ""));
  for (const v1::ShrinkingCost& cost : output.costs()) {
    rows.Add("", Cat(cost.step(), " moves it by ", ErrorOf(cost.error(), output.magnitude()),
                     "; its largest value is ", Rounded(output.magnitude())));
  }
}

}  // namespace

std::string Describe(const v1::Diagnostic& diagnostic, bool with_remedy, const Palette& palette) {
  Palette::Colour colour = diagnostic.severity() == v1::SEVERITY_WARNING ? kYellow : kCyan;
  if (diagnostic.severity() == v1::SEVERITY_ERROR) colour = kRed;
  std::string node;
  if (!diagnostic.node().empty()) {
    node = Cat("node '", diagnostic.node(), "'",
               diagnostic.op().empty() ? "" : Cat(" (", diagnostic.op(), ")"), ": ");
  }
  std::string text =
      Cat(palette(colour, Cat(SeverityName(diagnostic.severity()), ":")), " ",
          Escaped(Cat(node, diagnostic.message(), " [", diagnostic.code(), "]")), "\n");
  if (!with_remedy || diagnostic.remedy().empty()) return text;
  return Cat(text, "  ", palette(kCyan, "remedy:"), " ", Escaped(diagnostic.remedy()), "\n");
}

std::string Describe(const v1::Report& report, std::string_view output, double seconds,
                     bool in_full, const Palette& palette) {
  Rows rows(palette);
  const std::string what =
      report.parts().empty() ? FormatOf(report) : Counted(report.parts_size(), "part");
  rows.Add("wrote", Cat(output, " (", what, ") in ", Duration(seconds)), kGreen);
  rows.AddTensors("input", report.inputs());
  rows.AddTensors("output", report.outputs());
  for (const v1::Part& part : report.parts()) {
    rows.Add("part", Cat(part.file(), " (", FormatName(part.format()), ")  ", Names(part.inputs()),
                         " -> ", Names(part.outputs())));
  }
  rows.Add("nodes", Cat(WithSeparators(Total(report.ops_before())), " -> ",
                        WithSeparators(Total(report.ops_after()))));
  rows.Add("size", Cat(Bytes(report.input_bytes()), " -> ", Bytes(report.output_bytes()), ", ",
                       Counted(report.parameters(), "parameter")));
  for (const v1::VerifiedOutput& verified : report.verified_outputs()) {
    if (verified.compared()) AddVerified(verified, rows);
  }
  if (!in_full) return rows.Take();
  rows.AddItems("ops before", Items(report.ops_before()));
  rows.AddItems("ops after", Items(report.ops_after()));
  rows.AddItems("rules", Items(report.rules_fired()));
  Strings stages;
  for (const v1::StageTime& stage : report.stages()) {
    stages.push_back(Cat(stage.stage(), " ", Duration(stage.seconds())));
  }
  rows.AddItems("stages", stages);
  return rows.Take();
}

std::string Describe(const v1::Inspection& inspection, const Palette& palette) {
  Rows rows(palette);
  rows.Add("form", Cat(inspection.form(), ", ", Bytes(inspection.input_bytes())));
  for (const v1::SignatureInfo& signature : inspection.signatures()) {
    rows.Add("signature", Cat(signature.key(), " (tags: ", Join(signature.tags()), ")"));
    rows.AddTensors("  input", signature.inputs());
    rows.AddTensors("  output", signature.outputs());
  }
  rows.AddTensors("input", inspection.inputs());
  rows.AddTensors("output", inspection.outputs());
  rows.Add("parameters", WithSeparators(inspection.parameters()));
  rows.Add("nodes", WithSeparators(Total(inspection.ops())));
  rows.AddItems("ops", Items(inspection.ops()));
  rows.Add("convertible", inspection.convertible() ? "yes" : "no",
           inspection.convertible() ? kGreen : kRed);
  for (const v1::FormatSupport& support : inspection.formats()) {
    Strings items = Items(support.refused_ops());
    if (items.empty()) {
      items = {support.convertible() ? "yes" : "no"};
    } else {
      items.front().insert(0, "no; it refuses ");
    }
    rows.AddItems(Cat("  ", support.format()), items);
  }
  std::string text = rows.Take();
  std::string_view last_remedy;
  for (const v1::Diagnostic& diagnostic : inspection.diagnostics()) {
    text += Describe(diagnostic, diagnostic.remedy() != last_remedy, palette);
    last_remedy = diagnostic.remedy();
  }
  return text;
}

std::string Describe(const std::vector<PassInfo>& passes, const Palette& palette) {
  std::string text;
  for (const PassInfo& pass : passes) {
    Rows rows(palette);
    rows.Add("", pass.summary);
    rows.AddItems("  rules", pass.rules);
    text +=
        Cat(palette(kGreen, pass.name), pass.is_required ? " (required)" : "", "\n", rows.Take());
  }
  return text;
}

}  // namespace thaw::cli
