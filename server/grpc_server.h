// The gRPC port: the converter, health and reflection.
#pragma once

#include <chrono>
#include <memory>

#include "absl/status/statusor.h"
#include "server/call.h"
#include "server/tokens.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace thaw::server {

class GrpcServer {
 public:
  GrpcServer(const Backend& backend, Tokens& tokens, v1::GetCapabilitiesResponse capabilities);
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  ~GrpcServer();

  // Returns the port.
  absl::StatusOr<int> Listen();

  // Turns new calls away, gives those under way `grace` to finish, and cancels the rest.
  void Stop(std::chrono::seconds grace);

 private:
  const Config& config_;
  Admission& admission_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace thaw::server
