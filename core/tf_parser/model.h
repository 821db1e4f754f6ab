// A TensorFlow model in any of its forms, opened.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/limits.h"
#include "core/base/model_source.h"
#include "core/tf_parser/graph_def.h"

namespace thaw::tf {

// An input or output of a signature. A sparse or composite one gives one of these for each part.
struct SignatureTensor {
  std::string key;
  std::string tensor;  // Such as "x:0".
  DType dtype = DType::kUnknown;
  Shape shape;
};

struct Signature {
  std::string key;
  std::vector<std::string> tags;
  // In order of key.
  std::vector<SignatureTensor> inputs;
  std::vector<SignatureTensor> outputs;
};

// A tensor of the graph that TensorFlow's loader feeds with the path of an asset.
struct Asset {
  std::string tensor;
  std::string file_name;  // As ReadAsset takes it.
};

// Where the values of variables and tables are kept.
class SavedState {
 public:
  virtual ~SavedState() = default;
  // What was saved for the variable or table that node `node` of the main graph makes: one tensor
  // for a variable, keys and values for a table, none if nothing was. Tensors are views of the
  // mapped shards. Refuses a missing shard or a bad checksum. A node inside a call is "call/node".
  virtual Tensors Restore(std::string_view node) = 0;
};

struct Model {
  // "GraphDef", "text GraphDef", "SavedModel" or "checkpoint".
  std::string form;
  GraphDef graph;
  // The signatures of all of a SavedModel's graphs, and those of the graph that was chosen.
  std::vector<Signature> all_signatures;
  std::vector<Signature> signatures;
  // Nodes that TensorFlow's loader runs after restoring, to fill tables.
  std::vector<std::string> init_nodes;
  std::vector<Asset> assets;
  // Null for a GraphDef.
  std::unique_ptr<SavedState> saved_state;
  // The model's files, unpacked, and whatever else the views above point into.
  ModelSource source;
  std::vector<std::unique_ptr<const Buffer>> buffers;
};

struct OpenOptions {
  std::vector<std::string> tags;
  Limits limits;
  // Gives the descriptor of an empty, writable file, which the callee closes; or refuses.
  std::function<int()> open_scratch_file;
};

// Recognises the form by content. Refuses all else, naming what it is where that can be told.
std::unique_ptr<Model> OpenModel(const ModelSource& source, const OpenOptions& options);

// The signature `key`. For an empty key: "serving_default", or the only one, or null when the model
// has none. Refuses an unclear choice, listing what there is.
const Signature* ChooseSignature(const Model& model, std::string_view key);

// The content of the asset that the graph names by `path`. Refuses one that is not in the model.
Buffer ReadAsset(const Model& model, std::string_view path);

}  // namespace thaw::tf
