#include "client/cli/figures.h"

#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

double ToOneDecimal(double value) { return std::round(value * 10) / 10; }

}  // namespace

std::string Bytes(int64_t bytes) {
  constexpr std::array kUnits = {" B", " kB", " MB", " GB", " TB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1000 && unit + 1 < kUnits.size(); ++unit) size /= 1000;
  return Cat(ToOneDecimal(size), kUnits[unit]);
}

std::string Duration(double seconds) {
  if (seconds < 1e-4) return "<0.1 ms";
  return seconds < 1 ? Cat(ToOneDecimal(seconds * 1000), " ms") : Cat(ToOneDecimal(seconds), " s");
}

std::string WithSeparators(int64_t number) {
  std::string digits = Cat(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string Rounded(double number) { return absl::StrFormat("%.3g", number); }

std::string ErrorOf(double error, double magnitude) {
  const double percent = 100 * error / magnitude;
  if (!std::isfinite(percent)) return Rounded(error);
  if (percent >= 10) return absl::StrFormat("%.3g (%.0f%%)", error, percent);
  return absl::StrFormat("%.3g (%.2g%%)", error, percent);
}

std::string Counted(int64_t count, std::string_view noun) {
  return Cat(WithSeparators(count), " ", noun, count == 1 ? "" : "s");
}

int64_t Total(const Counts& counts) {
  int64_t total = 0;
  for (const v1::Count& count : counts) total += count.count();
  return total;
}

std::string TypeOf(const v1::TensorInfo& tensor) {
  if (tensor.unknown_rank() && tensor.type() == "unknown") return tensor.type();
  if (tensor.unknown_rank()) return Cat(tensor.type(), " of unknown rank");
  return Cat(tensor.type(), "[", Join(tensor.dims(), ","), "]");
}

std::string WithoutCalls(std::string_view name) {
  while (name.starts_with("StatefulPartitionedCall") || name.starts_with("PartitionedCall")) {
    const size_t slash = name.find('/');
    if (slash == std::string_view::npos) break;
    name.remove_prefix(slash + 1);
  }
  return std::string(name);
}

std::string FormatName(const std::string& format) {
  if (format == "onnx") return "ONNX";
  if (format == "mslite") return "MindSpore Lite";
  return format == "graphdef" ? "GraphDef" : format;
}

std::string FormatOf(const v1::Report& report) {
  return Cat(FormatName(report.format()),
             report.opset() > 0 ? Cat(", opset ", report.opset()) : "");
}

std::string_view SeverityName(v1::Severity severity) {
  if (severity == v1::SEVERITY_ERROR) return "error";
  return severity == v1::SEVERITY_WARNING ? "warning" : "note";
}

std::set<std::string> RefusedOps(const v1::Report& report) {
  std::set<std::string> ops;
  for (const v1::Diagnostic& diagnostic : report.diagnostics()) {
    if (diagnostic.severity() == v1::SEVERITY_ERROR) ops.insert(diagnostic.op());
  }
  return ops;
}

}  // namespace thaw::cli
