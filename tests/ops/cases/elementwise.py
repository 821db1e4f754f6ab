"""Arithmetic, comparisons, casts and activations."""

import numpy as np
import tensorflow as tf

from tests.ops.case import COMPLEX, FLOATS, INDEX_TYPES, NUMBERS, REALS, case, raw

WIDE_FLOATS = (tf.float32, tf.float64)


def operands(d, dtype, **options):
    return [d.tensor(dtype, shape, **options) for shape in d.broadcastable()]


@case("Floor Ceil Rint IsNan IsInf IsFinite Invert Neg Abs", tolerance=0)
def exact_unary(d):
    return d.op(x=d.tensor(d.dtype(), d.shape()))


@case("Round", tolerance=0)
def rounding(d):
    return d.op(x=d.tensor(d.dtype(*FLOATS), d.shape()))


@case("Round", refused="use tf.round")
def rounding_integers(d):
    return d.op(x=d.tensor(d.dtype(*INDEX_TYPES), d.shape()))


@case(
    "Sign Sqrt Rsqrt Square Exp Log Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh "
    "Erf Erfc Sigmoid Reciprocal Inv Expm1 Log1p Lgamma Digamma"
)
def unary(d):
    dtype = d.dtype()
    values = d.values(dtype, d.shape())
    if dtype.is_complex:
        # Off the axes, where the poles and the cuts are.
        values = values + (0.013 + 0.017j)
    return d.op(x=d.data(values, dtype))


@case("Erfinv Ndtri")
def quantile(d):
    dtype = d.dtype()
    return d.op(x=d.tensor(dtype, d.shape(), -1 if d.name == "Erfinv" else 0, 1.05))


def relatively_close(got, want):
    tolerance = 4e-6 if want[0].dtype == np.float32 else 1e-12
    np.testing.assert_allclose(got[0], want[0], rtol=tolerance)


@case("Expm1 Log1p Ndtri Lgamma Digamma")
def tiny_and_huge(d):
    dtype = d.dtype(*WIDE_FLOATS)
    exponents = d.rng.uniform(-30, -1, 50)
    if d.name != "Ndtri":
        exponents = np.concatenate([exponents, d.rng.uniform(3, 30, 20)])
    d.check(relatively_close)
    return d.op(x=d.input(10**exponents, dtype))


@case("Erfc")
def erfc_tail(d):
    dtype = d.dtype(*WIDE_FLOATS)
    d.check(relatively_close)
    return d.op(x=d.input(d.rng.uniform(2, 7 if dtype == tf.float32 else 25, 50), dtype))


@case("Add AddV2 Sub Mul SquaredDifference")
def arithmetic(d):
    x, y = operands(d, d.dtype(*NUMBERS))
    return d.op(x=x, y=y)


@case("Maximum Minimum Less LessEqual Greater GreaterEqual", tolerance=0)
@case("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", tolerance=0)
def exact_binary(d):
    x, y = operands(d, d.dtype())
    return d.op(x=x, y=y)


@case("Div RealDiv TruncateDiv FloorDiv FloorMod Mod TruncateMod")
def division(d):
    dtype = d.dtype()
    a, b = d.broadcastable()
    x, y = d.values(dtype, a), d.values(dtype, b, nonzero=not dtype.is_floating)
    if dtype.is_integer and not dtype.is_unsigned:
        # The lowest integer divided by -1 stops the process.
        x = np.maximum(x, dtype.min + 1)
    return d.op(x=d.data(x, dtype), y=d.data(y, dtype))


@case("DivNoNan MulNoNan Xdivy Xlogy Xlog1py Atan2")
def guarded(d):
    dtype = d.dtype()
    a, b = d.broadcastable()
    y = d.values(dtype, b)
    if dtype.is_complex and d.name.startswith("X"):
        y = y + (0.013 + 0.017j)
    return d.op(x=d.tensor(dtype, a), y=d.data(y, dtype))


@case("Pow")
def power(d):
    dtype = d.dtype()
    a, b = d.broadcastable()
    if dtype.is_integer:
        return d.op(x=d.tensor(dtype, a, -9, 9), y=d.tensor(dtype, b, 0, d.choice(3, 19)))
    if dtype.is_complex:
        return d.op(x=d.tensor(dtype, a, 0.25, 2), y=d.tensor(dtype, b, -2, 2))
    y = d.const(d.choice(2, 3, 0.5, -1, 0, 1), dtype) if d.bool(0.3) else d.tensor(dtype, b)
    return d.op(x=d.tensor(dtype, a), y=y)


@case("Equal NotEqual")
def equality(d):
    dtype = d.dtype()
    if d.bool(0.1):
        x, y = (d.tensor(dtype, [2, n], static=True) for n in (3, 4))
        return d.op(x=x, y=y, incompatible_shape_error=False)
    x, y = operands(d, dtype)
    return d.op(x=x, y=y, incompatible_shape_error=d.bool())


@case("ApproximateEqual")
def approximately_equal(d):
    dtype, shape = d.dtype(*WIDE_FLOATS), d.shape()
    tolerance = d.choice(1e-5, 0.5, 2)
    return d.op(x=d.tensor(dtype, shape), y=d.tensor(dtype, shape), tolerance=tolerance)


@case("LogicalAnd LogicalOr", also="LogicalNot")
def logic(d):
    x, y = operands(d, tf.bool)
    return raw.LogicalNot(x=x), d.op(x=x, y=y)


@case("Select", tolerance=0)
def select_rows(d):
    dtype, shape = d.dtype(), d.shape()
    condition = d.tensor(tf.bool, d.choice([], shape[:1], shape))
    return d.op(condition=condition, x=d.tensor(dtype, shape), y=d.tensor(dtype, shape))


@case("SelectV2", tolerance=0)
def select(d):
    dtype = d.dtype()
    c, a, b = d.broadcastable(3)
    return d.op(condition=d.tensor(tf.bool, c), t=d.tensor(dtype, a), e=d.tensor(dtype, b))


@case("ToBool")
def to_bool(d):
    return d.op(input=d.tensor(d.dtype(), d.shape((0, 2), low=0, high=2)))


@case("ClipByValue", tolerance=0)
def clip(d):
    dtype, shape = d.dtype(*REALS), d.shape()
    low, high = (d.arg(d.values(dtype, d.choice([], shape), finite=True), dtype) for _ in "lh")
    return d.op(t=d.tensor(dtype, shape), clip_value_min=low, clip_value_max=high)


@case("Bucketize")
def bucketize(d):
    boundaries = sorted(n / 2 for n in d.ints(d.int(0, 6), -8, 8))
    return d.op(input=d.tensor(d.dtype(), d.shape()), boundaries=boundaries)


@case("AddN AccumulateNV2", accumulates=True)
def add_many(d):
    dtype, shape = d.dtype(*NUMBERS), d.shape()
    terms = [d.tensor(dtype, shape) for _ in range(d.int(1, 5))]
    return d.op(inputs=terms, **({} if d.name == "AddN" else {"shape": shape}))


@case("BiasAdd BiasAddV1")
def bias(d):
    dtype, shape = d.dtype(), d.shape((2, 5))
    layout = {"data_format": d.choice("NHWC", "NCHW")} if d.name == "BiasAdd" else {}
    channels = shape[1 if "NCHW" in layout.values() else -1]
    return d.op(value=d.tensor(dtype, shape), bias=d.tensor(dtype, [channels]), **layout)


@case("Cross", accumulates=True)
def cross(d):
    dtype, shape = d.dtype(), [*d.shape((0, 2)), 3]
    return d.op(a=d.tensor(dtype, shape, finite=True), b=d.tensor(dtype, shape, finite=True))


@case("Cast", tolerance=0, weight=4)
def cast(d):
    source, target = d.dtype(*NUMBERS, tf.bool), d.dtype(*NUMBERS, tf.bool)
    # A float outside the range of an integer has no defined cast.
    bounds = ()
    if target.is_integer and not source.is_integer:
        bounds = (0 if target.is_unsigned else -100, 100)
    # TensorFlow's truncating cast from real to complex numbers gives nonsense.
    truncate = d.bool(0.2) and (source.is_complex or not target.is_complex)
    return d.op(x=d.tensor(source, d.shape(), *bounds), DstT=target, Truncate=truncate)


@case("Cast", tolerance=0)
def cast_truncating(d):
    source = d.dtype(*WIDE_FLOATS)
    return d.op(x=d.tensor(source, d.shape()), DstT=d.dtype(*FLOATS), Truncate=True)


@case("Bitcast", tolerance=0, weight=4)
def bitcast(d):
    source, target = d.dtype(*REALS), d.dtype(*REALS)
    shape = d.shape((0, 3)) + [target.size // source.size] * (target.size > source.size)
    values = d.values(source, shape)
    if d.bool():
        values = np.frombuffer(d.rng.bytes(values.nbytes), values.dtype).reshape(shape)
    if source.is_floating:
        values = np.where(np.isnan(values), 1, values)
    return d.op(input=d.data(values, source), type=target)


@case("Bitcast", tolerance=0)
def bitcast_complex(d):
    dtype, shape = d.dtype(*COMPLEX), d.shape()
    return (
        d.op(input=d.tensor(dtype, shape), type=dtype.real_dtype),
        d.op(input=d.tensor(dtype.real_dtype, [*shape, 2]), type=dtype),
    )


@case("Relu Relu6 Elu Selu Softplus Softsign")
def activation(d):
    return d.op(features=d.tensor(d.dtype(), d.shape()))


@case("LeakyRelu")
def leaky(d):
    return d.op(features=d.tensor(d.dtype(), d.shape()), alpha=d.choice(0.2, 0.01, -0.5, 3))


@case("ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad")
def activation_gradient(d):
    dtype, shape = d.dtype(*WIDE_FLOATS), d.shape()
    name = "outputs" if d.name in ("EluGrad", "SeluGrad") else "features"
    return d.op(gradients=d.tensor(dtype, shape, -4, 4), **{name: d.tensor(dtype, shape, -8, 8)})


@case("TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad")
def gradient_from_result(d):
    dtype, shape = d.dtype(*WIDE_FLOATS, *COMPLEX), d.shape()
    y = d.tensor(dtype, shape, 0.1, 1) if dtype.is_complex else d.tensor(dtype, shape)
    return d.op(y=y, dy=d.tensor(dtype, shape, -2, 2))


@case("Range", accumulates=True)
def steps(d):
    dtype = d.dtype(tf.int32, tf.int64, *WIDE_FLOATS)
    start, count = d.int(-9, 9), d.int(0, 12)
    step = d.choice(1, 2, -1, -3, *([0.1, -0.25] if dtype.is_floating else []))
    if dtype == tf.int64 and d.bool():
        start += 2**60
    limit = start + step * count + (step / 2 if dtype.is_floating else 0)
    return d.op(start=d.arg(start, dtype), limit=d.arg(limit, dtype), delta=d.arg(step, dtype))


@case("LinSpace")
def evenly_spaced(d):
    dtype = d.dtype(*WIDE_FLOATS)
    start, stop = (d.arg(d.float(-4, 4), dtype) for _ in range(2))
    return d.op(start=start, stop=stop, num=d.arg(d.int(1, 9), d.dtype(*INDEX_TYPES)))
