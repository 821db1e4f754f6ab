"""Matrix products, Einstein summation, solving and factoring."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.compiler.xla import xla_data_pb2
from tensorflow.core.framework.attr_value_pb2 import AttrValue

from tests.ops.case import COMPLEX, FLOATS, case

WIDE = (tf.float32, tf.float64)
MULTIPLIED = (*FLOATS, tf.int32, tf.int64, *COMPLEX)
SOLVED = (*WIDE, *COMPLEX)


def matrix(d, dtype, batch, rows, columns, flipped):
    shape = [*batch, columns, rows] if flipped else [*batch, rows, columns]
    return d.tensor(dtype, shape, finite=not dtype.is_integer)


@case("MatMul SparseMatMul", accumulates=True, weight=2)
def product(d):
    dtype = d.dtype(*MULTIPLIED) if d.name == "MatMul" else tf.float32
    (m, k, n), flip_a, flip_b = d.shape(3), d.bool(), d.bool()
    a, b = matrix(d, dtype, [], m, k, flip_a), matrix(d, dtype, [], k, n, flip_b)
    return d.op(a=a, b=b, transpose_a=flip_a, transpose_b=flip_b)


@case("BatchMatMul BatchMatMulV2 BatchMatMulV3", accumulates=True, weight=2)
def batch_product(d):
    dtype, extra = d.dtype(*MULTIPLIED), {}
    if d.name == "BatchMatMulV3":
        dtype = d.dtype(dtype, tf.int8, tf.uint8)
        extra = {"Tout": tf.int32 if dtype.size == 1 else dtype}
    first, second = (
        [d.shape((0, 2))] * 2 if d.name == "BatchMatMul" else d.broadcastable(rank=(0, 3))
    )
    (m, k, n), flip_a, flip_b = d.shape(3), d.bool(), d.bool()
    x, y = matrix(d, dtype, first, m, k, flip_a), matrix(d, dtype, second, k, n, flip_b)
    return d.op(x=x, y=y, adj_x=flip_a, adj_y=flip_b, **extra)


@case("_FusedMatMul", accumulates=True)
def fused_product(d):
    (m, k, n), flip_a, flip_b = d.shape(3, empty=False), d.bool(), d.bool()
    a, b = matrix(d, tf.float32, [], m, k, flip_a), matrix(d, tf.float32, [], k, n, flip_b)
    bias = d.tensor(tf.float32, [n], finite=True)
    activations = {
        "": tf.identity,
        "Relu": tf.nn.relu,
        "Relu6": tf.nn.relu6,
        "Elu": tf.nn.elu,
        "Tanh": tf.tanh,
        "Sigmoid": tf.sigmoid,
        "LeakyRelu": lambda x: tf.nn.leaky_relu(x, 0.3),
        "GeluExact": tf.nn.gelu,
        "GeluApproximate": lambda x: tf.nn.gelu(x, approximate=True),
    }
    name = d.choice(*activations)
    d.reference(activations[name](tf.matmul(a, b, flip_a, flip_b) + bias))
    fused = [word.encode() for word in f"BiasAdd {name}".split()]
    attrs = {
        "T": AttrValue(type=tf.float32.as_datatype_enum),
        "num_args": AttrValue(i=1),
        "transpose_a": AttrValue(b=flip_a),
        "transpose_b": AttrValue(b=flip_b),
        "leakyrelu_alpha": AttrValue(f=0.3),
        "fused_ops": AttrValue(list=AttrValue.ListValue(s=fused)),
    }
    return a.graph.create_op(d.name, [a, b, bias], [tf.float32], name="y", attrs=attrs).outputs


@case("Einsum", accumulates=True, weight=8)
def any_equation(d):
    dtype = d.dtype(*WIDE, tf.int32, tf.complex64)
    sizes = dict(zip("abcde", d.shape(5, high=4), strict=True))
    terms, inputs = [], []
    for hidden in d.broadcastable(d.choice(1, 2, 2, 2), rank=(0, 2)):
        letters = ["abcde"[i] for i in d.permutation(5)[: d.int(0, 4)]]
        if letters and d.bool(0.15):
            letters.insert(d.int(0, len(letters)), d.choice(*letters))
        shape = [sizes[letter] for letter in letters]
        if d.bool(0.25):
            at = d.int(0, len(letters))
            letters[at:at], shape[at:at] = ["..."], hidden
        terms.append(letters)
        inputs.append(d.tensor(dtype, shape, finite=True))
    known = sorted({label for term in terms for label in term})
    result = [known[i] for i in d.permutation(len(known)) if known[i] == "..." or d.bool(0.6)]
    if result and d.bool(0.1):
        result.insert(d.int(0, len(result)), d.choice(*result))
    return d.op(inputs=inputs, equation=",".join(map("".join, terms)) + "->" + "".join(result))


@case("Einsum", accumulates=True)
def attention(d):
    equation = d.choice("abc,cde->abde", "aecd,abcd->acbe", "acbe,aecd->abcd", "abcd,cde->abe")
    sizes = dict(zip("abcde", d.shape(5), strict=True))
    shapes = [[sizes[letter] for letter in term] for term in equation.split("->")[0].split(",")]
    return d.op(inputs=[d.tensor(tf.float32, s, finite=True) for s in shapes], equation=equation)


@case("XlaEinsum", accumulates=True)
def xla_equation(d):
    m, k, n = d.shape(3)
    a, b = matrix(d, tf.float32, [2], m, k, False), matrix(d, tf.float32, [2], k, n, True)
    d.reference(tf.einsum("bij,bkj->kbi", a, b))
    return gen_xla_ops.xla_einsum(a, b, "bij,bkj->kbi")


@case("XlaDot XlaDotV2", accumulates=True, weight=2)
def xla_dot(d):
    batch, inner, rows, columns = (letters[: d.int(0, 2)] for letters in ("ab", "ij", "mn", "pq"))
    sizes = dict(zip("abijmnpq", d.shape(8, high=3), strict=True))
    left, right = (
        "".join(term[i] for i in d.permutation(len(term)))
        for term in (batch + inner + rows, batch + inner + columns)
    )
    dtype = d.dtype(tf.float32, tf.int8) if d.name == "XlaDotV2" else tf.float32
    wide = tf.int32 if dtype == tf.int8 else dtype
    a, b = (d.values(dtype, [sizes[c] for c in term], -100, 100) for term in (left, right))
    free = "".join(c for c in left + right if c in rows + columns)
    a_wide, b_wide = a.astype(wide.as_numpy_dtype), b.astype(wide.as_numpy_dtype)
    d.reference(np.asarray(np.einsum(f"{left},{right}->{batch}{free}", a_wide, b_wide)))
    numbers = xla_data_pb2.DotDimensionNumbers(
        lhs_contracting_dimensions=map(left.index, inner),
        rhs_contracting_dimensions=map(right.index, inner),
        lhs_batch_dimensions=map(left.index, batch),
        rhs_batch_dimensions=map(right.index, batch),
    )
    arguments = d.data(a), d.data(b), numbers.SerializeToString(), b""
    if d.name == "XlaDot":
        return gen_xla_ops.xla_dot(*arguments)
    return gen_xla_ops.xla_dot_v2(*arguments, wide)


def dominant(d, dtype, batch, n):
    """Well-conditioned matrices."""
    return d.values(dtype, [*batch, n, n], -1, 1) + np.eye(n) * (n + 1) * d.choice(1, -1)


def needing_pivots(d, dtype, batch, n):
    values = dominant(d, dtype, batch, n)
    for index in np.ndindex(*batch):
        values[index] = values[index][d.permutation(n)]
    return values


def batch_and_size(d):
    return d.shape((0, 2), high=3), d.shape(1, high=7)[0]


@case("MatrixInverse", accumulates=True)
def inverse(d):
    dtype = d.dtype(*SOLVED)
    return d.op(input=d.data(needing_pivots(d, dtype, *batch_and_size(d)), dtype), adjoint=d.bool())


@case("BatchMatrixInverse", accumulates=True, producer=12)
def old_inverse(d):
    values = needing_pivots(d, tf.float32, *batch_and_size(d))
    return d.op(input=d.data(values, tf.float32), adjoint=d.bool())


@case("MatrixDeterminant LogMatrixDeterminant", accumulates=True)
def determinant(d):
    dtype = d.dtype(*SOLVED)
    batch, n = batch_and_size(d)
    values = needing_pivots(d, dtype, batch, n)
    if n > 0 and not dtype.is_complex and d.bool(0.2):
        values[..., d.int(0, n - 1)] = 0
    return d.op(input=d.data(values, dtype))


@case("MatrixSolve", accumulates=True)
def solve(d):
    dtype = d.dtype(*SOLVED)
    batch, n = batch_and_size(d)
    rhs = d.tensor(dtype, [*batch, n, *d.shape(1)], finite=True)
    return d.op(matrix=d.data(needing_pivots(d, dtype, batch, n), dtype), rhs=rhs, adjoint=d.bool())


@case("MatrixTriangularSolve", accumulates=True, weight=2)
def triangular_solve(d):
    dtype, lower, n = d.dtype(*SOLVED), d.bool(), d.shape(1, high=7)[0]
    first, second = d.broadcastable(rank=(0, 2), high=3)
    values = dominant(d, dtype, first, n)
    if d.bool():
        values[..., ~(np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T)] = np.nan
    rhs = d.tensor(dtype, [*second, n, *d.shape(1)], finite=True)
    return d.op(matrix=d.data(values, dtype), rhs=rhs, lower=lower, adjoint=d.bool())


@case("Cholesky", accumulates=True)
def cholesky(d):
    dtype = d.dtype(*SOLVED)
    batch, n = batch_and_size(d)
    root = dominant(d, dtype, batch, n)
    values = np.tril(root @ root.conj().swapaxes(-1, -2))
    if n > 0 and not dtype.is_complex and d.bool(0.2):
        at = d.int(0, n - 1)
        values[..., at, at] = -1
        # When it fails, TensorFlow leaves the upper triangle uninitialised.
        return tf.linalg.band_part(d.op(input=d.data(values, dtype)), -1, 0)
    return d.op(input=d.data(values, dtype))
