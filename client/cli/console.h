// What the command says on standard error while it works.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/palette.h"
#include "core/convert.h"

namespace thaw::cli {

// Prints diagnostics as they come and, on a terminal, a progress bar.
class Console final : public Listener {
 public:
  // A `label` tells one model of several: it heads what is printed, and there is no bar.
  Console(bool quiet, bool verbose, std::string label = "");
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override { ClearBar(); }

  void OnProgress(std::string_view stage, double fraction) override;
  void OnDiagnostic(const v1::Diagnostic& diagnostic) override;
  void OnRefusal(const v1::Report& report) override { refused_report_ = report; }

  // Prints `text` if someone is watching, or asked for more.
  void Remark(std::string_view text) const;
  // Safe in a signal handler.
  static void ClearBar();

  // All that was heard of a model that was not converted.
  v1::Report ReportOfFailure() const;
  const Palette& palette() const { return palette_; }
  bool has_error() const { return has_error_; }
  double seconds() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Print(std::string_view text) const;

  bool quiet_;
  bool verbose_;
  bool is_terminal_;
  bool has_bar_;
  Palette palette_;
  std::string label_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_redraw_ = start_;
  std::string last_remedy_;
  std::vector<v1::Diagnostic> diagnostics_;
  v1::Report refused_report_;
  bool has_error_ = false;
};

}  // namespace thaw::cli
