// Solving and factoring. Each step of an algorithm updates all matrices of a batch as a whole.
#include "core/ir/formulas.h"
#include "core/ir/ops/complex.h"
#include "core/ir/repeat.h"
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Value Flipped(Value matrices) {
  return MoveAxis(matrices, matrices.rank() - 1, matrices.rank() - 2);
}

// The square matrices of input 0, or their adjoints if the node says so.
Value Matrices(OpContext& op) {
  const Value a = Widened(op.Input(0));
  Shape square = a.shape();
  square[-1] = square[-2] = Unify(a.dim(-1), a.dim(-2));
  WithShape(a, square);
  return op.Bool("adjoint", false) ? Flipped(Conj(a)) : a;
}

// These keep their axis, so that they broadcast against the matrices.
Value Row(Value matrices, Value index) { return Gather(matrices, Unsqueeze(index, {0}), -2); }
Value Column(Value matrices, Value index) { return Gather(matrices, Unsqueeze(index, {0}), -1); }
Value RowNumbers(Value matrices) { return Unsqueeze(Range(0, DimOf(matrices, -2)), {1}); }

struct Elimination {
  Value reduced;
  // A column whose product is the determinant.
  Value pivots;
};

// Gauss-Jordan elimination with partial pivoting, which turns [a | b] into [I | inverse(a) b].
// With `skips_zeros`, a singular matrix has a pivot of zero and no NaN.
Elimination Eliminate(Value augmented, bool skips_zeros) {
  const Value rows = RowNumbers(augmented);
  const Value ones = Expand(ScalarLike(augmented, 1), {ShapeOf(augmented, 0, -1), 1});
  const Values last =
      Repeat(DimOf(augmented, -2), {augmented, ones}, [&](Value k, const Values& state) -> Values {
        const Value here = Equal(rows, k);
        const Value best =
            ArgMax(Select(Less(rows, k), -1, Magnitude(Column(state[0], k))), -2, true);
        const Value order = Select(here, best, Select(Equal(rows, best), k, rows));
        const Value swapped = GatherElements(state[0], Expand(order, ShapeOf(augmented)), -2);
        const Value column = Column(swapped, k);
        const Value pivot = Row(column, k);
        const Value row =
            Row(swapped, k) / (skips_zeros ? Select(Equal(pivot, 0), 1, pivot) : pivot);
        return {
            WithShape(Select(here, row, swapped - column * row), augmented.shape()),
            WithShape(Select(here, Select(Equal(best, k), pivot, -pivot), state[1]), ones.shape())};
      });
  return {last[0], last[1]};
}

Value Solve(Value a, Value b) {
  const Value reduced = Eliminate(Concat({a, b}, -1), /*skips_zeros=*/false).reduced;
  return WithShape(SliceAxis(reduced, -1, DimOf(a, -1), kToEnd), b.shape());
}

Values MatrixSolve(OpContext& op) {
  const Value a = Matrices(op);
  return {Cast(Solve(a, Widened(op.Input(1, a.rank()))), op.Input(0).dtype())};
}

Values MatrixInverse(OpContext& op) {
  const Value a = Matrices(op);
  const Value rows = RowNumbers(a);
  const Value identity = Select(Equal(rows, Flipped(rows)), ScalarLike(a, 1), 0);
  return {Cast(Solve(a, Expand(identity, ShapeOf(a))), op.Input(0).dtype())};
}

Value Pivots(OpContext& op) { return Eliminate(Matrices(op), /*skips_zeros=*/true).pivots; }

Values MatrixDeterminant(OpContext& op) {
  return {Cast(ReduceProd(Pivots(op), {-2, -1}), op.Input(0).dtype())};
}

Values LogMatrixDeterminant(OpContext& op) {
  const Value pivots = Pivots(op);
  const DType dtype = op.Input(0).dtype();
  const Value logarithm = ReduceSum(Log(Magnitude(pivots)), {-2, -1});
  return {Cast(ReduceProd(Sign(pivots), {-2, -1}), dtype), AsType(logarithm, dtype)};
}

// Substitution, column by column. The other triangle may hold anything.
Values MatrixTriangularSolve(OpContext& op) {
  const Value a = Matrices(op);
  const bool lower = op.Bool("lower", true) != op.Bool("adjoint", false);
  const Value b = Expand(Widened(op.Input(1)), {ShapeOf(a, 0, -1), 1});
  const Value rows = RowNumbers(a);
  const Value n = DimOf(a, -1);
  const Values solved = Repeat(n, {b}, [&](Value step, const Values& state) -> Values {
    const Value k = lower ? step : n - 1 - step;
    const Value column = Column(a, k);
    const Value row = Row(state[0], k) / Row(column, k);
    const Value rest =
        Select(lower ? Greater(rows, k) : Less(rows, k), state[0] - column * row, state[0]);
    return {WithShape(Select(Equal(rows, k), row, rest), b.shape())};
  });
  return {Cast(solved[0], op.Input(0).dtype())};
}

// Reads the lower triangle alone.
Values Cholesky(OpContext& op) {
  const Value a = Matrices(op);
  const Value rows = RowNumbers(a);
  const Value columns = Flipped(rows);
  const Value factor = Repeat(DimOf(a, -1), {a}, [&](Value k, const Values& state) -> Values {
    const Value raw = Column(state[0], k);
    const Value pivot = Real(Row(raw, k));
    const Value column =
        Select(Equal(rows, k), AsType(pivot, a.dtype()), raw) / AsType(Sqrt(pivot), a.dtype());
    const Value rest =
        Select(Greater(columns, k), state[0] - column * Flipped(Conj(column)), state[0]);
    return {WithShape(Select(Equal(columns, k), column, rest), a.shape())};
  })[0];
  // A matrix that is not positive definite leaves NaN in the last corner, and gives it everywhere.
  const Value corner =
      Slice(Real(factor), {-1, -1}, {kToEnd, kToEnd}, {a.rank() - 2, a.rank() - 1});
  const Value result = Select(Less(rows, columns), 0, Select(IsNan(corner), kNotANumber, factor));
  return {Cast(WithShape(result, a.shape()), op.Input(0).dtype())};
}

constexpr std::string_view kSingular =
    "A singular matrix gives infinities or NaN, where TensorFlow fails the run.";

constexpr Translator kTranslators[] = {
    {.ops = "MatrixInverse BatchMatrixInverse", .translate = MatrixInverse, .limits = kSingular},
    {.ops = "MatrixSolve", .translate = MatrixSolve, .limits = kSingular},
    {"MatrixTriangularSolve", MatrixTriangularSolve},
    {"MatrixDeterminant", MatrixDeterminant},
    {"LogMatrixDeterminant", LogMatrixDeterminant, "sign log_abs_determinant"},
    {"Cholesky", Cholesky},
};

}  // namespace

Translators LinearAlgebraTranslators() { return kTranslators; }

}  // namespace thaw::tf
