#include "server/config.h"

#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "core/base/secrets.h"
#include "core/base/text.h"

namespace thaw::server {
namespace {

using Strings = std::vector<std::string>;

constexpr int kWrongUsage = 2;
constexpr int64_t kMiB = int64_t{1} << 20;
constexpr std::string_view kVariablePrefix = "THAW_SERVER_";

void AddAddress(CLI::App& app, const std::string& name, Address& address, const std::string& help) {
  const auto parse = [name, &address](const std::string& text) {
    const std::optional<Address> parsed = Address::Parse(text);
    if (!parsed) throw CLI::ValidationError(name, "'" + text + "' is not HOST:PORT");
    address = *parsed;
  };
  app.add_option_function<std::string>(name, parse, help)
      ->type_name("HOST:PORT")
      ->default_str(ToString(address));
}

template <typename Count>
void AddCount(CLI::App& app, const std::string& name, Count& count, Count least, Count most,
              const std::string& help) {
  app.add_option(name, count, help)
      ->check(CLI::Range(least, most).description(""))
      ->type_name("N")
      ->default_str(count < least ? "" : Cat(count));
}

void AddSize(CLI::App& app, const std::string& name, int64_t& bytes, int64_t least,
             const std::string& help) {
  app.add_option(name, bytes, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->check(CLI::Range(least, int64_t{1} << 50).description(""))
      ->type_name("SIZE")
      ->default_str(bytes < least ? "" : Cat(bytes / kMiB, "MiB"));
}

CLI::Option* AddFile(CLI::App& app, const std::string& name, std::string& path,
                     const std::string& help) {
  // An unset shell variable must not turn a safeguard off.
  const auto is_named = [](const std::string& text) { return text.empty() ? "is empty" : ""; };
  return app.add_option(name, path, help)->check(is_named)->type_name("FILE");
}

void AddSettings(CLI::App& app, Config& config) {
  constexpr int kMost = 100'000;
  constexpr int64_t kMostItems = 1'000'000'000;
  AddAddress(app, "--listen", config.listen, "Where to serve gRPC; port 0 takes a free one");
  AddAddress(app, "--metrics-listen", config.metrics_listen,
             "Where to serve /metrics, /healthz and /readyz");
  AddFile(app, "--scratch-dir", config.scratch_folder, "Where models and results are spooled")
      ->type_name("FOLDER");
  AddCount(app, "--grace-seconds", config.grace_seconds, 0, kMost, "Time to finish after SIGTERM");
  AddCount(app, "--connection-seconds", config.connection_seconds, 1, kMost,
           "Age at which a connection takes no new calls");

  app.option_defaults()->group("Security");
  CLI::Option* cert = AddFile(app, "--tls-cert", config.tls_cert, "The PEM certificate chain");
  cert->needs(AddFile(app, "--tls-key", config.tls_key, "Its private key")->needs(cert));
  AddFile(app, "--tls-client-ca", config.tls_client_ca, "Demand certificates signed by these")
      ->needs(cert);
  AddFile(app, "--token-file", config.token_file, "Demand one of these bearer tokens, one a line");
  app.add_flag("--insecure", config.insecure,
               "Serve beyond loopback without TLS or authentication");

  app.option_defaults()->group("Capacity");
  AddSize(app, "--memory", config.memory_bytes, 256 * kMiB, "The memory to share out");
  AddCount(app, "--workers", config.workers, 1, kMost, "Jobs at once, besides one small model's");
  AddCount(app, "--queue", config.queue, 0, kMost, "Further calls to take before answering 'busy'");
  AddSize(app, "--max-in-flight", config.max_bytes_in_flight, 1, "Bytes of models held at once");
  AddSize(app, "--small-model", config.small_model_bytes, 0, "Under this, a model has a fast lane");

  app.option_defaults()->group("Limits of a call");
  Limits& limits = config.limits;
  AddSize(app, "--max-upload", config.max_upload_bytes, 1, "The largest model, such as 4GiB");
  AddSize(app, "--max-unpacked", limits.max_unpacked_bytes, 1, "The most that an archive may hold");
  AddSize(app, "--max-output", config.max_output_bytes, 1, "The largest result");
  AddSize(app, "--max-folded", limits.max_folded_bytes, 0, "Bytes of constants to compute");
  AddSize(app, "--worker-memory", config.worker_memory_bytes, 16 * kMiB, "The memory of a job");
  AddCount<int64_t>(app, "--max-files", limits.max_files, 1, kMostItems, "Files in a model");
  AddCount<int64_t>(app, "--max-nodes", limits.max_nodes, 1, kMostItems, "Nodes, calls inlined");
  AddCount(app, "--max-nesting", limits.max_nesting, 1, 1000, "Depth of calls, branches and loops");
  AddCount<int64_t>(app, "--max-diagnostics", limits.max_diagnostics, 1, kMost, "Those reported");
  AddCount(app, "--job-seconds", config.job_seconds, 1, kMost, "The time of a job on its worker");
  AddCount(app, "--stall-seconds", config.stall_seconds, 1, kMost, "A caller's time for each MiB");
}

// A setting from `origin` as arguments.
void Append(const CLI::App& app, const std::string& origin, std::string name,
            const std::string& value, Strings& arguments) {
  std::replace(name.begin(), name.end(), '_', '-');
  name = "--" + absl::AsciiStrToLower(name);
  if (app.get_option_no_throw(name) == nullptr || name == "--help" || name == "--version") {
    throw CLI::ValidationError(Escaped(origin), "there is no such setting; see --help");
  }
  if (value.empty()) throw CLI::ValidationError(origin, "is empty");
  arguments.push_back(Cat(name, "=", value));
}

Strings FromEnvironment(const CLI::App& app) {
  Strings arguments;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!text.starts_with(kVariablePrefix)) continue;
    const std::string variable = text.substr(0, text.find('='));
    const std::string name = variable.substr(kVariablePrefix.size());
    // Kubernetes sets the like of these for a Service whose name starts with thaw-server.
    const std::string words = Cat("_", name, "_");
    if (words.find("_PORT_") != std::string::npos || words.ends_with("_SERVICE_HOST_")) continue;
    Append(app, variable, name, text.substr(text.find('=') + 1), arguments);
  }
  return arguments;
}

Strings FromFile(const CLI::App& app, const std::string& path) {
  const absl::StatusOr<std::string> text = ReadText(path);
  if (!text.ok()) throw CLI::ValidationError("--config", std::string(text.status().message()));
  nlohmann::json settings;
  try {
    settings = nlohmann::json::parse(*text, nullptr, true, /*ignore_comments=*/true);
  } catch (const nlohmann::json::exception& error) {
    throw CLI::ValidationError(path, error.what());
  }
  if (!settings.is_object()) throw CLI::ValidationError(path, "must hold a JSON object");
  Strings arguments;
  for (const auto& [key, value] : settings.items()) {
    const std::string origin = Cat(path, ": '", key, "'");
    if (key == "config") throw CLI::ValidationError(origin, "one file cannot name another");
    if (value.is_structured() || value.is_null()) {
      throw CLI::ValidationError(origin, "must be text, a number, true or false");
    }
    Append(app, origin, key, value.is_string() ? value.get<std::string>() : value.dump(),
           arguments);
  }
  return arguments;
}

// The limits of all the workers add up to less than the container's, since reaching that would end
// every call.
void ShareOut(Config& config) {
  const int64_t for_workers = config.memory_bytes / 4 * 3;
  const int lanes = config.small_model_bytes > 0 ? 1 : 0;
  if (config.workers == 0) {
    const int64_t each = config.worker_memory_bytes > 0 ? config.worker_memory_bytes : 1024 * kMiB;
    config.workers =
        static_cast<int>(std::clamp<int64_t>(for_workers / each - lanes, 1, config.cpus));
  }
  if (config.worker_memory_bytes == 0) {
    config.worker_memory_bytes = for_workers / (config.workers + lanes);
  }
  if (config.max_bytes_in_flight == 0) config.max_bytes_in_flight = config.memory_bytes / 2;
}

void CheckExposure(const Config& config) {
  const bool authenticates = !config.token_file.empty() || !config.tls_client_ca.empty();
  if (config.listen.IsLoopback() || config.insecure) return;
  if (!config.tls_cert.empty() && authenticates) return;
  throw CLI::ValidationError("--listen",
                             "beyond loopback the server needs --tls-cert and --tls-key, with "
                             "--token-file or --tls-client-ca; or else --insecure");
}

}  // namespace

std::variant<Config, int> Configure(int argc, const char* const* argv, const std::string& version) {
  Config config;
  std::string file;
  CLI::App app("Serves thaw.v1.ConverterService over gRPC.", "thaw-server");
  app.option_defaults()->always_capture_default()->take_last();
  app.get_formatter()->column_width(46);
  app.set_version_flag("--version", "thaw-server " + version, "Print the version and exit");
  app.footer("--max-upload, say, is also THAW_SERVER_MAX_UPLOAD, and \"max-upload\" in the file.");
  AddFile(app, "--config", file, "A JSON object of further settings");
  AddSettings(app, config);
  try {
    Strings arguments = FromEnvironment(app);
    arguments.insert(arguments.end(), argv + 1, argv + argc);
    CLI::App finder;
    finder.set_help_flag();
    finder.allow_extras()->add_option("--config", file)->take_last();
    // CLI11 takes arguments from the back.
    finder.parse(Strings(arguments.rbegin(), arguments.rend()));
    if (!file.empty()) {
      const Strings from_file = FromFile(app, file);
      arguments.insert(arguments.begin(), from_file.begin(), from_file.end());
    }
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
    CheckExposure(config);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  ShareOut(config);
  return config;
}

}  // namespace thaw::server
