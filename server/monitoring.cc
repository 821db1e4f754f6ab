#include "server/monitoring.h"

#include <civetweb.h>

#include <array>

#include "core/base/text.h"

namespace thaw::server {

MonitoringServer::~MonitoringServer() {
  if (context_ != nullptr) mg_stop(context_);
}

absl::StatusOr<int> MonitoringServer::Listen(const Address& address) {
  mg_callbacks callbacks{};
  callbacks.begin_request = [](mg_connection* connection) {
    const mg_request_info& request = *mg_get_request_info(connection);
    const Page page = static_cast<MonitoringServer*>(request.user_data)
                          ->Get(request.local_uri != nullptr ? request.local_uri : "");
    mg_printf(connection,
              "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
              "Content-Length: %zu\r\nConnection: close\r\n\r\n",
              page.status, mg_get_response_code_text(connection, page.status), page.body.size());
    if (std::string_view(request.request_method) != "HEAD") {
      mg_write(connection, page.body.data(), page.body.size());
    }
    return page.status;
  };
  const std::string where = ToString(address);
  auto options = std::to_array<const char*>({"listening_ports", where.c_str(), "num_threads", "4",
                                             "request_timeout_ms", "5000", nullptr});
  context_ = mg_start(&callbacks, this, options.data());
  mg_server_port port{};
  if (context_ == nullptr || mg_get_server_ports(context_, 1, &port) != 1) {
    return absl::UnavailableError(
        Cat("cannot serve metrics on ", where, "; choose another address with --metrics-listen"));
  }
  return port.port;
}

MonitoringServer::Page MonitoringServer::Get(std::string_view path) {
  if (path == "/metrics") return {.body = metrics_.Render()};
  if (path == "/healthz") return {.body = "ok\n"};
  if (path != "/readyz") return {.status = 404, .body = "try /metrics, /healthz or /readyz\n"};
  return admission_.is_open() ? Page{.body = "ok\n"} : Page{.status = 503, .body = "stopping\n"};
}

}  // namespace thaw::server
