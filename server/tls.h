// The credentials of the gRPC port.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/config.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace thaw::server {

// Plain, TLS or mutual TLS, as `config` says. Changed files take effect for new connections.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const Config& config);

}  // namespace thaw::server
