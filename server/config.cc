#include "server/config.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <optional>

namespace thaw::server {
namespace {

constexpr int kWrongUsage = 2;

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

void AddCount(CLI::App& app, const std::string& name, int& count, int least,
              const std::string& help) {
  constexpr int kMost = 100'000;
  app.add_option(name, count, help)
      ->check(CLI::Range(least, kMost).description(""))
      ->type_name("N");
}

}  // namespace

std::variant<Config, int> ParseFlags(int argc, const char* const* argv,
                                     const std::string& version) {
  Config config;
  bool insecure = false;
  CLI::App app("Serves thaw.v1.ConverterService over gRPC.", "thaw-server");
  app.option_defaults()->always_capture_default();
  app.get_formatter()->column_width(46);
  app.set_version_flag("--version", "thaw-server " + version, "Print the version and exit");
  AddAddress(app, "--listen", config.listen, "Where to serve gRPC; port 0 takes a free one");
  AddAddress(app, "--metrics-listen", config.metrics_listen,
             "Where to serve /metrics, /healthz and /readyz");
  app.add_flag("--insecure", insecure, "Allow --listen beyond loopback, open to all, in the clear");
  AddCount(app, "--workers", config.workers, 1, "Conversions that run at once");
  AddCount(app, "--queue", config.queue, 0, "Further calls to take before answering 'busy'");
  app.add_option("--max-upload", config.max_upload_bytes, "The largest model, such as 4GiB")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
  app.add_option("--scratch-dir", config.scratch_folder, "Where models and results are spooled")
      ->type_name("FOLDER");
  AddCount(app, "--grace-seconds", config.grace_seconds, 0, "Time to finish calls after SIGTERM");
  try {
    app.parse(argc, argv);
    if (!config.listen.IsLoopback() && !insecure) {
      throw CLI::ValidationError(
          "--listen",
          "calls are neither encrypted nor authenticated; to serve beyond loopback "
          "even so, add --insecure");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  return config;
}

}  // namespace thaw::server
