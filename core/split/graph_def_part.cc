#include "core/split/graph_def_part.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/base/text.h"
#include "core/ir/ops/control.h"
#include "core/targets/proto_wire.h"

namespace thaw {
namespace {

using Argument = tf::ForeignStep::Argument;

// Fields of GraphDef, VersionDef, FunctionDefLibrary, NodeDef, a map's entry, AttrValue,
// TensorShapeProto and TensorProto.
constexpr int kNode = 1, kLibrary = 2, kVersions = 4, kProducer = 1, kFunction = 1;
constexpr int kName = 1, kOp = 2, kInput = 3, kAttr = 5, kKey = 1, kValue = 2;
constexpr int kString = 2, kBool = 5, kType = 6, kShape = 7, kTensor = 8;
constexpr int kDim = 2, kUnknownRank = 3, kSize = 1;
constexpr int kTensorType = 1, kTensorShape = 2, kTensorContent = 4, kTensorStrings = 8;

bool IsQuantized(tf::DataType type) { return type.name().starts_with('q'); }

int TypeNumber(DType dtype) {
  constexpr int kLastType = 33;
  for (tf::DataType type = {1}; dtype != DType::kUnknown && type.number <= kLastType;
       ++type.number) {
    if (type.element() == dtype && !IsQuantized(type)) return type.number;
  }
  Refuse(Code::kUnsupportedForm, "the type of a tensor that TensorFlow is to take is not known");
}

std::string IntMessage(int field, int64_t value) {
  std::string message;
  AddInt(message, field, value);
  return message;
}

std::string ShapeProto(const Shape& shape) {
  if (!shape.has_rank()) return IntMessage(kUnknownRank, 1);
  std::string message;
  for (const int64_t size : shape.sizes()) AddBytes(message, kDim, IntMessage(kSize, size));
  return message;
}

// Bytes of the model, which outlives the result.
LazyMessage Verbatim(std::string_view bytes) {
  return LazyMessage(Tensor::View(DType::kUInt8, {std::ssize(bytes)}, Buffer(bytes, nullptr)));
}

class NodeProto {
 public:
  NodeProto(std::string_view op, const std::vector<std::string>& inputs) {
    AddBytes(message_.tail(), kOp, op);
    for (const std::string& input : inputs) AddBytes(message_.tail(), kInput, input);
  }

  NodeProto& Attr(std::string_view name, LazyMessage value) {
    LazyMessage entry(Wrapped(kKey, name));
    entry.Add(kValue, std::move(value));
    message_.Add(kAttr, std::move(entry));
    return *this;
  }
  NodeProto& Attr(std::string_view name, DType dtype) {
    return Attr(name, LazyMessage(IntMessage(kType, TypeNumber(dtype))));
  }
  NodeProto& Attr(std::string_view name, const Shape& shape) {
    return Attr(name, LazyMessage(Wrapped(kShape, ShapeProto(shape))));
  }
  // Leaves out those that speak of the rest of the graph.
  NodeProto& Attrs(const tf::Attrs& attrs) {
    for (const auto& [name, value] : attrs) {
      if (name == "_class" || name == "_output_shapes" || name == "shared_name") continue;
      Attr(name, Verbatim(value.wire()));
    }
    return *this;
  }

  LazyMessage Take(std::string_view name) {
    AddBytes(message_.tail(), kName, name);
    return std::move(message_);
  }

 private:
  LazyMessage message_;
};

// Why a GraphDef cannot hold the node by itself; empty if it can.
std::string_view ObstacleOf(const tf::NodeDef& node) {
  if (tf::HasAny(node.op, {"PyFunc"})) {
    return "it calls a Python function, which the model's file does not hold";
  }
  if (node.op == "Placeholder") return "it is an input that is not a tensor";
  if (tf::FindAttr(node.attrs, "shared_name") != nullptr ||
      tf::HasAny(node.op, {"Queue", "Iterator", "ReaderRead"})) {
    return "it depends on state that other nodes set up";
  }
  return {};
}

bool HasQuantizedType(const tf::Attrs& attrs) {
  return std::any_of(attrs.begin(), attrs.end(), [](const tf::NamedAttr& attr) {
    if (attr.value.kind() != tf::AttrValue::Kind::kType) return false;
    const auto types =
        attr.value.is_list() ? attr.value.TypeList() : std::vector{attr.value.Type()};
    return std::any_of(types.begin(), types.end(), IsQuantized);
  });
}

[[noreturn]] void RefuseNode(std::string_view name, std::string_view op, std::string_view why) {
  throw Refusal({.code = Code::kUnsupportedOp,
                 .message = Cat("it can neither be converted nor left to TensorFlow: ", why),
                 .remedy = "cut it off with --inputs or --outputs",
                 .node = std::string(name),
                 .op = std::string(op)});
}

class Writer {
 public:
  Writer(const Module& module, const tf::Handover& handover, const tf::GraphDef& source)
      : module_(module), handover_(handover), source_(source) {
    for (const tf::FunctionDef& function : source.functions) unwritten_[function.name] = &function;
  }

  GraphDefPart Write() && {
    GraphDefPart part;
    const Graph& main = module_.main();
    for (const Value input : main.parameters()) {
      part.inputs.push_back(tensors_[input.id()] = AddInput(input, part.inputs.size()) + ":0");
    }
    // Results keep their names whatever the model's nodes are called.
    for (size_t i = 0; i < main.results().size(); ++i) Fresh(Cat("output_", i));
    for (const Node* node : main.Ordered()) {
      if (node->Is(op::kConstant)) {
        tensors_[node->output().id()] = AddConstant(*node->output().constant());
      } else {
        AddStep(*node);
      }
    }
    for (const Value result : main.results()) {
      part.outputs.push_back(AddOutput(result, part.outputs.size()));
    }
    graph_.Add(kLibrary, Library());
    AddBytes(graph_.tail(), kVersions, IntMessage(kProducer, source_.producer));
    if (graph_.size() > kMaxMessageBytes) {
      Refuse(Code::kLimitExceeded, "what TensorFlow is to run takes over 2 GB with its weights");
    }
    part.image = std::move(graph_).Image();
    return part;
  }

 private:
  std::string Fresh(const std::string& stem) {
    std::string name = stem;
    while (!repeats_.try_emplace(name, 0).second) name = Cat(stem, "__", ++repeats_[stem]);
    return name;
  }

  std::string Add(const std::string& stem, NodeProto& node) {
    std::string name = Fresh(stem);
    graph_.Add(kNode, node.Take(name));
    return name;
  }

  std::string AddInput(Value input, size_t position) {
    std::vector<std::string> fallback;
    for (const auto& [name, tensor] : module_.input_defaults) {
      if (name == module_.input_names[position]) fallback = {AddConstant(tensor)};
    }
    return Add(Cat("input_", position),
               NodeProto(fallback.empty() ? "Placeholder" : "PlaceholderWithDefault", fallback)
                   .Attr("dtype", input.dtype())
                   .Attr("shape", input.shape()));
  }

  std::string AddOutput(Value result, size_t position) {
    const std::string& tensor = tensors_.at(result.id());
    if (result.dtype() == DType::kUnknown) return tensor;
    const std::string name = Cat("output_", position);
    graph_.Add(kNode, NodeProto("Identity", {tensor}).Attr("T", result.dtype()).Take(name));
    return name + ":0";
  }

  std::string AddConstant(const Tensor& tensor) {
    LazyMessage proto(IntMessage(kTensorType, TypeNumber(tensor.dtype())));
    AddBytes(proto.tail(), kTensorShape, ShapeProto(Shape::Of(tensor.dims())));
    if (tensor.dtype() == DType::kString) {
      for (const std::string& text : tensor.Strings()) AddBytes(proto.tail(), kTensorStrings, text);
    } else {
      proto.Add(kTensorContent, LazyMessage(tensor));
    }
    LazyMessage value;
    value.Add(kTensor, std::move(proto));
    return Add(
        "constant",
        NodeProto("Const", {}).Attr("dtype", tensor.dtype()).Attr("value", std::move(value)));
  }

  // Makes and fills what `argument` stands for, and gives the tensor that then names it.
  std::string AddArgument(const Node& node, const Argument& argument) {
    const Value value = node.input(argument.operand);
    const std::string& tensor = tensors_.at(value.id());
    if (argument.kind == Argument::Kind::kTensor) return tensor;
    const Shape shape = argument.is_written ? Shape() : value.shape();
    if (argument.kind == Argument::Kind::kReference) {
      const std::string variable =
          Add("variable",
              NodeProto("VariableV2", {}).Attr("dtype", value.dtype()).Attr("shape", shape));
      return Add(variable + "/fill",
                 NodeProto("Assign", {variable, tensor})
                     .Attr("T", value.dtype())
                     .Attr("validate_shape", LazyMessage(IntMessage(kBool, 0))));
    }
    const bool is_table = argument.kind == Argument::Kind::kTable;
    const std::string handle = Fresh(is_table ? "table" : "variable");
    NodeProto maker(is_table ? argument.table->op : "VarHandleOp", {});
    std::string fill;
    if (is_table) {
      if (argument.table->op != "HashTableV2" && !argument.table->op.starts_with("MutableHash")) {
        RefuseNode(module_.About(node, {}).node, module_.About(node, {}).op,
                   Cat("it takes a ", argument.table->op));
      }
      maker.Attrs(argument.table->attrs);
      const Value values = node.input(argument.operand + 1);
      fill = Add(handle + "/fill",
                 NodeProto("LookupTableImportV2", {handle, tensor, tensors_.at(values.id())})
                     .Attr("Tin", value.dtype())
                     .Attr("Tout", values.dtype()));
    } else {
      maker.Attr("dtype", value.dtype()).Attr("shape", shape);
      fill = Add(handle + "/fill",
                 NodeProto("AssignVariableOp", {handle, tensor}).Attr("dtype", value.dtype()));
    }
    graph_.Add(kNode,
               maker.Attr("shared_name", LazyMessage(Wrapped(kString, handle))).Take(handle));
    return Add(handle + "/filled",
               NodeProto("Identity", {handle, "^" + fill}).Attr("T", DType::kHandle));
  }

  // The tensors that hold what was written to `argument`; `inputs` are it and what to wait for.
  std::vector<std::string> AddReading(const Node& node, const Argument& argument,
                                      const std::vector<std::string>& inputs) {
    const DType dtype = node.input(argument.operand).dtype();
    if (argument.kind == Argument::Kind::kReference) {
      return {Add("written", NodeProto("Identity", inputs).Attr("T", dtype))};
    }
    if (argument.kind == Argument::Kind::kVariable) {
      return {Add("written", NodeProto("ReadVariableOp", inputs).Attr("dtype", dtype))};
    }
    const std::string name =
        Add("written", NodeProto("LookupTableExportV2", inputs)
                           .Attr("Tkeys", dtype)
                           .Attr("Tvalues", node.input(argument.operand + 1).dtype()));
    return {name, name + ":1"};
  }

  void AddStep(const Node& node) {
    const tf::ForeignStep& step = handover_.steps()[node.attrs().Int("step")];
    if (step.has_unclear_outputs) {
      RefuseNode(step.nodes[0].name, step.nodes[0].def->op,
                 "the order of its outputs is not known");
    }
    std::vector<std::string> names;
    for (const tf::ForeignStep::Member& member : step.nodes) names.push_back(Fresh(member.name));
    std::vector<std::string> arguments;
    for (const Argument& argument : step.arguments)
      arguments.push_back(AddArgument(node, argument));
    const auto spell = [&](tf::Edge edge) {
      if (edge.node == tf::ForeignStep::kOutside) return arguments[edge.output];
      return edge.output == tf::Edge::kControl ? "^" + names[edge.node]
                                               : Cat(names[edge.node], ":", edge.output);
    };
    for (size_t i = 0; i < step.nodes.size(); ++i) {
      const tf::ForeignStep::Member& member = step.nodes[i];
      if (HasQuantizedType(member.attrs)) {
        RefuseNode(member.name, member.def->op, "no other part has TensorFlow's quantised types");
      }
      Require(member.name, *member.def);
      std::vector<std::string> inputs;
      for (const tf::Edge input : member.inputs) inputs.push_back(spell(input));
      graph_.Add(kNode, NodeProto(member.def->op, inputs).Attrs(member.attrs).Take(names[i]));
    }
    int next = 0;
    for (const tf::Edge result : step.results) tensors_[node.output(next++).id()] = spell(result);
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      if (!step.arguments[i].is_written) continue;
      std::vector<std::string> inputs = {arguments[i]};
      for (int end = 0; end < step.ends; ++end) inputs.push_back("^" + names[end]);
      for (const std::string& tensor : AddReading(node, step.arguments[i], inputs)) {
        tensors_[node.output(next++).id()] = tensor;
      }
    }
  }

  // Checks a node that is written, and notes the functions that it needs.
  void Require(std::string_view name, const tf::NodeDef& node) {
    if (const std::string_view why = ObstacleOf(node); !why.empty()) RefuseNode(name, node.op, why);
    std::vector<tf::FunctionRef> callees = {{node.op, node.attrs}};
    while (!callees.empty()) {
      const tf::FunctionRef callee = std::move(callees.back());
      callees.pop_back();
      if (const auto function = unwritten_.extract(callee.name)) {
        functions_.push_back(function.mapped());
      }
      for (const auto& [attr, value] : callee.attrs) {
        if (value.kind() != tf::AttrValue::Kind::kFunction) continue;
        const auto more = value.is_list() ? value.FunctionList() : std::vector{value.Function()};
        callees.insert(callees.end(), more.begin(), more.end());
      }
    }
  }

  LazyMessage Library() {
    LazyMessage library;
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (size_t i = 0; i < functions_.size(); ++i) {
      const tf::FunctionDef& function = *functions_[i];
      for (const tf::NodeDef& node : function.nodes) Require(node.name, node);
      library.Add(kFunction, Verbatim(function.wire));
    }
    return library;
  }

  const Module& module_;
  const tf::Handover& handover_;
  const tf::GraphDef& source_;
  LazyMessage graph_;
  std::unordered_map<std::string, int64_t> repeats_;
  // By the id of a value.
  std::unordered_map<uint64_t, std::string> tensors_;
  std::map<std::string_view, const tf::FunctionDef*> unwritten_;
  std::vector<const tf::FunctionDef*> functions_;
};

}  // namespace

GraphDefPart WriteGraphDef(const Module& module, const tf::Handover& handover,
                           const tf::GraphDef& source) {
  return Writer(module, handover, source).Write();
}

}  // namespace thaw
