#include "client/cli/report_page.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "client/cli/figures.h"
#include "client/cli/graph_picture.h"
#include "client/cli/html.h"
#include "client/cli/report_style.h"
#include "core/base/diagnostic.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

constexpr std::string_view kHead = R"(<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
)";

// Nothing, if there is no content.
Html Section(std::string_view id, const char* heading, const Html& content) {
  if (content.empty()) return {};
  return Tag(Cat("section id=", id), Tag("h2", heading) + content) + Html::Raw("\n");
}

// The first `shown` items, and the rest on request.
Html Folded(std::span<const Html> items, size_t shown) {
  Html first;
  Html rest;
  if (items.size() == shown + 1) ++shown;
  for (size_t i = 0; i < items.size(); ++i) (i < shown ? first : rest) += items[i];
  if (rest.empty()) return first;
  return first + Tag("details", Tag("summary", Cat(items.size() - shown, " more")) + rest);
}

Html Bar(const Html& label, const std::string& figure, double value, double most,
         std::string_view style = "") {
  const double percent = value > 0 && value <= most ? 100 * value / most : 0;
  return Tag(
      Cat("div class='bar ", style, "'"),
      Tag("div", label) + Tag("span", figure) + Tag(Cat("i style=width:", Rounded(percent), "%")));
}

Html Code(const std::string& text) { return Tag("code", text); }

int64_t CountOf(const v1::Report& report, v1::Severity severity) {
  return std::count_if(report.diagnostics().begin(), report.diagnostics().end(),
                       [&](const v1::Diagnostic& each) { return each.severity() == severity; });
}

const char* Verdict(const Outcome& outcome) {
  if (outcome.status == kDone) return "Converted";
  const auto& diagnostics = outcome.report.diagnostics();
  const bool is_write_failure =
      !diagnostics.empty() && diagnostics[0].code() == ToString(thaw::Code::kWriteFailed);
  return outcome.status == kRefused && !is_write_failure ? "Refused" : "Failed";
}

Html Header(const Outcome& outcome) {
  const v1::Report& report = outcome.report;
  Html line = report.form().empty() ? "" : report.form() + " → ";
  if (outcome.status == kDone) {
    line += FormatOf(report) +
            (report.parts().empty() ? "" : ", in " + Counted(report.parts_size(), "part"));
    line += ". Written to " + Code(outcome.output) + ".";
  } else {
    line = Cat(report.form().empty() ? "" : report.form() + ". ",
               Counted(CountOf(report, v1::SEVERITY_ERROR), "error"),
               report.format().empty() ? "" : " on the way to " + FormatName(report.format()),
               "; nothing was written.");
  }
  if (const int64_t warnings = CountOf(report, v1::SEVERITY_WARNING); warnings > 0) {
    line += Cat(" ", Counted(warnings, "warning"), ".");
  }
  return Tag("header", Tag(Cat("div id=verdict class=", outcome.status == kDone ? "good" : "error"),
                           Verdict(outcome)) +
                           Tag("h1", outcome.model) + Tag("p", line));
}

Html Tiles(const Outcome& outcome) {
  const v1::Report& report = outcome.report;
  if (report.form().empty()) return Tag("dl class=tiles");
  const auto tile = [](const char* name, const std::string& value) {
    return Tag("div", Tag("dt", name) + Tag("dd", value));
  };
  const auto change = [&](const std::string& before, const std::string& after) {
    return outcome.status == kDone ? Cat(before, " → ", after) : before;
  };
  Html tiles = tile("Nodes", change(WithSeparators(Total(report.ops_before())),
                                    WithSeparators(Total(report.ops_after())))) +
               tile("Size", change(Bytes(report.input_bytes()), Bytes(report.output_bytes())));
  if (outcome.status == kDone) tiles += tile("Parameters", WithSeparators(report.parameters()));
  return Tag("dl class=tiles", tiles + tile("Time", Duration(outcome.seconds)));
}

// Those that differ only in their node are shown as one.
Html Findings(const v1::Report& report) {
  using Key = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>;
  std::map<Key, size_t> positions;
  std::vector<std::pair<const v1::Diagnostic*, std::vector<Html>>> kinds;
  for (const v1::Diagnostic& each : report.diagnostics()) {
    const auto [position, is_new] =
        positions.emplace(Key(each.code(), each.op(), each.message(), each.remedy()), kinds.size());
    if (is_new) kinds.emplace_back(&each, std::vector<Html>());
    if (!each.node().empty())
      kinds[position->second].second.push_back(
          Tag("div", Tag("strong", "Node: ") + Code(each.node()) +
                         (each.op().empty() ? "" : Cat(" (", each.op(), ")"))));
  }
  std::vector<Html> findings;
  for (const auto& [first, nodes] : kinds) {
    const std::string severity(SeverityName(first->severity()));
    Html finding = Tag("p", Tag("b", severity + ": ") +

                                first->message() + " " +
                                Tag("code class=hint", Cat("[", first->code(), "]"))) +
                   Folded(nodes, 3);
    if (!first->remedy().empty()) finding += Tag("p", Tag("strong", "Remedy: ") + first->remedy());
    findings.push_back(Tag(Cat("div class='finding ", severity, "'"), finding));
  }
  return Folded(findings, 8);
}

// On a narrow screen the detail goes under the name.
Html Row(const std::string& label, const Html& name, const Html& detail) {
  return Tag("div class=row",
             Tag("span", label) + Tag("div", Tag("span", name) + Tag("span", detail)));
}

Html TensorRows(const char* label, const TensorInfos& tensors) {
  std::vector<Html> rows;
  for (const v1::TensorInfo& tensor : tensors) {
    rows.push_back(Row(label, Code(tensor.name()),
                       Code(TypeOf(tensor)) + " " + Tag("span class=hint", tensor.layout())));
  }
  return Folded(rows, 8);
}

Html Interface(const v1::Report& report) {
  return TensorRows("input", report.inputs()) + TensorRows("output", report.outputs());
}

Html Parts(const v1::Report& report) {
  std::vector<Html> parts;
  for (const v1::Part& part : report.parts()) {
    parts.push_back(Tag("h3", Cat(part.file(), " (", FormatName(part.format()), ")")) +
                    TensorRows("takes", part.inputs()) + TensorRows("gives", part.outputs()));
  }
  return Folded(parts, 5);
}

Html Verified(const v1::Report& report) {
  std::vector<Html> outputs;
  for (const v1::VerifiedOutput& output : report.verified_outputs()) {
    Html& rows = outputs.emplace_back(Tag("h3", output.name()));
    if (!output.compared()) {
      rows += Tag("p class=hint", "Not compared: it depends on random numbers");
      continue;
    }
    const auto add = [&](const std::string& cause, double error) {
      rows += Row("error", cause, ErrorOf(error, output.magnitude()));
    };
    rows += Row("value", "the largest", Rounded(output.magnitude()));
    add("after the passes", output.error());
    if (output.has_expected()) add("from the expected values", output.error_from_expected());
    for (const v1::ShrinkingCost& cost : output.costs()) add("with " + cost.step(), cost.error());
  }
  return Folded(outputs, 5);
}

double Highest(const Counts& counts) {
  return counts.empty() ? 0 : static_cast<double>(counts[0].count());
}

Html CountBar(const v1::Count& count, double most, std::string_view style = "") {
  return Bar(Code(count.name()), WithSeparators(count.count()), static_cast<double>(count.count()),
             most, style);
}

// On one scale. Refused ops come first.
Html Ops(const Outcome& outcome) {
  constexpr size_t kShown = 10;
  const v1::Report& report = outcome.report;
  const double most = std::max(Highest(report.ops_before()), Highest(report.ops_after()));
  const std::set<std::string> refused = RefusedOps(report);
  std::vector<Html> before;
  for (const bool wants_refused : {true, false}) {
    for (const v1::Count& op : report.ops_before()) {
      if (refused.contains(op.name()) == wants_refused)
        before.push_back(CountBar(op, most, wants_refused ? "error" : "before"));
    }
  }
  if (outcome.status != kDone) return Folded(before, kShown);
  std::vector<Html> after;
  for (const v1::Count& op : report.ops_after()) after.push_back(CountBar(op, most));
  return Tag(
      "div class=pair",
      Tag("div", Tag("h3", "Before: TensorFlow") + Folded(before, kShown)) +
          Tag("div", Tag("h3", "After: " + FormatName(report.format())) + Folded(after, kShown)));
}

Html Stages(const v1::Report& report) {
  double total = 0;
  for (const v1::StageTime& stage : report.stages()) total += stage.seconds();
  Html bars;
  for (const v1::StageTime& stage : report.stages()) {
    bars += Bar(Code(stage.stage()), Duration(stage.seconds()), stage.seconds(), total);
  }
  return bars;
}

Html Weights(const v1::Report& report) {
  Html bars;
  for (const v1::Weight& weight : report.largest_weights()) {
    bars += Bar(
        Code(WithoutCalls(weight.tensor().name())) + " " + Tag("small", TypeOf(weight.tensor())),
        Bytes(weight.bytes()), static_cast<double>(weight.bytes()),
        static_cast<double>(report.largest_weights(0).bytes()));
  }
  return bars;
}

Html Fused(const v1::Report& report) {
  std::map<std::string, std::vector<Html>> by_op;
  for (const v1::Fusion& fusion : report.fusions()) {
    if (fusion.nodes().empty()) continue;
    Html nodes = Tag("summary", Code(WithoutCalls(fusion.nodes(0))) +
                                    Cat(" and ", fusion.nodes_size() - 1, " more"));
    for (const std::string& node : fusion.nodes()) nodes += Code(node);
    by_op[fusion.op()].push_back(Tag("details", nodes));
  }
  Html content;
  for (const auto& [op, fusions] : by_op) {
    content += Tag("h3", Cat(fusions.size(), " × ", op, ", from")) + Folded(fusions, 2);
  }
  std::vector<Html> rules;
  for (const v1::Count& rule : report.rules_fired())
    rules.push_back(CountBar(rule, Highest(report.rules_fired())));
  if (!rules.empty()) content += Tag("h3", "Rules that fired") + Folded(rules, 6);
  return content;
}

}  // namespace

std::string ReportPage(const Outcome& outcome, std::string_view version) {
  const v1::Report& report = outcome.report;
  const Html graph = Section("graph", "Graph", GraphPicture(report));
  const Html facts = Section("interface", "Interface", Interface(report)) +
                     Section("parts", "Parts, in the order that they run", Parts(report)) +
                     Section("verified", "Verified", Verified(report)) +
                     Section("ops", "Ops", Ops(outcome)) +
                     Section("fused", "Fused and simplified", Fused(report)) +
                     Section("weights", "Largest weights", Weights(report)) +
                     Section("stages", "Time per stage", Stages(report));
  const Html head = Html::Raw(kHead) + Tag("title", Cat(Verdict(outcome), ": ", outcome.model)) +
                    Tag("style", Html::Raw(kReportStyle));
  const Html body = Header(outcome) + Tiles(outcome) +
                    Section("diagnostics", "Diagnostics", Findings(report)) +
                    Tag("main", Tag("div", facts) + graph) + Tag("footer", Cat("thaw ", version));
  return Cat("<!doctype html>\n",
             Tag("html lang=en", Tag("head", head) + Tag("body", body)).markup(), "\n");
}

}  // namespace thaw::cli
