// The server's Prometheus metrics.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "server/pool/admission.h"
#include "server/pool/worker_pool.h"

namespace thaw::server {

// Thread-safe. Labels that come from a caller or a worker are bounded here.
class Metrics {
 public:
  Metrics(const Admission& admission, const WorkerPool& pool, int workers);
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void CountRequest(const std::string& method, absl::StatusCode status, double seconds);
  void TimeStage(const std::string& stage, double seconds);
  void CountReceived(int64_t bytes);
  void CountSent(int64_t bytes);
  void CountRefusal(const std::string& reason);
  void CountUnsupportedOp(const std::string& op);
  void CountWorkerRestart(const std::string& cause);

  // In Prometheus's text format.
  std::string Render();

 private:
  struct Families;

  const Admission& admission_;
  const WorkerPool& pool_;
  std::unique_ptr<Families> families_;
};

}  // namespace thaw::server
