#include "server/tls.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <string>

#include "core/base/status.h"
#include "core/base/text.h"

namespace thaw::server {
namespace {

constexpr unsigned kReloadSeconds = 1;

// gRPC would start with files that are wrong, and then fail every handshake.
absl::Status CheckFiles(const Config& config) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> owner(SSL_CTX_new(TLS_server_method()),
                                                           SSL_CTX_free);
  SSL_CTX* tls = owner.get();
  // Or OpenSSL would ask the terminal for the password of a key.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return 0; });
  const auto failure = [](const char* flag, const std::string& path, const char* what) {
    ERR_clear_error();
    return absl::InvalidArgumentError(Cat(flag, ": cannot read '", path, "' as ", what));
  };
  if (SSL_CTX_use_certificate_chain_file(tls, config.tls_cert.c_str()) != 1) {
    return failure("--tls-cert", config.tls_cert, "PEM certificates");
  }
  if (SSL_CTX_use_PrivateKey_file(tls, config.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls) != 1) {
    return failure("--tls-key", config.tls_key, "the certificate's PEM key, with no password");
  }
  if (!config.tls_client_ca.empty() &&
      SSL_CTX_load_verify_locations(tls, config.tls_client_ca.c_str(), nullptr) != 1) {
    return failure("--tls-client-ca", config.tls_client_ca, "PEM certificates");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const Config& config) {
  if (config.tls_cert.empty()) return grpc::InsecureServerCredentials();
  THAW_RETURN_IF_ERROR(CheckFiles(config));
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          config.tls_key, config.tls_cert, config.tls_client_ca, kReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!config.tls_client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace thaw::server
