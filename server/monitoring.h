// The HTTP port for metrics and probes.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/address.h"
#include "server/metrics.h"
#include "server/pool/admission.h"

struct mg_context;

namespace thaw::server {

// Answers /metrics, /healthz, and /readyz, which fails once the server is stopping.
class MonitoringServer {
 public:
  MonitoringServer(Metrics& metrics, const Admission& admission)
      : metrics_(metrics), admission_(admission) {}
  MonitoringServer(const MonitoringServer&) = delete;
  MonitoringServer& operator=(const MonitoringServer&) = delete;
  ~MonitoringServer();

  // Returns the port.
  absl::StatusOr<int> Listen(const Address& address);

 private:
  struct Page {
    int status = 200;
    std::string body;
  };

  Page Get(std::string_view path);

  Metrics& metrics_;
  const Admission& admission_;
  mg_context* context_ = nullptr;
};

}  // namespace thaw::server
