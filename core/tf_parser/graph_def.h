// TensorFlow's graph as it stands in the file. Every view points into the model's buffer.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/buffer.h"
#include "core/ir/dtype.h"
#include "core/ir/shape.h"
#include "core/ir/tensor.h"

namespace thaw::tf {

// A value of TensorFlow's DataType enum.
struct DataType {
  int number = 0;

  // A reference type gives the type referred to, a quantised type its integer, a resource kHandle,
  // and a variant or a type that the IR lacks kUnknown.
  DType element() const;
  bool is_variant() const;
  // Such as "quint8".
  std::string_view name() const;
};

struct FunctionRef;

// An attribute's value, decoded on request. A getter refuses a value of another kind.
class AttrValue {
 public:
  enum class Kind : uint8_t {
    kNone,
    kInt,
    kFloat,
    kBool,
    kString,
    kType,
    kShape,
    kTensor,
    kFunction,
    kPlaceholder
  };

  // `wire` is a serialised AttrValue within `file`, which must outlive this.
  AttrValue(std::string_view wire, const Buffer* file) : wire_(wire), file_(file) {}

  // For a list, the kind of its items; kNone for an empty one.
  Kind kind() const;
  bool is_list() const;
  std::string_view wire() const { return wire_; }

  int64_t Int() const;
  double Float() const;
  bool Bool() const;
  std::string_view String() const;
  DataType Type() const;
  Shape ShapeValue() const;
  // A view of the file where the encoding allows. One value for a large shape stays one value.
  Tensor TensorValue() const;
  FunctionRef Function() const;
  // In a function: the name of the function's attribute that this stands for.
  std::string_view Placeholder() const;

  // A tensor of type variant that holds a TensorList.
  struct TensorList {
    DType dtype;
    Shape element_shape;
    std::vector<std::optional<Tensor>> elements;  // Empty where unset.
  };
  TensorList TensorListValue() const;

  Ints IntList() const;
  std::vector<double> FloatList() const;
  std::vector<bool> BoolList() const;
  std::vector<std::string_view> StringList() const;
  std::vector<DataType> TypeList() const;
  std::vector<Shape> ShapeList() const;
  std::vector<FunctionRef> FunctionList() const;

 private:
  std::string_view wire_;
  const Buffer* file_;
};

struct NamedAttr {
  std::string_view name;
  AttrValue value;
};
using Attrs = std::vector<NamedAttr>;

// Null when there is none. Of a repeated name the last counts, as in protobuf.
const AttrValue* FindAttr(const Attrs& attrs, std::string_view name);

struct FunctionRef {
  std::string_view name;
  Attrs attrs;
};

struct NodeDef {
  std::string_view name;
  std::string_view op;
  // "node", "node:1" or "^node"; in a function "argument", "node:output:0" or "^node".
  std::vector<std::string_view> inputs;
  Attrs attrs;
  // The whole serialised NodeDef.
  std::string_view wire;
};

struct FunctionDef {
  std::string_view name;
  std::vector<std::string_view> arguments;
  // The tensor that each result is, in the order of the function's signature.
  std::vector<std::string_view> results;
  // Nodes that must run though no result needs them.
  std::vector<std::string_view> control_results;
  std::vector<NodeDef> nodes;
  // The whole serialised FunctionDef.
  std::string_view wire;
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  std::vector<FunctionDef> functions;
  // The version of TensorFlow's graph format that wrote it; often 0.
  int producer = 0;
};

// Reads a binary GraphDef that lies within `file`, which must outlive the result. Refuses bytes
// that are not one.
GraphDef ReadGraphDef(std::string_view wire, const Buffer* file);

}  // namespace thaw::tf
