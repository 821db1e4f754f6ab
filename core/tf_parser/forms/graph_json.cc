#include "core/tf_parser/forms/graph_json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/tf_parser/forms/attr_value.h"
#include "core/tf_parser/forms/tensor_proto.h"

namespace thaw::tf {
namespace {

using Json = nlohmann::json;
using Kind = AttrValue::Kind;

// A larger constant counts as a weight, and its values are left out.
constexpr int64_t kMaxShownElements = 16;
// Functions named in the attributes of functions; deeper ones are shown by name alone.
constexpr int kMaxFunctionDepth = 4;

template <typename Items, typename Convert>
Json ArrayOf(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

// JSON has no numbers for these.
Json RealJson(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

Json TextJson(std::string_view text) { return text; }

Json TypeJson(DataType type) { return type.name(); }

Json ShapeJson(const Shape& shape) { return shape.has_rank() ? Json(shape.sizes()) : Json(); }

Json ValuesJson(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return tensor.Strings();
  if (IsFloat(tensor.dtype())) return ArrayOf(tensor.Doubles(), RealJson);
  return ArrayOf(tensor.Integers(), [&](int64_t value) {
    if (tensor.dtype() == DType::kBool) return Json(value != 0);
    return IsUnsigned(tensor.dtype()) ? Json(static_cast<uint64_t>(value)) : Json(value);
  });
}

Json TensorJson(const AttrValue& value) {
  const DataType type = ReadTensorType(TensorProtoOf(value));
  const Shape shape = ReadTensorShape(TensorProtoOf(value));
  Json json = {{"dtype", TypeJson(type)}, {"shape", ShapeJson(shape)}};
  const DType dtype = type.element();
  const bool printable = dtype != DType::kUnknown && dtype != DType::kHandle && !IsComplex(dtype);
  if (printable && shape.is_static() && Product(shape.sizes()) <= kMaxShownElements) {
    json["values"] = ValuesJson(value.TensorValue());
  }
  return json;
}

Json AttrsJson(const Attrs& attrs, int depth);

Json FunctionRefJson(const FunctionRef& function, int depth) {
  Json json = {{"function", function.name}};
  if (!function.attrs.empty() && depth < kMaxFunctionDepth) {
    json["attrs"] = AttrsJson(function.attrs, depth + 1);
  }
  return json;
}

Json ListJson(const AttrValue& value, int depth) {
  switch (value.kind()) {
    case Kind::kInt:
      return value.IntList();
    case Kind::kFloat:
      return ArrayOf(value.FloatList(), RealJson);
    case Kind::kBool:
      return value.BoolList();
    case Kind::kString:
      return ArrayOf(value.StringList(), TextJson);
    case Kind::kType:
      return ArrayOf(value.TypeList(), TypeJson);
    case Kind::kShape:
      return ArrayOf(value.ShapeList(), ShapeJson);
    case Kind::kFunction:
      return ArrayOf(value.FunctionList(),
                     [&](const FunctionRef& item) { return FunctionRefJson(item, depth); });
    default:
      return Json::array();
  }
}

Json SingleJson(const AttrValue& value, int depth) {
  switch (value.kind()) {
    case Kind::kInt:
      return value.Int();
    case Kind::kFloat:
      return RealJson(value.Float());
    case Kind::kBool:
      return value.Bool();
    case Kind::kString:
      return value.String();
    case Kind::kType:
      return TypeJson(value.Type());
    case Kind::kShape:
      return ShapeJson(value.ShapeValue());
    case Kind::kTensor:
      return TensorJson(value);
    case Kind::kFunction:
      return FunctionRefJson(value.Function(), depth);
    case Kind::kPlaceholder:
      return {{"placeholder", value.Placeholder()}};
    default:
      return {};
  }
}

Json AttrsJson(const Attrs& attrs, int depth) {
  Json json = Json::object();
  for (const auto& [name, value] : attrs) {
    Json& entry = json[std::string(name)];
    try {
      entry = value.is_list() ? ListJson(value, depth) : SingleJson(value, depth);
    } catch (const Refusal& refusal) {
      entry = {{"error", refusal.what()}};
    }
  }
  return json;
}

Json NodeJson(const NodeDef& node) {
  return {{"name", node.name},
          {"op", node.op},
          {"inputs", ArrayOf(node.inputs, TextJson)},
          {"attrs", AttrsJson(node.attrs, 0)}};
}

Json FunctionJson(const FunctionDef& function) {
  return {{"name", function.name},
          {"arguments", ArrayOf(function.arguments, TextJson)},
          {"results", ArrayOf(function.results, TextJson)},
          {"control_results", ArrayOf(function.control_results, TextJson)},
          {"nodes", ArrayOf(function.nodes, NodeJson)}};
}

}  // namespace

std::string GraphJson(const GraphDef& graph) {
  const Json json = {{"producer", graph.producer},
                     {"nodes", ArrayOf(graph.nodes, NodeJson)},
                     {"functions", ArrayOf(graph.functions, FunctionJson)}};
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace thaw::tf
