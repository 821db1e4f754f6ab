#include "core/targets/onnx/model_files.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/targets/onnx/wire.h"

namespace thaw::onnx {
namespace {

// Protobuf reads no message of 2 GiB; the rest is room for the fields around the graph.
constexpr int64_t kMaxGraphBytes = (int64_t{1} << 31) - (1 << 20);
// Smaller tensors stay in the model, where shape inference can read them.
constexpr int64_t kMinExternalBytes = 1024;
// A runtime can map a tensor that starts on a page.
constexpr int64_t kMinPagedBytes = 64 << 10;
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kCacheLineBytes = 64;

// The earliest IR version that has the opset.
int IrVersion(int opset) {
  if (opset <= 14) return 7;
  if (opset <= 18) return 8;
  return opset <= 20 ? 9 : 10;
}

// Names that are unique in the whole model, bodies included.
class Names {
 public:
  Names(const Module& module, const LoweredModel& model)
      : module_(module), nodes_(module.node_count()) {
    const Values& inputs = module.main().parameters();
    for (size_t i = 0; i < inputs.size(); ++i) Fix(inputs[i], module.input_names[i]);
    const Values& outputs = model.graphs.at(&module.main()).results;
    for (size_t i = 0; i < outputs.size(); ++i) Fix(outputs[i], module.output_names[i]);
  }

  const std::string& Of(const Node& node) {
    std::string& name = nodes_[node.id()];
    if (!name.empty()) return name;
    const std::vector<const Source*> sources = module_.SourcesOf(node.origin(), 1);
    std::string stem = sources.empty() ? "" : Escaped(sources[0]->name);
    if (stem.empty()) stem = node.Is(kOnnxNode) ? node.attrs().String("_op") : node.op().name;
    name = stem;
    while (!repeats_.try_emplace(name, 0).second) name = Cat(stem, "__", ++repeats_[stem]);
    return name;
  }

  std::string Of(Value value) {
    const auto fixed = fixed_.find(value.id());
    return fixed != fixed_.end() ? fixed->second : Of(value.node(), Cat(value.index()));
  }

  // The name of something that belongs to `node`.
  std::string Of(const Node& node, std::string_view part) {
    std::string name = Cat(Of(node), ":", part);
    while (interface_.contains(name)) name += '_';
    return name;
  }

 private:
  void Fix(Value value, std::string_view given) {
    const std::string name = Escaped(given);
    if (name.empty()) Refuse(Code::kInvalidOption, "an input or output has an empty name");
    if (fixed_.try_emplace(value.id(), name).second && !interface_.insert(name).second) {
      Refuse(Code::kUnsupportedByTarget,
             Cat("two inputs or outputs are called '", name, "', and ONNX needs distinct names"),
             "name them with --rename-inputs or --rename-outputs");
    }
  }

  const Module& module_;
  std::vector<std::string> nodes_;  // By id.
  absl::flat_hash_map<std::string, int64_t> repeats_;
  absl::flat_hash_map<uint64_t, std::string> fixed_;
  absl::flat_hash_set<std::string> interface_;
};

// Whether the result of a node has a type that ONNX cannot infer and its users need.
bool NeedsDeclaring(Value result) {
  if (result.dtype() == DType::kUnknown) return false;
  const Node& node = result.node();
  const std::string& op_type = node.attrs().String("_op");
  if (node.attrs().Has("_domain") || op_type == "Loop") return true;
  if (op_type == "Reshape" && node.input(1).constant() == nullptr) return true;
  // The length of its sizes decides whether a Resize is valid.
  return std::any_of(result.uses().begin(), result.uses().end(), [](const Use& use) {
    return use.operand > 0 && use.user->Is(kOnnxNode) &&
           use.user->attrs().String("_op") == "Resize";
  });
}

// Large elements go to `data`, unless that is null.
void AddInitializer(std::string_view name, const Tensor& tensor, FileImage& image,
                    NamedFile* data) {
  const int64_t size = tensor.byte_size();
  std::string head = TensorHead(name, tensor);
  std::optional<Tensor> elements;
  if (tensor.dtype() != DType::kString) elements = RawElements(tensor);
  if (elements && data != nullptr && size >= kMinExternalBytes) {
    const int64_t alignment = size >= kMinPagedBytes ? kPageBytes : kCacheLineBytes;
    const int64_t gap = (alignment - data->image.size() % alignment) % alignment;
    head += ExternalData(data->name, data->image.size() + gap, size);
    data->image.Append(std::string(gap, '\0'), std::exchange(elements, std::nullopt));
  }
  if (elements) AddLength(head, field::tensor::kRawData, size);
  std::string start;
  AddLength(start, field::graph::kInitializer,
            static_cast<int64_t>(head.size()) + (elements ? size : 0));
  image.Append(start + head, std::move(elements));
}

class Layout {
 public:
  Layout(const Module& module, const LoweredModel& model, const TargetOptions& options)
      : module_(module), model_(model), options_(options), names_(module, model) {}

  std::vector<NamedFile> Files() {
    std::string graph = GraphProto(module_.main(), "main", nullptr);
    const auto graph_size = static_cast<int64_t>(graph.size());
    NamedFile data = {.name = Cat(options_.file_name, ".data")};
    FileImage initializers = Initializers(options_.external_data ? &data : nullptr);
    if (!options_.external_data && graph_size + initializers.size() > kMaxGraphBytes) {
      initializers = Initializers(&data);
    }
    if (graph_size + initializers.size() > kMaxGraphBytes) {
      Refuse(Code::kLimitExceeded, "the graph takes over 2 GB without its weights");
    }

    std::string head = ModelHead();
    AddLength(head, field::model::kGraph, graph_size + initializers.size());
    std::vector<NamedFile> files(1);
    files[0].name = options_.file_name;
    files[0].image.Append(std::move(head));
    files[0].image.Append(std::move(graph));
    files[0].image.Append(std::move(initializers));
    if (data.image.size() > 0) files.push_back(std::move(data));
    return files;
  }

 private:
  // The ModelProto but for its graph.
  std::string ModelHead() const {
    std::string message;
    AddInt(message, field::model::kIrVersion, IrVersion(model_.opset));
    AddBytes(message, field::model::kProducerName, "thaw");
    AddBytes(message, field::model::kProducerVersion, options_.producer_version);
    Emitter::Domains domains = model_.domains;
    domains[""] = model_.opset;
    for (const auto& [domain, version] : domains) {
      std::string entry;
      AddBytes(entry, field::opset::kDomain, domain);
      AddInt(entry, field::opset::kVersion, version);
      AddBytes(message, field::model::kOpsetImport, entry);
    }
    return message;
  }

  // The main graph's initializer fields. One with an input's name is that input's default.
  FileImage Initializers(NamedFile* data) {
    FileImage image;
    for (const auto& [name, tensor] : module_.input_defaults) {
      AddInitializer(Escaped(name), tensor, image, data);
    }
    for (Value constant : model_.constants) {
      AddInitializer(names_.Of(constant), *constant.constant(), image, data);
    }
    return image;
  }

  // Without initializers. `loop` is the node whose body this is, if that is a Loop.
  std::string GraphProto(const Graph& graph, std::string_view name, const Node* loop) {
    const LoweredGraph& lowered = model_.graphs.at(&graph);
    const Module* dim_names = graph.parent() == nullptr ? &module_ : nullptr;
    std::string message;
    for (const Node* node : lowered.nodes) AddBytes(message, field::graph::kNode, NodeProto(*node));
    AddBytes(message, field::graph::kName, name);

    for (Value parameter : graph.parameters()) {
      AddBytes(message, field::graph::kInput,
               ValueInfoProto(names_.Of(parameter), parameter.type(), dim_names));
      if (loop != nullptr && parameter == graph.parameters()[0]) {
        AddBytes(message, field::graph::kInput,
                 ValueInfoProto(names_.Of(*loop, "going"), {DType::kBool, Shape::Scalar()}));
      }
    }
    absl::flat_hash_set<uint64_t> outputs;
    for (size_t i = 0; i < lowered.results.size(); ++i) {
      const Value result = lowered.results[i];
      outputs.insert(result.id());
      AddBytes(message, field::graph::kOutput,
               ValueInfoProto(names_.Of(result), graph.results()[i].type(), dim_names));
    }
    for (const Node* node : lowered.nodes) {
      for (Value result : node->outputs()) {
        if (!NeedsDeclaring(result) || outputs.contains(result.id())) continue;
        AddBytes(message, field::graph::kValueInfo,
                 ValueInfoProto(names_.Of(result), result.type()));
      }
    }
    return message;
  }

  std::string NodeProto(const Node& node) {
    const Attributes& attributes = node.attrs();
    std::string message;
    const Ints absent = attributes.Has("_absent") ? attributes.IntList("_absent") : Ints();
    int64_t position = 0;
    for (Value input : node.inputs()) {
      while (Contains(absent, position++)) AddBytes(message, field::node::kInput, "");
      AddBytes(message, field::node::kInput, names_.Of(input));
    }
    for (int i = 0; i < node.output_count(); ++i) {
      AddBytes(message, field::node::kOutput, names_.Of(node.output(i)));
    }
    AddBytes(message, field::node::kName, names_.Of(node));
    AddBytes(message, field::node::kOpType, attributes.String("_op"));
    for (const Attribute& attribute : attributes.all()) {
      if (attribute.name().starts_with('_')) continue;
      AddBytes(message, field::node::kAttribute, AttributeProto(attribute));
    }
    if (attributes.Has("_bodies")) AddBodies(node, message);
    if (attributes.Has("_domain")) {
      AddBytes(message, field::node::kDomain, attributes.String("_domain"));
    }
    return message;
  }

  void AddBodies(const Node& node, std::string& message) {
    const std::vector<Graph*>& bodies = module_.node(node.attrs().Int("_bodies")).bodies();
    const auto add = [&](std::string_view name, const Graph& body, const Node* loop) {
      AddBytes(message, field::node::kAttribute,
               GraphAttributeProto(name, GraphProto(body, names_.Of(node, name), loop)));
    };
    if (bodies.size() == 1) {
      add("body", *bodies[0], &node);
    } else {
      add("then_branch", *bodies[0], nullptr);
      add("else_branch", *bodies[1], nullptr);
    }
  }

  const Module& module_;
  const LoweredModel& model_;
  const TargetOptions& options_;
  Names names_;
};

}  // namespace

std::vector<NamedFile> LayOut(const Module& module, const LoweredModel& model,
                              const TargetOptions& options) {
  return Layout(module, model, options).Files();
}

}  // namespace thaw::onnx
