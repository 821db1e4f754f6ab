#include "client/cli/batch.h"

#include <filesystem>
#include <map>

#include "client/cli/option_values.h"
#include "core/base/text.h"

namespace thaw::cli {
namespace {

namespace fs = std::filesystem;

std::string ResultName(const std::string& model) {
  std::error_code error;
  fs::path path = fs::absolute(model, error).lexically_normal();
  if (!path.has_filename() ||
      (path.stem() == "saved_model" && path.extension().native().starts_with(".pb"))) {
    path = path.parent_path();
  }
  std::string name = path.filename();
  // A version in a TensorFlow Serving folder.
  if (name.find_first_not_of("0123456789") == std::string::npos) {
    return Cat(path.parent_path().filename().native(), "-", name);
  }
  for (const std::string_view extension :
       {".pb", ".pbtxt", ".zip", ".tar.gz", ".tgz", ".tar", ".meta", ".index"}) {
    if (name.size() > extension.size() && name.ends_with(extension)) {
      return name.substr(0, name.size() - extension.size());
    }
  }
  return name;
}

}  // namespace

std::vector<std::string> ResultNames(const std::vector<std::string>& models) {
  std::vector<std::string> names;
  std::map<std::string, const std::string*> owners;
  for (const std::string& model : models) {
    names.push_back(ResultName(model));
    if (const auto [owner, is_new] = owners.emplace(names.back(), &model); !is_new) {
      throw UsageError(Cat("the results of '", *owner->second, "' and '", model,
                           "' would both be called '", names.back(), "'; convert them apart"));
    }
  }
  return names;
}

}  // namespace thaw::cli
