#include "client/cli/describe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/base/text.h"

namespace thaw::cli {
namespace {

using Counts = google::protobuf::RepeatedPtrField<v1::Count>;
using Tensors = google::protobuf::RepeatedPtrField<v1::TensorInfo>;

constexpr size_t kLabelWidth = 12;
constexpr size_t kLineWidth = 100;

double ToOneDecimal(double value) { return std::round(value * 10) / 10; }

std::string Bytes(int64_t bytes) {
  constexpr std::array kUnits = {" B", " kB", " MB", " GB", " TB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1000 && unit + 1 < kUnits.size(); ++unit) size /= 1000;
  return Cat(ToOneDecimal(size), kUnits[unit]);
}

std::string Duration(double seconds) {
  return seconds < 1 ? Cat(ToOneDecimal(seconds * 1000), " ms") : Cat(ToOneDecimal(seconds), " s");
}

std::string WithSeparators(int64_t number) {
  std::string digits = Cat(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string Row(std::string_view label, std::string_view text) {
  std::string row(label);
  row.resize(std::max(kLabelWidth, row.size() + 1), ' ');
  return Cat(row, Escaped(text), "\n");
}

// The items with commas between them, on as many rows as they need.
std::string Rows(std::string_view label, const std::vector<std::string>& items) {
  std::string rows;
  std::string line;
  for (const std::string& item : items) {
    if (!line.empty() && kLabelWidth + line.size() + item.size() + 3 > kLineWidth) {
      rows += Row(rows.empty() ? label : "", line + ",");
      line.clear();
    }
    line += (line.empty() ? "" : ", ") + item;
  }
  return line.empty() ? rows : rows + Row(rows.empty() ? label : "", line);
}

std::string Rows(std::string_view label, const Counts& counts) {
  std::vector<std::string> items;
  for (const v1::Count& count : counts) items.push_back(Cat(count.name(), " ", count.count()));
  return Rows(label, items);
}

std::string Rows(std::string_view label, const Tensors& tensors) {
  std::string rows;
  for (const v1::TensorInfo& tensor : tensors) {
    const std::string shape =
        tensor.unknown_rank() ? " of unknown rank" : Cat("[", Join(tensor.dims(), ","), "]");
    rows += Row(label, Cat(tensor.name(), "  ", tensor.type(), shape,
                           tensor.layout().empty() ? "" : "  ", tensor.layout()));
  }
  return rows;
}

std::string Total(const Counts& counts) {
  int64_t total = 0;
  for (const v1::Count& count : counts) total += count.count();
  return WithSeparators(total);
}

std::string_view Word(v1::Severity severity) {
  if (severity == v1::SEVERITY_ERROR) return "error";
  return severity == v1::SEVERITY_WARNING ? "warning" : "note";
}

}  // namespace

std::string Describe(const v1::Diagnostic& diagnostic, bool with_remedy) {
  std::string line = Cat(Word(diagnostic.severity()), ": ");
  if (!diagnostic.node().empty()) {
    line += Cat("node '", diagnostic.node(), "'",
                diagnostic.op().empty() ? "" : Cat(" (", diagnostic.op(), ")"), ": ");
  }
  line = Escaped(Cat(line, diagnostic.message(), " [", diagnostic.code(), "]")) + "\n";
  if (!with_remedy || diagnostic.remedy().empty()) return line;
  return Cat(line, "  remedy: ", Escaped(diagnostic.remedy()), "\n");
}

std::string Describe(const v1::Report& report, std::string_view output, double seconds,
                     bool in_full) {
  std::string text =
      Row("wrote", Cat(output, " (", report.format(), ", opset ", report.opset(), ") in ",
                       Duration(seconds))) +
      Rows("input", report.inputs()) + Rows("output", report.outputs()) +
      Row("nodes", Cat(Total(report.ops_before()), " -> ", Total(report.ops_after()))) +
      Row("size", Cat(Bytes(report.input_bytes()), " -> ", Bytes(report.output_bytes()), ", ",
                      WithSeparators(report.parameters()), " parameters"));
  for (const v1::VerifiedOutput& output : report.verified_outputs()) {
    if (!output.compared()) continue;
    text += Row("verified", Cat(output.name(), "  error ", output.error(),
                                output.has_expected() ? Cat(", from the expected values ",
                                                            output.error_from_expected())
                                                      : ""));
  }
  if (!in_full) return text;
  std::vector<std::string> stages;
  for (const v1::StageTime& stage : report.stages()) {
    stages.push_back(Cat(stage.stage(), " ", Duration(stage.seconds())));
  }
  return text + Rows("ops before", report.ops_before()) + Rows("ops after", report.ops_after()) +
         Rows("rules", report.rules_fired()) + Rows("stages", stages);
}

std::string Describe(const v1::Inspection& inspection) {
  std::string text = Row("form", Cat(inspection.form(), ", ", Bytes(inspection.input_bytes())));
  for (const v1::SignatureInfo& signature : inspection.signatures()) {
    text += Row("signature", Cat(signature.key(), " (tags: ", Join(signature.tags()), ")")) +
            Rows("  input", signature.inputs()) + Rows("  output", signature.outputs());
  }
  text += Rows("input", inspection.inputs()) + Rows("output", inspection.outputs()) +
          Row("parameters", WithSeparators(inspection.parameters())) +
          Row("nodes", Total(inspection.ops())) + Rows("ops", inspection.ops()) +
          Row("convertible", inspection.convertible() ? "yes" : "no");
  std::string_view last_remedy;
  for (const v1::Diagnostic& diagnostic : inspection.diagnostics()) {
    text += Describe(diagnostic, diagnostic.remedy() != last_remedy);
    last_remedy = diagnostic.remedy();
  }
  return text;
}

std::string Describe(const std::vector<PassInfo>& passes) {
  std::string text;
  for (const PassInfo& pass : passes) {
    text += Cat(pass.name, pass.is_required ? " (required)" : "", "\n", Row("", pass.summary),
                Rows("  rules", pass.rules));
  }
  return text;
}

}  // namespace thaw::cli
