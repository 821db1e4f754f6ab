#include "client/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <tuple>
#include <utility>

#include "client/cli/describe.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr size_t kBarWidth = 30;
constexpr std::chrono::milliseconds kRedrawInterval(50);

// There is one standard error, and so one bar.
std::atomic<bool>& BarIsShown() {
  static constinit std::atomic<bool> is_shown = false;
  return is_shown;
}

void Put(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

Console::Console(bool quiet, bool verbose, std::string label)
    : quiet_(quiet),
      verbose_(verbose),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      has_bar_(!quiet && label.empty() && IsCapableTerminal(STDERR_FILENO)),
      palette_(STDERR_FILENO),
      label_(std::move(label)) {}

void Console::OnProgress(std::string_view stage, double fraction) {
  if (!has_bar_ || Clock::now() < next_redraw_) return;
  next_redraw_ = Clock::now() + kRedrawInterval;
  const double done = fraction > 0 ? std::min(fraction, 1.0) : 0;
  std::string bar(static_cast<size_t>(done * kBarWidth), '#');
  bar.resize(kBarWidth, '.');
  BarIsShown() = true;
  Put(Cat(kEraseLine, "[", bar, "] ", static_cast<int>(done * 100), "% ", Escaped(stage)));
}

void Console::OnDiagnostic(const v1::Diagnostic& diagnostic) {
  diagnostics_.push_back(diagnostic);
  const bool is_error = diagnostic.severity() == v1::SEVERITY_ERROR;
  has_error_ |= is_error;
  const bool is_wanted = verbose_ || is_terminal_ || diagnostic.severity() == v1::SEVERITY_WARNING;
  if (!is_error && (quiet_ || !is_wanted)) return;
  Print(Describe(diagnostic, /*with_remedy=*/diagnostic.remedy() != last_remedy_, palette_));
  last_remedy_ = diagnostic.remedy();
}

void Console::Remark(std::string_view text) const {
  if (!quiet_ && (verbose_ || is_terminal_)) Print(text);
}

void Console::ClearBar() {
  if (BarIsShown().exchange(false)) {
    std::ignore = write(STDERR_FILENO, kEraseLine.data(), kEraseLine.size());
  }
}

v1::Report Console::ReportOfFailure() const {
  v1::Report report = refused_report_;
  *report.mutable_diagnostics() = {diagnostics_.begin(), diagnostics_.end()};
  return report;
}

double Console::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

void Console::Print(std::string_view text) const {
  ClearBar();
  Put(label_.empty() ? std::string(text) : Cat(Escaped(label_), ": ", text));
}

}  // namespace thaw::cli
