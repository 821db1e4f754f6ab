#include "client/cli/server_options.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>
#include <functional>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/option_values.h"
#include "core/base/secrets.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

template <typename T>
T Checked(const std::string& origin, absl::StatusOr<T> value) {
  if (!value.ok()) throw UsageError(Cat(origin, ": ", std::string(value.status().message())));
  return *std::move(value);
}

std::string FirstToken(const std::string& origin, const std::string& text) {
  const std::vector<std::string> tokens = Checked(origin, ParseTokens(text));
  if (tokens.empty()) throw UsageError(Cat(origin, " holds no token"));
  return tokens.front();
}

}  // namespace

void ServerOptions::AddTo(CLI::App& app) {
  const auto add_servers = [this](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) {
      for (const absl::string_view item : absl::StrSplit(list, ',')) {
        const std::string text(absl::StripAsciiWhitespace(item));
        const std::optional<Address> server = Address::Parse(text);
        if (!server) throw UsageError(Cat("--server needs HOST:PORT, not '", text, "'"));
        options_.servers.push_back(*server);
      }
    }
    return true;
  };
  app.add_option("--server", CLI::callback_t(add_servers), "Have thaw-servers do the work, in turn")
      ->take_all()
      ->type_name("HOST:PORT,...");

  using Take = std::function<void(const std::string&)>;
  const auto add = [&](const std::string& name, const char* type, const char* help,
                       const Take& take) {
    const auto note = [this, name, take](const std::string& value) {
      dependent_ = name;
      take(value);
    };
    app.add_option_function<std::string>(name, note, help)->type_name(type);
  };
  const auto add_pem = [&](const std::string& name, const char* help, std::string* pem) {
    add(name, "FILE", help, [this, name, pem](const std::string& path) {
      options_.tls = true;
      *pem = Checked(name, ReadText(path));
      if (pem->find("-----BEGIN ") == std::string::npos) {
        throw UsageError(Cat(name, ": '", path, "' is not a PEM file"));
      }
    });
  };
  app.add_flag_callback(
      "--tls",
      [this] {
        options_.tls = true;
        dependent_ = "--tls";
      },
      "Use TLS; any other --tls option implies it");
  add_pem("--tls-ca", "Trust these authorities, not the system's", &options_.tls_ca);
  add_pem("--tls-cert", "The client's certificate", &options_.tls_cert);
  add_pem("--tls-key", "Its private key", &options_.tls_key);
  add("--tls-server-name", "NAME", "The name in the server's certificate",
      [this](const std::string& name) {
        options_.tls = true;
        options_.tls_server_name = name;
      });
  add("--token-file", "FILE", "The bearer token; or set THAW_TOKEN",
      [this](const std::string& path) {
        options_.token = FirstToken("--token-file", Checked("--token-file", ReadText(path)));
      });
  add("--timeout", "SECONDS", "For each model, with its retries", [this](const std::string& text) {
    constexpr double kLongest = 1e7;
    double seconds = 0;
    if (!absl::SimpleAtod(text, &seconds) || !(seconds > 0 && seconds <= kLongest)) {
      throw UsageError(Cat("--timeout needs a number of seconds above 0, not '", text, "'"));
    }
    options_.timeout = std::chrono::milliseconds(std::lround(std::ceil(seconds * 1000)));
  });
  add("--retries", "N", "When no server is available; by default 8",
      [this](const std::string& text) {
        if (!absl::SimpleAtoi(text, &options_.retries) || options_.retries < 0) {
          throw UsageError(Cat("--retries needs a count, not '", text, "'"));
        }
      });
}

std::optional<ClientOptions> ServerOptions::Finish() {
  if (options_.servers.empty()) {
    if (!dependent_.empty()) throw UsageError(Cat(dependent_, " needs --server"));
    return std::nullopt;
  }
  if (options_.tls_cert.empty() != options_.tls_key.empty()) {
    throw UsageError("give --tls-cert and --tls-key together");
  }
  if (const std::string token = Variable("THAW_TOKEN"); options_.token.empty() && !token.empty()) {
    options_.token = FirstToken("THAW_TOKEN", token);
  }
  options_.traceparent = Variable("TRACEPARENT");
  return options_;
}

}  // namespace thaw::cli
