// Ops by which a graph fetches its own input or saves itself. A converted model starts after the
// first kind, and is never in need of the second.
#include <array>

#include "core/base/text.h"
#include "core/ir/opaque.h"
#include "core/tf_parser/importer.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

// Refuses the node, but with results of known types: the rest of the graph is then still checked,
// and --inputs can cut there.
Values StartAfter(OpContext& op, const Types& types, std::string_view what_it_does) {
  std::vector<std::string> tensors;
  for (int i = 0; i < std::ssize(types); ++i) {
    if (op.IsUsed(i)) tensors.push_back(Cat(op.importer().QualifiedName(), ":", i));
  }
  std::string_view what_to_skip = "it";
  if (std::vector<std::string> later = op.importer().TensorsAfterBody(); !later.empty()) {
    tensors = std::move(later);
    what_to_skip = "the branch or loop that holds it";
  }
  const Diagnostic cause = {
      .code = Code::kInputPipeline,
      .message = Cat("it ", what_it_does, ", which a converted model cannot do"),
      .remedy =
          Cat("start the model after ", what_to_skip, ": --inputs '", Join(tensors, ","), "'")};
  return MakeOpaque(op.module(), cause, {}, types).outputs();
}

std::vector<DataType> TypesOf(const OpContext& op, std::string_view name) {
  const AttrValue* types = op.FindAttr(name);
  return types == nullptr ? std::vector<DataType>() : types->TypeList();
}

// `shape` behind a leading axis of unknown size.
Shape Batched(const Shape& shape) {
  if (!shape.has_rank()) return {};
  Dims dims = shape.dims();
  dims.insert(dims.begin(), Dim());
  return dims;
}

Values ParseExample(OpContext& op) {
  const bool is_single =
      op.op() == "ParseSingleExample" || (op.RawInput(0).has_rank() && op.RawInput(0).rank() == 0);
  const int64_t rank = is_single ? 1 : 2;
  const std::vector<DataType> sparse = TypesOf(op, "sparse_types");
  Types types(sparse.size(), {.dtype = DType::kInt64, .shape = Shape::Of({-1, rank})});
  const auto add_vectors = [&](const std::vector<DataType>& dtypes) {
    for (const DataType dtype : dtypes)
      types.push_back({.dtype = dtype.element(), .shape = Shape::OfRank(1)});
  };
  add_vectors(sparse);
  types.insert(types.end(), sparse.size(), {.dtype = DType::kInt64, .shape = Shape::Of({rank})});
  const std::vector<DataType> dense = TypesOf(op, "Tdense");
  const std::vector<Shape> shapes =
      dense.empty() ? std::vector<Shape>() : op.Attr("dense_shapes").ShapeList();
  for (size_t i = 0; i < std::min(dense.size(), shapes.size()); ++i) {
    types.push_back(
        {.dtype = dense[i].element(), .shape = is_single ? shapes[i] : Batched(shapes[i])});
  }
  add_vectors(TypesOf(op, "ragged_value_types"));
  add_vectors(TypesOf(op, "ragged_split_types"));
  return StartAfter(op, types, "parses tf.Example records");
}

Values ParseSequenceExample(OpContext& op) {
  const bool is_old = op.op() == "ParseSingleSequenceExample";
  const bool is_single = is_old || (op.RawInput(0).has_rank() && op.RawInput(0).rank() == 0);
  Types types;
  const auto add_vectors = [&](std::string_view dtypes) {
    for (const DataType dtype : TypesOf(op, dtypes))
      types.push_back({.dtype = dtype.element(), .shape = Shape::OfRank(1)});
  };
  // The context, and then the feature lists, which have one more axis for the steps.
  for (const std::string_view part : {"context", "feature_list"}) {
    const bool has_steps = part != "context";
    const int64_t rank = (is_single ? 1 : 2) + (has_steps ? 1 : 0);
    const size_t sparse = TypesOf(op, Cat(part, "_sparse_types")).size();
    types.insert(types.end(), sparse, {.dtype = DType::kInt64, .shape = Shape::Of({-1, rank})});
    add_vectors(Cat(part, "_sparse_types"));
    types.insert(types.end(), sparse, {.dtype = DType::kInt64, .shape = Shape::Of({rank})});
    const std::vector<DataType> dense =
        TypesOf(op, has_steps ? "feature_list_dense_types" : "Tcontext_dense");
    const std::vector<Shape> shapes =
        dense.empty() ? std::vector<Shape>() : op.Attr(Cat(part, "_dense_shapes")).ShapeList();
    for (size_t i = 0; i < std::min(dense.size(), shapes.size()); ++i) {
      const Shape shape = has_steps ? Batched(shapes[i]) : shapes[i];
      types.push_back({.dtype = dense[i].element(), .shape = is_single ? shape : Batched(shape)});
    }
    if (has_steps && !is_old) {
      types.insert(types.end(), dense.size(),
                   {.dtype = DType::kInt64, .shape = Shape::OfRank(is_single ? 0 : 1)});
    }
    add_vectors(Cat(part, "_ragged_value_types"));
    add_vectors(Cat(part, "_ragged_split_types"));
  }
  add_vectors("feature_list_ragged_split_types");
  return StartAfter(op, types, "parses tf.SequenceExample records");
}

Values NextElement(OpContext& op) {
  const std::vector<DataType> dtypes =
      TypesOf(op, op.op().starts_with("Queue") ? "component_types" : "output_types");
  Types types;
  for (const DataType dtype : dtypes) {
    types.push_back({.dtype = dtype.element(),
                     .shape = op.importer().DeclaredType(static_cast<int>(types.size())).shape});
  }
  return StartAfter(op, types, "takes its input from a queue or a data set");
}

Values DecodeImage(OpContext& op) {
  const int64_t channels = op.Int("channels", 0);
  Shape shape = Shape::Of({-1, -1, channels == 0 ? -1 : channels});
  if (op.op() == "DecodeGif") shape = Shape::Of({-1, -1, -1, 3});
  if (op.op() == "DecodeImage" && op.Bool("expand_animations", true)) shape = {};
  return StartAfter(op, {{.dtype = op.ElementType("dtype", DType::kUInt8), .shape = shape}},
                    "decodes an image file");
}

Values DecodeWav(OpContext& op) {
  const Shape shape = Shape::Of({op.Int("desired_samples", -1), op.Int("desired_channels", -1)});
  return StartAfter(op,
                    {{.dtype = DType::kFloat32, .shape = shape},
                     {.dtype = DType::kInt32, .shape = Shape::Scalar()}},
                    "decodes a sound file");
}

Values DecodeRaw(OpContext& op) {
  const Value bytes = op.RawInput(0);
  return StartAfter(op,
                    {{.dtype = op.ElementType("out_type"),
                      .shape = bytes.has_rank() ? Shape::OfRank(bytes.rank() + 1) : Shape()}},
                    "decodes raw bytes");
}

Values DecodeCsv(OpContext& op) {
  Types types;
  for (const DataType dtype : TypesOf(op, "OUT_TYPE"))
    types.push_back({.dtype = dtype.element(), .shape = op.RawInput(0).shape()});
  return StartAfter(op, types, "parses CSV records");
}

// Stands behind a node that is refused, or cut off.
Values Source(OpContext& op) { return StartAfter(op, Types(1), "holds a queue or a data set"); }

// Nothing that computes needs these, so they go with the rest of what is unused.
Values Saving(OpContext& /*op*/) {
  Refuse(Code::kUnsupportedOp, "it reads or writes files, which a converted model cannot do",
         "leave it out of --outputs; thaw restores variables by itself");
}

constexpr std::string_view kCutAfter = "cut off: the refusal names the tensors to give to --inputs";

constexpr std::array kTranslators = std::to_array<Translator>({
    {.ops = "ParseExample",
     .translate = ParseExample,
     .outputs = "sparse_indices*Nsparse sparse_values*sparse_types sparse_shapes*Nsparse "
                "dense_values*Tdense",
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "ParseSingleExample",
     .translate = ParseExample,
     .outputs = "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse "
                "dense_values*Tdense",
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "ParseExampleV2",
     .translate = ParseExample,
     .outputs = "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse "
                "dense_values*Tdense "
                "ragged_values*ragged_value_types ragged_row_splits*ragged_split_types",
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "ParseSingleSequenceExample",
     .translate = ParseSequenceExample,
     .outputs = "context_sparse_indices*Ncontext_sparse context_sparse_values*context_sparse_types "
                "context_sparse_shapes*Ncontext_sparse context_dense_values*Tcontext_dense "
                "feature_list_sparse_indices*Nfeature_list_sparse "
                "feature_list_sparse_values*feature_list_sparse_types "
                "feature_list_sparse_shapes*Nfeature_list_sparse "
                "feature_list_dense_values*feature_list_dense_types",
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "ParseSequenceExampleV2",
     .translate = ParseSequenceExample,
     .outputs = "context_sparse_indices*Ncontext_sparse context_sparse_values*context_sparse_types "
                "context_sparse_shapes*Ncontext_sparse context_dense_values*Tcontext_dense "
                "context_ragged_values*context_ragged_value_types "
                "context_ragged_row_splits*context_ragged_split_types "
                "feature_list_sparse_indices*Nfeature_list_sparse "
                "feature_list_sparse_values*feature_list_sparse_types "
                "feature_list_sparse_shapes*Nfeature_list_sparse "
                "feature_list_dense_values*feature_list_dense_types "
                "feature_list_dense_lengths*Nfeature_list_dense "
                "feature_list_ragged_values*feature_list_ragged_value_types "
                "feature_list_ragged_outer_splits*feature_list_ragged_split_types "
                "feature_list_ragged_inner_splits*feature_list_ragged_split_types",
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "IteratorGetNext IteratorGetNextSync QueueDequeue QueueDequeueV2 QueueDequeueMany "
            "QueueDequeueManyV2 "
            "QueueDequeueUpTo QueueDequeueUpToV2",
     .translate = NextElement,
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "FIFOQueue FIFOQueueV2 Iterator IteratorV2 OneShotIterator",
     .translate = Source,
     .limits = "cut off with the node that takes elements from it"},
    {.ops = "DecodeImage DecodeJpeg DecodePng DecodeBmp DecodeGif",
     .translate = DecodeImage,
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "DecodeWav",
     .translate = DecodeWav,
     .outputs = "audio sample_rate",
     .limits = kCutAfter,
     .takes_unknown = true},
    {.ops = "DecodeRaw", .translate = DecodeRaw, .limits = kCutAfter, .takes_unknown = true},
    {.ops = "DecodeCSV", .translate = DecodeCsv, .limits = kCutAfter, .takes_unknown = true},
    {.ops = "SaveV2 RestoreV2 MergeV2Checkpoints ShardedFilename",
     .translate = Saving,
     .limits = "part of a saver, which is left out; refused if an output needs it"},
    {.ops = "ReadFile WriteFile",
     .limits = "a converted model cannot read or write files",
     .remedy = "cut it off with --inputs or --outputs"},
});

}  // namespace

Translators PipelinesTranslators() { return kTranslators; }

}  // namespace thaw::tf
