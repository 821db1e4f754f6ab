// Ops on the diagonals of matrices. Diagonal d holds the elements whose column less row is d.
#include "core/tf_parser/coordinates.h"
#include "core/tf_parser/elements.h"
#include "core/tf_parser/translator.h"

namespace thaw::tf {
namespace {

Value DiagonalNumbers(Value rows, Value columns) {
  return Range(0, columns) - Unsqueeze(Range(0, rows), {1});
}

Values Diag(OpContext& op) {
  const Value x = op.Input(0);
  const Value on_diagonal = Equal(DiagonalNumbers(SizeOf(x), SizeOf(x)), 0);
  return {Reshape(Select(on_diagonal, Flatten(x), ZeroLike(x)), {ShapeOf(x), ShapeOf(x)})};
}

Values DiagPart(OpContext& op) {
  const Value x = op.Input(0);
  const Value shape = SliceAxis(ShapeOf(x), 0, 0, RankOf(x) / 2);
  const Value side = Volume(shape);
  return {Reshape(Gather(Flatten(x), Range(0, side) * (side + 1)), shape)};
}

Values MatrixBandPart(OpContext& op) {
  const Value x = op.Input(0);
  const Value rows = DimOf(x, -2);
  const Value columns = DimOf(x, -1);
  const Value diagonals = DiagonalNumbers(rows, columns);
  // A negative count keeps the whole triangle.
  const Value below = Int64Scalar(op.Input(1));
  const Value above = Int64Scalar(op.Input(2));
  const Value inside = And(Or(Less(below, 0), GreaterEqual(diagonals, -below)),
                           Or(Less(above, 0), LessEqual(diagonals, above)));
  return {Select(inside, x, ZeroLike(x))};
}

// The diagonals from `lowest` to `highest`. Packed, each is a row, from the highest down, and is
// padded to the length of the longest. A band of one diagonal is packed without the axis of rows.
class Band {
 public:
  // The first versions of these ops have no input `k`, and mean the main diagonal.
  Band(OpContext& op, int k_input) {
    const Value k = op.input_count() > k_input ? Int64(Flatten(op.Input(k_input))) : op.Vector({0});
    lowest_ = At(k, 0);
    highest_ = At(k, -1);
    count_ = k.dim(0) == 1 ? op.Scalar(DType::kInt64, 1) : highest_ - lowest_ + 1;
    const std::string_view align =
        op.op().ends_with("V3") ? op.String("align", "RIGHT_LEFT") : "LEFT_LEFT";
    pads_upper_in_front_ = align.starts_with("RIGHT");
    pads_lower_in_front_ = align.ends_with("RIGHT");
  }

  Value lowest() const { return lowest_; }
  Value highest() const { return highest_; }
  Value Holds(Value diagonals) const {
    return And(GreaterEqual(diagonals, lowest_), LessEqual(diagonals, highest_));
  }

  // Matrices of that size with the packed band, and `fill` elsewhere.
  Value Unpack(Value packed, Value rows, Value columns, Value fill) const {
    const Value length = DimOf(packed, -1);
    const Value batch = SliceAxis(ShapeOf(packed), 0, 0, -Min(count_, 2));
    const Value diagonals = DiagonalNumbers(rows, columns);
    const Value along = Range(0, columns) - Max(diagonals, 0);
    const Value sources = (highest_ - diagonals) * length + Lead(diagonals, rows, columns) + along;
    return Pick(Reshape(packed, {batch, count_ * length}), Holds(diagonals), sources, fill);
  }

  Value Pack(Value matrices, Value fill) const {
    const Value rows = DimOf(matrices, -2);
    const Value columns = DimOf(matrices, -1);
    const Value batch = ShapeOf(matrices, 0, -2);
    const Value diagonals = Unsqueeze(highest_ - Range(0, count_), {1});
    const Value along = Range(0, Longest(rows, columns)) - Lead(diagonals, rows, columns);
    const Value exists = And(GreaterEqual(along, 0), Less(along, Length(diagonals, rows, columns)));
    const Value sources = (along - Min(diagonals, 0)) * columns + along + Max(diagonals, 0);
    const Value packed = Pick(Reshape(matrices, {batch, rows * columns}), exists, sources, fill);
    return Reshape(packed, {batch, SliceAxis(ShapeOf(sources), 0, -Min(count_, 2), kToEnd)});
  }

 private:
  static Value Length(Value diagonals, Value rows, Value columns) {
    return Min(rows + Min(diagonals, 0), columns - Max(diagonals, 0));
  }

  // Along the last axis: the elements at `sources` where `exists`, and `fill` elsewhere.
  static Value Pick(Value x, Value exists, Value sources, Value fill) {
    return Gather(Pad(x, {0}, {1}, {-1}, fill), Select(exists, sources, -1), -1);
  }

  Value Longest(Value rows, Value columns) const {
    return Min(rows + Min(highest_, 0), columns - Max(lowest_, 0));
  }

  // The padding in front of each packed diagonal.
  Value Lead(Value diagonals, Value rows, Value columns) const {
    if (!pads_upper_in_front_ && !pads_lower_in_front_) return ZeroLike(diagonals);
    const Value spare = Longest(rows, columns) - Length(diagonals, rows, columns);
    if (pads_upper_in_front_ && pads_lower_in_front_) return spare;
    return Select(pads_upper_in_front_ ? Greater(diagonals, 0) : Less(diagonals, 0), spare, 0);
  }

  Value lowest_;
  Value highest_;
  Value count_;
  bool pads_upper_in_front_ = false;
  bool pads_lower_in_front_ = false;
};

Values MatrixDiag(OpContext& op) {
  const Value packed = op.Input(0);
  const Value length = DimOf(packed, -1);
  const Band band(op, 1);
  if (op.input_count() == 1) return {band.Unpack(packed, length, length, ZeroLike(packed))};
  // A size of -1 is the least that holds the band; with both at -1, the matrix is square.
  const Value rows = Int64Scalar(op.Input(2));
  const Value columns = Int64Scalar(op.Input(3));
  const Value least_rows = length - Min(band.highest(), 0);
  const Value least_columns = length + Max(band.lowest(), 0);
  const Value side = Select(Less(Max(rows, columns), 0), Max(least_rows, least_columns), 0);
  return {band.Unpack(packed, Max(Max(rows, least_rows), side),
                      Max(Max(columns, least_columns), side), op.Input(4, 0))};
}

Values MatrixDiagPart(OpContext& op) {
  const Value x = op.Input(0);
  return {Band(op, 1).Pack(x, op.input_count() == 1 ? ZeroLike(x) : op.Input(2, 0))};
}

Values MatrixSetDiag(OpContext& op) {
  const Value x = op.Input(0);
  const Value rows = DimOf(x, -2);
  const Value columns = DimOf(x, -1);
  const Band band(op, 2);
  const Value unpacked = band.Unpack(op.Input(1), rows, columns, ZeroLike(x));
  return {WithShape(Select(band.Holds(DiagonalNumbers(rows, columns)), unpacked, x), x.shape())};
}

constexpr Translator kTable[] = {
    {.ops = "Diag", .translate = Diag},
    {.ops = "DiagPart", .translate = DiagPart},
    {.ops = "MatrixBandPart BatchMatrixBandPart", .translate = MatrixBandPart},
    {.ops = "MatrixDiag MatrixDiagV2 MatrixDiagV3 BatchMatrixDiag", .translate = MatrixDiag},
    {.ops = "MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 BatchMatrixDiagPart",
     .translate = MatrixDiagPart},
    {.ops = "MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 BatchMatrixSetDiag",
     .translate = MatrixSetDiag},
};

}  // namespace

Translators DiagonalsTranslators() { return kTable; }

}  // namespace thaw::tf
