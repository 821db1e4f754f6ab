#include "core/targets/onnx/model_files.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/text.h"
#include "core/targets/onnx/outline.h"
#include "core/targets/onnx/wire.h"

namespace thaw::onnx {
namespace {

// Of the functions that scopes become, and the first IR version that has functions.
constexpr std::string_view kLocalDomain = "thaw.local";
constexpr int kFunctionsIrVersion = 8;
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
    return name = Fresh(stem);
  }

  std::string Fresh(const std::string& stem) {
    std::string name = stem;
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
LazyMessage TensorProto(std::string_view name, const Tensor& tensor, NamedFile* data) {
  LazyMessage message(TensorHead(name, tensor));
  if (tensor.dtype() == DType::kString) return message;
  const int64_t size = tensor.byte_size();
  if (data == nullptr || size < kMinExternalBytes) {
    message.Add(field::tensor::kRawData, LazyMessage(tensor));
    return message;
  }
  const int64_t alignment = size >= kMinPagedBytes ? kPageBytes : kCacheLineBytes;
  const int64_t gap = (alignment - data->image.size() % alignment) % alignment;
  message.tail() += ExternalData(data->name, data->image.size() + gap, size);
  data->image.Append(std::string(gap, '\0'), RawElements(tensor));
  return message;
}

class Layout {
 public:
  Layout(Module& module, const LoweredModel& model, const TargetOptions& options)
      : module_(module),
        model_(model),
        options_(options),
        outline_(OutlineScopes(module, model, options.outline)),
        names_(module, model) {}

  std::vector<NamedFile> Files() {
    const std::string graph = GraphProto(module_.main(), "main", nullptr);
    std::vector<std::string> functions;
    for (const Function& function : outline_.functions)
      functions.push_back(FunctionProto(function));
    NamedFile data = {.name = Cat(options_.file_name, ".data")};
    LazyMessage model = ModelProto(graph, functions, options_.external_data ? &data : nullptr);
    if (!options_.external_data && model.size() > kMaxMessageBytes) {
      model = ModelProto(graph, functions, &data);
    }
    if (model.size() > kMaxMessageBytes) {
      Refuse(Code::kLimitExceeded, "the graph takes over 2 GB without its weights");
    }
    std::vector<NamedFile> files;
    files.push_back({options_.file_name, std::move(model).Image()});
    if (data.image.size() > 0) files.push_back(std::move(data));
    return files;
  }

 private:
  // Adds the constants to the main graph and the functions, and those to the model.
  LazyMessage ModelProto(const std::string& graph, const std::vector<std::string>& functions,
                         NamedFile* data) {
    LazyMessage model;
    AddInt(model.tail(), field::model::kIrVersion,
           std::max(IrVersion(model_.opset), functions.empty() ? 0 : kFunctionsIrVersion));
    AddBytes(model.tail(), field::model::kProducerName, "thaw");
    AddBytes(model.tail(), field::model::kProducerVersion, options_.producer_version);
    AddOpsets(model.tail(), field::model::kOpsetImport);
    LazyMessage main(graph);
    // An initializer with an input's name is that input's default.
    for (const auto& [name, tensor] : module_.input_defaults) {
      main.Add(field::graph::kInitializer, TensorProto(Escaped(name), tensor, data));
    }
    for (const Value constant : outline_.constants) {
      main.Add(field::graph::kInitializer,
               TensorProto(names_.Of(constant), *constant.constant(), data));
    }
    model.Add(field::model::kGraph, std::move(main));
    // Callees come first.
    for (size_t i = functions.size(); i-- > 0;) {
      LazyMessage function;
      for (const Value constant : outline_.functions[i].constants) {
        function.Add(field::function::kNode, ConstantNode(constant, data));
      }
      function.tail() += functions[i];
      model.Add(field::model::kFunctions, std::move(function));
    }
    return model;
  }

  void AddOpsets(std::string& message, int field) const {
    Emitter::Domains domains = model_.domains;
    domains[""] = model_.opset;
    if (!outline_.functions.empty()) domains.emplace(kLocalDomain, 1);
    for (const auto& [domain, version] : domains) {
      std::string entry = Wrapped(field::opset::kDomain, domain);
      AddInt(entry, field::opset::kVersion, version);
      AddBytes(message, field, entry);
    }
  }

  // A function has no initializers.
  LazyMessage ConstantNode(Value constant, NamedFile* data) {
    LazyMessage node(Wrapped(field::node::kOutput, names_.Of(constant)));
    AddBytes(node.tail(), field::node::kOpType, "Constant");
    node.Add(field::node::kAttribute,
             TensorAttributeProto("value", TensorProto("", *constant.constant(), data)));
    return node;
  }

  // Without its constants.
  std::string FunctionProto(const Function& function) {
    std::string message;
    for (const Statement& statement : function.statements) {
      AddBytes(message, field::function::kNode, NodeProto(statement));
    }
    AddBytes(message, field::function::kName, function.name);
    AddBytes(message, field::function::kDomain, kLocalDomain);
    AddNames(message, field::function::kInput, function.inputs);
    AddNames(message, field::function::kOutput, function.outputs);
    AddOpsets(message, field::function::kOpsetImport);
    AddDeclarations(message, field::function::kValueInfo, function.statements, {});
    return message;
  }

  void AddNames(std::string& message, int field, const Values& values) {
    for (const Value value : values) AddBytes(message, field, names_.Of(value));
  }

  void AddDeclarations(std::string& message, int field, const std::vector<Statement>& statements,
                       const absl::flat_hash_set<uint64_t>& declared) {
    for (const auto& [node, call] : statements) {
      for (const Value result : call != nullptr ? call->outputs : node->outputs()) {
        if (!NeedsDeclaring(result) || declared.contains(result.id())) continue;
        AddBytes(message, field, ValueInfoProto(names_.Of(result), result.type()));
      }
    }
  }

  // Without initializers. `loop` is the node whose body this is, if that is a Loop.
  std::string GraphProto(const Graph& graph, std::string_view name, const Node* loop) {
    const LoweredGraph& lowered = model_.graphs.at(&graph);
    const Module* dim_names = graph.parent() == nullptr ? &module_ : nullptr;
    std::string message;
    const std::vector<Statement>& statements = outline_.graphs.at(&graph);
    for (const Statement& statement : statements) {
      AddBytes(message, field::graph::kNode, NodeProto(statement));
    }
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
    AddDeclarations(message, field::graph::kValueInfo, statements, outputs);
    return message;
  }

  std::string NodeProto(const Statement& statement) {
    if (statement.call == nullptr) return NodeProto(*statement.node);
    std::string message;
    AddNames(message, field::node::kInput, statement.call->inputs);
    AddNames(message, field::node::kOutput, statement.call->outputs);
    AddBytes(message, field::node::kName, names_.Fresh(statement.call->name));
    AddBytes(message, field::node::kOpType, statement.call->name);
    AddBytes(message, field::node::kDomain, kLocalDomain);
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
    const std::vector<Graph*>& bodies = BodiesOf(node);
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
  const Outline outline_;
  Names names_;
};

}  // namespace

std::vector<NamedFile> LayOut(Module& module, const LoweredModel& model,
                              const TargetOptions& options) {
  return Layout(module, model, options).Files();
}

}  // namespace thaw::onnx
