#include "core/targets/mslite/model_file.h"

#include <algorithm>
#include <utility>

#include "core/base/diagnostic.h"
#include "core/base/text.h"
#include "core/targets/mslite/emitter.h"
#include "flatbuffers/flatbuffers.h"

namespace thaw::mslite {
namespace {

using Offset = flatbuffers::Offset<void>;

// The runtime chooses by this how it decodes quantised weights.
constexpr std::string_view kVersion = "MindSpore Lite 2.0.0";
constexpr int64_t kMaxFileBytes = INT32_MAX;
// Kernels read weights in place, with vector loads.
constexpr int64_t kWeightAlignment = 64;
// Smaller constants stay among the tables.
constexpr int64_t kMinStreamedBytes = 256;
constexpr size_t kSmallAlignment = 16;

// The slots of the schema's tables, as far as they are written.
namespace meta_graph {
constexpr int kName = 0, kVersion = 1, kInputs = 3, kOutputs = 4, kNodes = 6, kTensors = 7,
              kSubgraphs = 8;
}  // namespace meta_graph
namespace subgraph {
constexpr int kName = 0, kInputs = 1, kOutputs = 2, kNodes = 3, kTensors = 4;
}  // namespace subgraph
namespace cnode {
constexpr int kName = 0, kPrimitive = 2, kInputs = 3, kOutputs = 4, kQuantType = 5;
constexpr int32_t kQuantizedWeights = 4;
}  // namespace cnode
namespace tensor {
constexpr int kNodeType = 0, kDataType = 1, kDims = 2, kFormat = 3, kData = 6, kQuantParams = 7,
              kName = 9;
constexpr int32_t kConstant = 0, kVariable = 2;
constexpr int32_t kListType = 17;
}  // namespace tensor
namespace quant_param {
constexpr int kScale = 0, kZeroPoint = 1, kInited = 6;
}  // namespace quant_param

// One table. What its fields refer to must be built before it.
class Table {
 public:
  explicit Table(flatbuffers::FlatBufferBuilder& builder)
      : builder_(builder), start_(builder.StartTable()) {}

  template <typename T>
  Table& Number(int slot, T value) {
    builder_.AddElement<T>(flatbuffers::FieldIndexToOffset(slot), value, T{});
    return *this;
  }
  Table& Refer(int slot, Offset offset) {
    builder_.AddOffset(flatbuffers::FieldIndexToOffset(slot), offset);
    return *this;
  }
  Offset End() { return {builder_.EndTable(start_)}; }

 private:
  flatbuffers::FlatBufferBuilder& builder_;
  flatbuffers::uoffset_t start_;
};

class Writer {
 public:
  explicit Writer(const Program& program) : program_(program) { builder_.ForceDefaults(true); }

  FileImage Run() && {
    const Offset tensors = Each(program_.slots, &Writer::TensorTable);
    const Offset nodes = Each(program_.steps, &Writer::NodeTable);
    const Offset subgraphs = Each(program_.subgraphs, &Writer::SubgraphTable);
    const Offset name = Text("thaw");
    const Offset version = Text(kVersion);
    const Offset inputs = Vector(program_.subgraphs[0].inputs);
    const Offset outputs = Vector(program_.outputs);
    builder_.Finish(Table(builder_)
                        .Refer(meta_graph::kName, name)
                        .Refer(meta_graph::kVersion, version)
                        .Refer(meta_graph::kInputs, inputs)
                        .Refer(meta_graph::kOutputs, outputs)
                        .Refer(meta_graph::kNodes, nodes)
                        .Refer(meta_graph::kTensors, tensors)
                        .Refer(meta_graph::kSubgraphs, subgraphs)
                        .End(),
                    "MSL2");
    return WithWeights();
  }

 private:
  // A vector of bytes that comes after the tables.
  struct Streamed {
    // Of the field that refers to it, from the end of the tables.
    flatbuffers::uoffset_t field;
    const Slot* slot;
  };

  static void CheckSize(int64_t bytes) {
    if (bytes < kMaxFileBytes) return;
    Refuse(Code::kUnsupportedByTarget, "the model is larger than the 2 GB that a .ms file holds",
           "pass --precision fp16 or --quantize weights, or split the model");
  }

  // A reference is a distance forwards, so it may lead past the end of what the builder holds.
  FileImage WithWeights() {
    std::string tables(reinterpret_cast<const char*>(builder_.GetBufferPointer()),
                       builder_.GetSize());
    FileImage weights;
    for (const auto& [field, slot] : streamed_) {
      const int64_t end = std::ssize(tables) + weights.size();
      constexpr int64_t kLength = sizeof(uint32_t);
      const int64_t padding = -(end + kLength) & (kWeightAlignment - 1);
      const int64_t bytes = slot->data->byte_size();
      CheckSize(end + padding + kLength + bytes);
      const int64_t position = std::ssize(tables) - field;
      flatbuffers::WriteScalar(&tables[position], static_cast<uint32_t>(end + padding - position));
      std::string head(padding + kLength, '\0');
      const uint32_t length = flatbuffers::EndianScalar(static_cast<uint32_t>(bytes));
      std::memcpy(&head[padding], &length, kLength);
      weights.Append(std::move(head), slot->data);
    }
    FileImage image;
    image.Append(std::move(tables));
    image.Append(std::move(weights));
    return image;
  }

  Offset Text(std::string_view text) {
    return builder_.CreateString(text.data(), text.size()).Union();
  }

  template <typename T>
  Offset Vector(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }

  template <typename T>
  Offset Each(const std::vector<T>& items, Offset (Writer::*write)(const T&)) {
    std::vector<Offset> tables;
    for (const T& item : items) {
      // The builder cannot grow past the limit, so it stops well before.
      CheckSize(int64_t{2} * builder_.GetSize());
      tables.push_back((this->*write)(item));
    }
    return Vector(tables);
  }

  Offset QuantParams(const Quantization& quantization) {
    std::vector<Offset> tables;
    for (size_t i = 0; i < quantization.scales.size(); ++i) {
      tables.push_back(
          Table(builder_)
              .Number(quant_param::kScale, quantization.scales[i])
              .Number(quant_param::kZeroPoint, static_cast<int32_t>(quantization.zero_points[i]))
              .Number<uint8_t>(quant_param::kInited, 1)
              .End());
    }
    return Vector(tables);
  }

  Offset TensorTable(const Slot& slot) {
    const Offset name = Text(slot.name);
    const Offset dims = Vector(std::vector<int32_t>(slot.dims.begin(), slot.dims.end()));
    const Offset quant_params = slot.quantization ? QuantParams(*slot.quantization) : Offset();
    const bool is_streamed = slot.data && slot.data->byte_size() >= kMinStreamedBytes;
    Offset data;
    const bool is_list = slot.list != Slot::List::kNo;
    // A list's data are its element type, its elements' rank, and their number.
    const std::optional<Tensor> content =
        is_list ? Tensor::FromInts(DType::kInt32, {3}, Ints{TypeNumber(slot.dtype), 0, 0})
                : slot.data;
    if (content && !is_streamed) {
      const size_t bytes = content->byte_size();
      char* elements = nullptr;
      builder_.ForceVectorAlignment(bytes, 1, kSmallAlignment);
      data = builder_.CreateUninitializedVector(bytes, &elements).Union();
      if (bytes > 0) content->Read(0, content->size(), elements);
    }
    Table table(builder_);
    if (is_streamed) {
      table.Number<uint32_t>(tensor::kData, 0);
      streamed_.push_back({builder_.GetSize(), &slot});
    }
    return table
        .Number(tensor::kNodeType, slot.data || slot.list == Slot::List::kConstant
                                       ? tensor::kConstant
                                       : tensor::kVariable)
        .Number<int32_t>(tensor::kDataType, is_list ? tensor::kListType : TypeNumber(slot.dtype))
        .Refer(tensor::kDims, dims)
        .Number<int32_t>(tensor::kFormat, kNhwc)
        .Refer(tensor::kData, data)
        .Refer(tensor::kQuantParams, quant_params)
        .Refer(tensor::kName, name)
        .End();
  }

  Offset Pairs(const Ints& flat) {
    std::vector<Offset> rows;
    for (size_t i = 0; i + 1 < flat.size(); i += 2) {
      const Offset row = Vector(Ints{flat[i], flat[i + 1]});
      rows.push_back(Table(builder_).Refer(0, row).End());
    }
    const Offset all = Vector(rows);
    return Table(builder_).Refer(0, all).End();
  }

  // Null for a field that lies in the table itself.
  Offset Referent(const Attributes& attributes, std::string_view name, std::string_view kind) {
    if (kind == "i64s") return Vector(attributes.IntList(name));
    if (kind == "pairs") return Pairs(attributes.IntList(name));
    if (kind == "text") return Text(attributes.String(name));
    if (kind != "f32s") return {};
    const std::vector<double>& values = attributes.FloatList(name);
    return Vector(std::vector<float>(values.begin(), values.end()));
  }

  Offset PrimitiveTable(const Attributes& attributes) {
    const Primitive& primitive = PrimitiveNamed(attributes.String("_op"));
    struct Field {
      int slot;
      std::string_view name;
      std::string_view kind;
      Offset referent;
    };
    std::vector<Field> fields;
    std::string_view rest = primitive.fields;
    for (int slot = 0; !rest.empty(); ++slot) {
      const std::string_view field = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(field.size() + 1, rest.size()));
      const std::string_view name = field.substr(0, field.find(':'));
      const std::string_view kind = field.substr(name.size() + 1);
      if (attributes.Has(name))
        fields.push_back({slot, name, kind, Referent(attributes, name, kind)});
    }
    const auto is_field = [](const Attribute& attribute) { return attribute.name()[0] != '_'; };
    if (std::ranges::count_if(attributes.all(), is_field) != std::ssize(fields)) {
      Refuse(Code::kInternal, Cat(primitive.name, " was given a field that it lacks"));
    }
    Table table(builder_);
    for (const auto& [slot, name, kind, referent] : fields) {
      if (kind == "i8") table.Number(slot, static_cast<int8_t>(attributes.Int(name)));
      if (kind == "i32") table.Number(slot, static_cast<int32_t>(attributes.Int(name)));
      if (kind == "i64") table.Number(slot, attributes.Int(name));
      if (kind == "f32") table.Number(slot, static_cast<float>(attributes.Float(name)));
      table.Refer(slot, referent);
    }
    const Offset value = table.End();
    // A union takes two slots.
    return Table(builder_).Number(0, primitive.tag).Refer(1, value).End();
  }

  Offset NodeTable(const Step& step) {
    const Offset name = Text(step.name);
    const Offset primitive = PrimitiveTable(step.attributes);
    const Offset inputs = Vector(step.inputs);
    const Offset outputs = Vector(step.outputs);
    Table table(builder_);
    const auto is_quantized = [&](uint32_t input) {
      return program_.slots[input].data && program_.slots[input].quantization;
    };
    if (std::ranges::any_of(step.inputs, is_quantized)) {
      table.Number(cnode::kQuantType, cnode::kQuantizedWeights);
    }
    return table.Refer(cnode::kName, name)
        .Refer(cnode::kPrimitive, primitive)
        .Refer(cnode::kInputs, inputs)
        .Refer(cnode::kOutputs, outputs)
        .End();
  }

  Offset SubgraphTable(const Subgraph& graph) {
    Indices used = graph.inputs;
    for (const uint32_t index : graph.steps) {
      const Step& step = program_.steps[index];
      used.insert(used.end(), step.inputs.begin(), step.inputs.end());
      used.insert(used.end(), step.outputs.begin(), step.outputs.end());
    }
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    const Offset name = Text(Cat("subgraph_", &graph - program_.subgraphs.data()));
    const Offset inputs = Vector(graph.inputs);
    const Offset outputs = Vector(graph.outputs);
    const Offset nodes = Vector(graph.steps);
    const Offset tensors = Vector(used);
    return Table(builder_)
        .Refer(subgraph::kName, name)
        .Refer(subgraph::kInputs, inputs)
        .Refer(subgraph::kOutputs, outputs)
        .Refer(subgraph::kNodes, nodes)
        .Refer(subgraph::kTensors, tensors)
        .End();
  }

  const Program& program_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Streamed> streamed_;
};

}  // namespace

FileImage LayOut(const Program& program) { return Writer(program).Run(); }

}  // namespace thaw::mslite
