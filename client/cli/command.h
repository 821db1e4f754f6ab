// What the command line asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/client.h"
#include "thaw/v1/options.pb.h"

namespace thaw::cli {

// As a path: standard input or output.
inline constexpr std::string_view kStandardStream = "-";

struct Command {
  enum class Action : uint8_t { kConvert, kInspect, kListPasses, kPrint, kShowVersion };

  Action action = Action::kPrint;
  // What to print: help, or a script for a shell.
  std::string text;

  std::string model;
  v1::ConvertOptions options;
  // None to work in this process.
  std::optional<ClientOptions> server;
  bool quiet = false;
  bool verbose = false;

  std::string output;
  std::vector<std::string> reports;
  // The paths of --verify-data and --dump-ir; empty for none.
  std::string verify_data;
  std::string dump_folder;

  // In place of `model`, `output` and `reports`, for --output-dir.
  struct Item {
    std::string model;
    std::string output;
    std::vector<std::string> reports;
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
