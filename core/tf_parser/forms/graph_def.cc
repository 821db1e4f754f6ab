#include "core/tf_parser/graph_def.h"

#include <algorithm>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/wire.h"

namespace thaw::tf {
namespace {

enum GraphField : uint8_t { kNode = 1, kLibrary = 2, kVersions = 4 };
enum VersionsField : uint8_t { kProducer = 1 };
enum NodeField : uint8_t { kName = 1, kOp = 2, kInput = 3, kAttr = 5 };
enum LibraryField : uint8_t { kFunction = 1 };
enum FunctionField : uint8_t { kSignature = 1, kBodyNode = 3, kRet = 4, kControlRet = 6 };
enum SignatureField : uint8_t { kInputArg = 2, kOutputArg = 3 };

std::vector<NodeDef> ReadNodes(std::string_view message, int field, const Buffer* file) {
  const std::vector<std::string_view> wires = RepeatedBytes(message, field);
  std::vector<NodeDef> nodes;
  nodes.reserve(wires.size());
  // Gathered here first, so that each of a node's lists is allocated once.
  std::vector<std::string_view> inputs;
  Attrs attrs;
  for (std::string_view wire : wires) {
    NodeDef node{.wire = wire};
    inputs.clear();
    attrs.clear();
    for (Fields fields(wire); fields.Next();) {
      if (fields.IsBytes(kAttr)) {
        const auto [name, value] = ReadMapEntry(fields.bytes());
        attrs.push_back({name, AttrValue(value, file)});
      } else if (fields.IsBytes(kInput)) {
        inputs.push_back(fields.bytes());
      } else if (fields.IsBytes(kName)) {
        node.name = fields.bytes();
      } else if (fields.IsBytes(kOp)) {
        node.op = fields.bytes();
      }
    }
    if (node.name.empty()) {
      Refuse(Code::kMalformedModel, Cat("node number ", nodes.size() + 1, " has no name"));
    }
    if (node.op.empty()) Refuse(Code::kMalformedModel, Cat("node '", node.name, "' has no op"));
    node.inputs = inputs;
    node.attrs = attrs;
    nodes.push_back(std::move(node));
  }
  return nodes;
}

FunctionDef ReadFunction(std::string_view wire, const Buffer* file) {
  const std::string_view signature = BytesField(wire, kSignature);
  FunctionDef function{.name = BytesField(signature, kName), .wire = wire};
  for (std::string_view argument : RepeatedBytes(signature, kInputArg)) {
    function.arguments.push_back(BytesField(argument, kName));
  }
  const std::vector<MapEntry> returned = MapField(wire, kRet);
  for (std::string_view result : RepeatedBytes(signature, kOutputArg)) {
    const std::string_view name = BytesField(result, kName);
    const auto entry = std::lower_bound(returned.begin(), returned.end(), MapEntry(name, {}));
    if (entry == returned.end() || entry->first != name) {
      Refuse(Code::kMalformedModel,
             Cat("function '", function.name, "' gives no value to its result '", name, "'"));
    }
    function.results.push_back(entry->second);
  }
  for (const auto& [name, node] : MapField(wire, kControlRet)) {
    function.control_results.push_back(node);
  }
  function.nodes = ReadNodes(wire, kBodyNode, file);
  return function;
}

}  // namespace

GraphDef ReadGraphDef(std::string_view wire, const Buffer* file) {
  GraphDef graph;
  graph.nodes = ReadNodes(wire, kNode, file);
  for (Fields fields(wire); fields.Next();) {
    if (fields.IsBytes(kVersions)) {
      graph.producer = static_cast<int>(IntField(fields.bytes(), kProducer));
    } else if (fields.IsBytes(kLibrary)) {
      for (std::string_view function : RepeatedBytes(fields.bytes(), kFunction)) {
        graph.functions.push_back(ReadFunction(function, file));
      }
    }
  }
  return graph;
}

}  // namespace thaw::tf
