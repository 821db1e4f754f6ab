// What the command line asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/client.h"
#include "thaw/v1/options.pb.h"

namespace thaw::cli {

struct Command {
  enum class Action : uint8_t { kConvert, kInspect, kListPasses, kShowHelp, kShowVersion };

  Action action = Action::kShowHelp;
  std::string help;

  std::string model;
  v1::ConvertOptions options;
  // None to work in this process.
  std::optional<ClientOptions> server;
  bool quiet = false;
  bool verbose = false;

  std::string output;
  // Empty for none, "-" for standard output.
  std::string report;
  // The paths of --verify-data and --dump-ir; empty for none.
  std::string verify_data;
  std::string dump_folder;

  // In place of `model`, `output` and `report`, for --output-dir.
  struct Item {
    std::string model;
    std::string output;
    std::string report;
  };
  std::vector<Item> batch;
  std::string output_folder;
  // Models at once; 0 for one a CPU.
  int jobs = 0;

  bool json = false;
  bool graph_json = false;
};

// `arguments` leaves out the program's name. Throws UsageError.
Command ParseCommand(const std::vector<std::string>& arguments);

}  // namespace thaw::cli
