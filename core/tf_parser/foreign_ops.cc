#include "core/tf_parser/foreign_ops.h"

#include <algorithm>
#include <unordered_map>

#include "core/tf_parser/declared_type.h"
#include "core/tf_parser/registry.h"

namespace thaw::tf {
namespace {

struct ForeignOp {
  std::string_view ops;
  std::string_view outputs;
  // For each output, the attribute that is its type, and its shape beside the first input's: the
  // same (=), of the same rank (~) or one less (|), or without the last axis (<) or two (,).
  std::string_view types;
  // The attribute that, if false, makes the outputs after the first empty vectors.
  std::string_view switch_attr;
};

constexpr ForeignOp kForeignOps[] = {
    {"BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 "
     "BesselK1e BesselY0 BesselY1 Cholesky Dawsn Digamma Erfinv Expint FresnelCos FresnelSin "
     "Lgamma MatrixExponential MatrixInverse MatrixLogarithm MatrixSquareRoot Ndtri RandomShuffle "
     "Spence",
     "", "T="},
    {"MatrixSolve MatrixSolveLs MatrixTriangularSolve", "", "T~"},
    {"MatrixDeterminant", "", "T,"},
    {"SelfAdjointEigV2 BatchSelfAdjointEigV2", "e v", "T< T=", "compute_v"},
    {"Eig", "e v", "Tout< Tout=", "compute_v"},
    {"Svd BatchSvd", "s u v", "T| T~ T~", "compute_uv"},
    {"Qr", "q r", "T~ T~"},
    {"Lu", "lu p", "T= output_idx_type<"},
    {"ApproxTopK", "values indices", "T~"},
    {"IsotonicRegression", "output segments", "output_dtype="},
    {"FractionalAvgPool FractionalMaxPool", "output row_pooling_sequence col_pooling_sequence",
     "T~"},
    {"CTCLossV2", "loss gradient"},
    {"DecodeProtoV2", "sizes values*output_types"},
    {"DenseCountSparseOutput RaggedCountSparseOutput SparseCountSparseOutput",
     "output_indices output_values output_dense_shape"},
    {"DenseToSparseSetOperation SparseToSparseSetOperation",
     "result_indices result_values result_shape"},
    {"DeserializeManySparse DeserializeSparse", "sparse_indices sparse_values sparse_shape"},
    {"GenerateBoundingBoxProposals", "rois roi_probabilities"},
    {"NearestNeighbors", "nearest_center_indices nearest_center_distances"},
    {"RaggedCross", "output_values output_row_splits"},
    {"RaggedFillEmptyRows",
     "output_value_rowids output_values empty_row_indicator reverse_index_map"},
    {"SparseAdd", "sum_indices sum_values sum_shape"},
    {"SparseCross SparseCrossHashed SparseCrossV2 SparseReduceMaxSparse SparseReduceSumSparse",
     "output_indices output_values output_shape"},
    {"SparseSparseMaximum SparseSparseMinimum", "output_indices output_values"},
    {"SparseSplit", "output_indices*num_split output_values*num_split output_shape*num_split"},
    {"StatelessSampleDistortedBoundingBox", "begin size bboxes"},
    {"UnicodeDecode", "row_splits char_values"},
    {"UnicodeDecodeWithOffsets", "row_splits char_values char_to_byte_starts"},
};

const ForeignOp& Find(std::string_view op) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const ForeignOp*> by_name;
    for (const ForeignOp& entry : kForeignOps) {
      for (const std::string_view name : Words(entry.ops)) by_name[name] = &entry;
    }
    return by_name;
  }();
  static constexpr ForeignOp kUnknown;
  const auto found = kByName.find(op);
  return found == kByName.end() ? kUnknown : *found->second;
}

DType ElementType(const Attrs& attrs, std::string_view name, int position = 0) {
  const AttrValue* attr = FindAttr(attrs, name);
  if (attr == nullptr || attr->kind() != AttrValue::Kind::kType) return DType::kUnknown;
  if (!attr->is_list()) return attr->Type().element();
  const std::vector<DataType> types = attr->TypeList();
  return position < std::ssize(types) ? types[position].element() : DType::kUnknown;
}

Shape ShapeBeside(const Shape& operand, char rule) {
  const int dropped = rule == '<' ? 1 : (rule == ',' ? 2 : 0);
  if (!operand.has_rank() || operand.rank() < dropped) return {};
  if (rule == '~') return Shape::OfRank(operand.rank());
  if (rule == '|') return Shape::OfRank(std::max(operand.rank() - 1, 0));
  return Dims(operand.dims().begin(), operand.dims().end() - dropped);
}

Type KnownType(std::string_view op, int output, const Attrs& attrs, const Type& operand) {
  if (op.ends_with("If") || op.ends_with("Case")) return {ElementType(attrs, "Tout", output)};
  const ForeignOp& known = Find(op);
  const std::vector<std::string_view> rules = Words(known.types);
  if (output >= std::ssize(rules)) return {};
  const std::string_view rule = rules[output];
  const AttrValue* is_on = FindAttr(attrs, known.switch_attr);
  const bool is_empty = output > 0 && is_on != nullptr && !is_on->Bool();
  return {ElementType(attrs, rule.substr(0, rule.size() - 1)),
          is_empty ? Shape() : ShapeBeside(operand.shape, rule.back())};
}

}  // namespace

std::string_view ForeignOutputNames(std::string_view op) { return Find(op).outputs; }

bool HasUnclearOutputs(const FlowGraph& function, int index) {
  const FlowNode& node = function[index];
  if (node.translator != nullptr || !ForeignOutputNames(node.def->op).empty()) return false;
  const AttrValue* shapes = FindAttr(node.def->attrs, "_output_shapes");
  if (shapes != nullptr && std::ssize(shapes->ShapeList()) > std::max(node.output_count, 1)) {
    return true;
  }
  std::string_view argument;
  for (int user = 0; user < function.size(); ++user) {
    if (function[user].def == nullptr) continue;
    for (const std::string_view input : function[user].def->inputs) {
      if (input.substr(0, input.find(':')) != node.def->name) continue;
      const std::string_view used = ParseTensorName(input).node;
      if (!argument.empty() && used != argument) return true;
      argument = used;
    }
  }
  return false;
}

Type ForeignType(const FlowGraph& graph, Edge tensor, const Attrs& attrs, const Type& operand,
                 bool trusts_sizes) {
  Type type = KnownType(graph[tensor.node].def->op, tensor.output, attrs, operand);
  if (type.dtype == DType::kUnknown) type.dtype = graph.TypeExpectedOf(tensor);
  Shape declared = DeclaredType(graph, tensor).shape;
  if (declared.has_rank() && !trusts_sizes) declared = Shape::OfRank(declared.rank());
  type.shape = Unify(type.shape, declared);
  return type;
}

}  // namespace thaw::tf
