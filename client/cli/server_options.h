// The options that say which servers to call, and how.
#pragma once

#include <optional>
#include <string>

#include "client/client.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}  // namespace CLI

namespace thaw::cli {

class ServerOptions {
 public:
  // Parsing `app` then fills this object.
  void AddTo(CLI::App& app);
  // Nothing without --server. Throws UsageError.
  std::optional<ClientOptions> Finish();

 private:
  ClientOptions options_;
  // An option that was given, and means nothing without --server.
  std::string dependent_;
};

}  // namespace thaw::cli
