#include "core/tf_parser/forms/meta_graph.h"

#include <algorithm>
#include <set>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/checkpoint.h"
#include "core/tf_parser/forms/references.h"
#include "core/tf_parser/forms/tensor_proto.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

enum SavedModelField : uint8_t { kMetaGraphs = 2 };
enum MetaGraphField : uint8_t {
  kMetaInfo = 1,
  kGraph = 2,
  kSaver = 3,
  kCollections = 4,
  kSignatures = 5,
  kAssets = 6,
  kObjectGraph = 7,
};
enum MetaInfoField : uint8_t { kTags = 4 };
enum SaverField : uint8_t { kRestoreOp = 3 };
enum CollectionField : uint8_t { kNodeList = 1, kAnyList = 5 };
enum ListField : uint8_t { kItems = 1 };
enum AnyField : uint8_t { kPayload = 2 };
enum SignatureField : uint8_t { kInputs = 1, kOutputs = 2 };
enum TensorInfoField : uint8_t { kName = 1, kDtype = 2, kShape = 3, kSparse = 4, kComposite = 5 };
enum SparseField : uint8_t { kValues = 1, kIndices = 2, kDenseShape = 3 };
enum CompositeField : uint8_t { kComponents = 2 };
enum AssetField : uint8_t { kTensorInfo = 1, kFileName = 2 };

// Signatures that only tell the loader which op to run.
constexpr std::string_view kInitSignature = "__saved_model_init_op";
constexpr std::string_view kTrainSignature = "__saved_model_train_op";

using Tags = std::set<std::string>;

Tags TagsOf(std::string_view meta_graph) {
  Tags tags;
  for (std::string_view tag : RepeatedBytes(BytesField(meta_graph, kMetaInfo), kTags)) {
    tags.emplace(tag);
  }
  return tags;
}

std::string_view Lookup(std::string_view message, int map_field, std::string_view key) {
  for (const auto& [name, value] : MapField(message, map_field)) {
    if (name == key) return value;
  }
  return {};
}

std::vector<std::string_view> Collection(std::string_view meta_graph, std::string_view name,
                                         CollectionField kind) {
  return RepeatedBytes(BytesField(Lookup(meta_graph, kCollections, name), kind), kItems);
}

SignatureTensor DenseTensor(std::string key, std::string_view info) {
  SignatureTensor tensor = {std::move(key), std::string(BytesField(info, kName)),
                            DataType{static_cast<int>(IntField(info, kDtype))}.element()};
  // An absent shape is unknown, while an empty one is a scalar's.
  for (std::string_view shape : RepeatedBytes(info, kShape)) tensor.shape = ReadShape(shape);
  return tensor;
}

void AppendSparse(const SignatureTensor& whole, std::string_view sparse,
                  std::vector<SignatureTensor>& tensors) {
  const int64_t rank = whole.shape.has_rank() ? whole.shape.rank() : -1;
  const auto append = [&](std::string_view part, int field, DType dtype, const Ints& sizes) {
    tensors.push_back({Cat(whole.key, "/", part), std::string(BytesField(sparse, field)), dtype,
                       Shape::Of(sizes)});
  };
  append("dense_shape", kDenseShape, DType::kInt64, {rank});
  append("indices", kIndices, DType::kInt64, {-1, rank});
  append("values", kValues, whole.dtype, {-1});
}

std::vector<SignatureTensor> ReadTensors(std::string_view signature, SignatureField field) {
  std::vector<SignatureTensor> tensors;
  for (const auto& [key, info] : MapField(signature, field)) {
    SignatureTensor whole = DenseTensor(std::string(key), info);
    if (const std::string_view sparse = BytesField(info, kSparse); !sparse.empty()) {
      AppendSparse(whole, sparse, tensors);
    } else if (const std::string_view parts = BytesField(info, kComposite); !parts.empty()) {
      int index = 0;
      for (std::string_view component : RepeatedBytes(parts, kComponents)) {
        tensors.push_back(DenseTensor(Cat(key, "/", index++), component));
      }
    } else {
      tensors.push_back(std::move(whole));
    }
  }
  return tensors;
}

std::vector<Signature> ReadSignatures(std::string_view meta_graph) {
  const Tags tags = TagsOf(meta_graph);
  std::vector<Signature> signatures;
  for (const auto& [key, signature] : MapField(meta_graph, kSignatures)) {
    if (key == kInitSignature || key == kTrainSignature) continue;
    signatures.push_back({std::string(key),
                          {tags.begin(), tags.end()},
                          ReadTensors(signature, kInputs),
                          ReadTensors(signature, kOutputs)});
  }
  return signatures;
}

// A checkpoint has no op for the loader, but lists what tf.tables_initializer would run.
std::vector<std::string> ReadInitNodes(std::string_view meta_graph) {
  const std::string_view signature = Lookup(meta_graph, kSignatures, kInitSignature);
  if (const std::string_view info = Lookup(signature, kOutputs, kInitSignature); !info.empty()) {
    return {std::string(NodeNameOf(BytesField(info, kName)))};
  }
  std::vector<std::string> nodes;
  for (std::string_view name : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    for (std::string_view node : Collection(meta_graph, name, kNodeList)) {
      nodes.emplace_back(NodeNameOf(node));
    }
    if (!nodes.empty()) break;
  }
  return nodes;
}

std::vector<Asset> ReadAssets(std::string_view meta_graph) {
  std::vector<std::string_view> definitions = RepeatedBytes(meta_graph, kAssets);
  if (definitions.empty()) {
    for (std::string_view any : Collection(meta_graph, "saved_model_assets", kAnyList)) {
      definitions.push_back(BytesField(any, kPayload));
    }
  }
  std::vector<Asset> assets;
  assets.reserve(definitions.size());
  for (std::string_view definition : definitions) {
    assets.push_back({std::string(BytesField(BytesField(definition, kTensorInfo), kName)),
                      std::string(BytesField(definition, kFileName))});
  }
  return assets;
}

void ReadChosen(std::string_view meta_graph, const Buffer& file, const std::string& prefix,
                Model& model) {
  model.graph = ReadGraphDef(BytesField(meta_graph, kGraph), &file);
  model.signatures = ReadSignatures(meta_graph);
  model.init_nodes = ReadInitNodes(meta_graph);
  model.assets = ReadAssets(meta_graph);
  model.saved_state = std::make_unique<Checkpoint>(
      model, prefix, BytesField(BytesField(meta_graph, kSaver), kRestoreOp),
      BytesField(meta_graph, kObjectGraph));
}

std::string_view ChooseMetaGraph(const std::vector<std::string_view>& meta_graphs,
                                 const std::vector<std::string>& tags) {
  if (meta_graphs.empty()) Refuse(Code::kMalformedModel, "the SavedModel holds no graph");
  if (tags.empty() && meta_graphs.size() == 1) return meta_graphs[0];
  const Tags wanted = tags.empty() ? Tags{"serve"} : Tags(tags.begin(), tags.end());
  std::vector<std::string> offered;
  for (std::string_view meta_graph : meta_graphs) {
    const Tags own = TagsOf(meta_graph);
    if (own == wanted) return meta_graph;
    offered.push_back(Cat("'", Join(own, ","), "'"));
  }
  constexpr std::string_view kRemedy = "choose one with --tag";
  if (tags.empty()) {
    Refuse(Code::kAmbiguousChoice, Cat("the SavedModel has several graphs, tagged ", Join(offered)),
           kRemedy);
  }
  Refuse(Code::kUnknownName,
         Cat("no graph is tagged '", Join(wanted, ","), "'; the SavedModel has ", Join(offered)),
         kRemedy);
}

}  // namespace

void ReadSavedModel(const Buffer& file, const std::vector<std::string>& tags, Model& model) {
  const std::vector<std::string_view> meta_graphs = RepeatedBytes(file.bytes(), kMetaGraphs);
  for (std::string_view meta_graph : meta_graphs) {
    for (Signature& signature : ReadSignatures(meta_graph)) {
      model.all_signatures.push_back(std::move(signature));
    }
  }
  ReadChosen(ChooseMetaGraph(meta_graphs, tags), file, "variables/variables", model);
}

void ReadMetaGraph(const Buffer& file, const std::string& prefix, Model& model) {
  ReadChosen(file.bytes(), file, prefix, model);
  model.all_signatures = model.signatures;
}

}  // namespace thaw::tf
