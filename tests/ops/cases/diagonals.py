"""Ops on the diagonals of matrices."""

from tests.ops.case import INDEX_TYPES, case


class Band:
    """Matrices, and a band of their diagonals as the op's version allows."""

    def __init__(self, d):
        self.shape = d.shape(rank=(2, 4), empty=False)
        self.shape[0] *= len(self.shape) == 2 or d.bool(0.9)
        self.rows, self.columns = self.shape[-2:]
        self.arguments = {}
        low = high = 0
        if d.name.endswith(("V2", "V3")):
            low, high = sorted(d.ints(2, 1 - self.rows, self.columns - 1))
            self.arguments["k"] = d.arg(
                [low, high] if low < high else d.choice(low, [low], [low] * 2)
            )
        if d.name.endswith("V3"):
            self.arguments["align"] = d.choice(
                "RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"
            )
        length = min(self.rows + min(high, 0), self.columns - max(low, 0))
        self.packed_shape = self.shape[:-2] + [high - low + 1] * (low < high) + [length]


@case("Diag", tolerance=0)
def diag(d):
    return d.op(diagonal=d.tensor(d.dtype(), d.shape(rank=(1, 3), high=3)))


@case("DiagPart", tolerance=0)
def diag_part(d):
    return d.op(input=d.tensor(d.dtype(), d.shape(rank=(1, 3), high=3) * 2))


@case("MatrixBandPart", tolerance=0)
@case("BatchMatrixBandPart", tolerance=0, producer=13)
def band_part(d):
    shape, index_type = d.shape(rank=(2, 4)), d.dtype(*INDEX_TYPES)
    lower, upper = (d.arg(d.int(-2, size), index_type) for size in shape[-2:])
    return d.op(input=d.tensor(d.dtype(), shape), num_lower=lower, num_upper=upper)


@case("MatrixDiag MatrixDiagV2 MatrixDiagV3", tolerance=0)
@case("BatchMatrixDiag", tolerance=0, producer=13)
def matrix_diag(d):
    dtype, band = d.dtype(), Band(d)
    if band.arguments:
        band.arguments["num_rows"] = d.arg(d.choice(-1, band.rows))
        band.arguments["num_cols"] = d.arg(d.choice(-1, band.columns))
        band.arguments["padding_value"] = d.arg(d.values(dtype, []), dtype)
    return d.op(diagonal=d.tensor(dtype, band.packed_shape), **band.arguments)


@case("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", tolerance=0)
@case("BatchMatrixDiagPart", tolerance=0, producer=13)
def matrix_diag_part(d):
    dtype, band = d.dtype(), Band(d)
    if band.arguments:
        band.arguments["padding_value"] = d.arg(d.values(dtype, []), dtype)
    return d.op(input=d.tensor(dtype, band.shape), **band.arguments)


@case("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", tolerance=0)
@case("BatchMatrixSetDiag", tolerance=0, producer=13)
def matrix_set_diag(d):
    dtype, band = d.dtype(), Band(d)
    diagonal = d.tensor(dtype, band.packed_shape)
    return d.op(input=d.tensor(dtype, band.shape), diagonal=diagonal, **band.arguments)
