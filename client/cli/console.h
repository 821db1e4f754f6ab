// What the command says on standard error while it works.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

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

  // Prints `text` if someone is watching, or asked for more.
  void Remark(std::string_view text);
  void ClearBar();

  const std::vector<v1::Diagnostic>& diagnostics() const { return diagnostics_; }
  bool has_error() const { return has_error_; }
  double seconds() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Print(std::string_view text);

  bool quiet_;
  bool verbose_;
  bool is_terminal_;
  std::string label_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_redraw_ = start_;
  bool bar_is_shown_ = false;
  std::string last_remedy_;
  std::vector<v1::Diagnostic> diagnostics_;
  bool has_error_ = false;
};

}  // namespace thaw::cli
