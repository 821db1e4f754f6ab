// Matrix products and Einstein summation.
#include <algorithm>

#include "core/base/text.h"
#include "core/ir/ops/complex.h"
#include "core/tf_parser/contraction.h"
#include "core/tf_parser/forms/wire.h"
#include "core/tf_parser/fused_activation.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Value ProductOf(OpContext& op, Value a, Value b) {
  return MatMul(a, b, op.Bool("transpose_a", false), op.Bool("transpose_b", false));
}

Values MatrixProduct(OpContext& op) { return {ProductOf(op, op.Input(0, 2), op.Input(1, 2))}; }

// Its operands are dense; sparseness is only a hint.
Values SparseMatMul(OpContext& op) {
  return {
      ProductOf(op, Cast(op.Input(0, 2), DType::kFloat32), Cast(op.Input(1, 2), DType::kFloat32))};
}

Values BatchMatMul(OpContext& op) {
  const auto operand = [&](int index, bool adjoint) {
    const Value x = op.Input(index);
    return Cast(adjoint ? Conj(x) : x, op.ElementType("Tout", x.dtype()));
  };
  const bool adjoint_a = op.Bool("adj_x", false);
  const bool adjoint_b = op.Bool("adj_y", false);
  const Value a = operand(0, adjoint_a);
  return {MatMul(a, operand(1, adjoint_b), adjoint_a, adjoint_b)};
}

Values FusedMatMul(OpContext& op) {
  Value y = MatrixProduct(op)[0];
  const AttrValue* fused = op.FindAttr("fused_ops");
  if (fused == nullptr) return {y};
  int argument = 2;
  for (std::string_view name : fused->StringList()) {
    y = name == "BiasAdd" || name == "Add" ? y + op.Input(argument++)
                                           : FusedActivation(op, name, y);
  }
  return {y};
}

void CheckWellFormed(bool holds, std::string_view message) {
  if (!holds) Refuse(Code::kMalformedModel, message);
}

// One term of an equation. A letter is its own label, and the axes of the ellipsis are labelled
// -1, -2, ... from its last, so that they line up as broadcasting has them.
struct Term {
  explicit Term(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      if (text.substr(i).starts_with("...") && !ellipsis) {
        ellipsis = letters.size();
        i += 2;
      } else if (text[i] != ' ') {
        CheckWellFormed(text[i] != '.' && text[i] != ',', "the equation has a stray '.' or ','");
        letters.push_back(static_cast<unsigned char>(text[i]));
      }
    }
  }

  Ints Labels(int64_t ellipsis_rank) const {
    Ints labels = letters;
    const Ints hidden = Iota(-ellipsis_rank, 0);
    if (ellipsis) labels.insert(labels.begin() + *ellipsis, hidden.begin(), hidden.end());
    return labels;
  }

  Ints letters;
  std::optional<int64_t> ellipsis;
};

Values Einsum(OpContext& op) {
  constexpr size_t kLongestEquation = 256;
  const std::string_view equation = op.String("equation");
  const size_t arrow = equation.find("->");
  CheckWellFormed(arrow != std::string_view::npos, "the equation has no '->'");
  op.Require(equation.size() <= kLongestEquation, "has an equation of over 256 characters");
  const std::string_view left = equation.substr(0, arrow);
  const size_t comma = left.find(',');
  std::vector<Term> terms = {Term(left.substr(0, comma))};
  if (comma != std::string_view::npos) terms.emplace_back(left.substr(comma + 1));
  CheckWellFormed(terms.size() == op.input_count(), "the equation needs one term for each input");

  std::vector<Labelled> operands;
  int64_t ellipsis_rank = 0;
  for (int i = 0; i < op.input_count(); ++i) {
    const auto named = static_cast<int>(terms[i].letters.size());
    const Value x = terms[i].ellipsis ? op.Input(i) : op.Input(i, named);
    CheckWellFormed(x.rank() >= named, "the equation names more axes than an input has");
    operands.push_back({x, terms[i].Labels(x.rank() - named)});
    ellipsis_rank = std::max<int64_t>(ellipsis_rank, x.rank() - named);
  }
  const Term result(equation.substr(arrow + 2));
  CheckWellFormed(result.ellipsis || ellipsis_rank == 0, "the equation's result lacks the '...'");
  for (int64_t letter : result.letters) {
    CheckWellFormed(
        Contains(terms.front().letters, letter) || Contains(terms.back().letters, letter),
        "the equation's result has a label that no input has");
  }
  return {Contract(std::move(operands), result.Labels(ellipsis_rank))};
}

Values XlaDot(OpContext& op) {
  const DType dtype = op.ElementType("preferred_element_type", op.Input(0).dtype());
  // The fields of xla.DotDimensionNumbers.
  const std::string_view numbers = op.String("dimension_numbers");
  const Ints inner_a = RepeatedInts(numbers, 1);
  const Ints inner_b = RepeatedInts(numbers, 2);
  const Ints batch_a = RepeatedInts(numbers, 3);
  const Ints batch_b = RepeatedInts(numbers, 4);
  CheckWellFormed(inner_a.size() == inner_b.size() && batch_a.size() == batch_b.size(),
                  "'dimension_numbers' does not pair the axes");
  const int rank_a = op.Input(0).rank();
  const Labelled a = {Cast(op.Input(0), dtype), Iota(0, rank_a)};
  Labelled b = {Cast(op.Input(1), dtype), Iota(rank_a, rank_a + op.Input(1).rank())};
  const auto pair = [&](int64_t axis_a, int64_t axis_b) {
    const int label = a.value.shape().Axis(axis_a);
    b.labels[b.value.shape().Axis(axis_b)] = label;
    return label;
  };
  Ints result;
  for (size_t i = 0; i < inner_a.size(); ++i) pair(inner_a[i], inner_b[i]);
  for (size_t i = 0; i < batch_a.size(); ++i) result.push_back(pair(batch_a[i], batch_b[i]));
  for (int64_t label : a.labels) {
    if (!Contains(b.labels, label)) result.push_back(label);
  }
  for (int64_t label : b.labels) {
    if (label >= rank_a) result.push_back(label);
  }
  return {Contract({a, b}, result)};
}

constexpr Translator kTranslators[] = {
    {"MatMul", MatrixProduct},
    {"SparseMatMul", SparseMatMul},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3", BatchMatMul},
    {"_FusedMatMul", FusedMatMul},
    {.ops = "Einsum XlaEinsum",
     .translate = Einsum,
     .limits = "An operand with `...` needs a known rank."},
    {"XlaDot XlaDotV2", XlaDot},
};

}  // namespace

Translators ProductsTranslators() { return kTranslators; }

}  // namespace thaw::tf
