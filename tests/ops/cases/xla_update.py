"""XLA's replacement of a window, judged by XLA's own compiler."""

from tensorflow.compiler.tf2xla.ops import gen_xla_ops

from tests.ops.case import NUMBERS, case
from tests.ops.cases.xla_windows import compiled


@case("XlaDynamicUpdateSlice", tolerance=0)
def dynamic_update_slice(d):
    dtype, shape = d.dtype(*NUMBERS), d.shape(rank=(1, 4))
    x = d.values(dtype, shape)
    update = d.values(dtype, [d.int(min(n, 1), n) for n in shape])
    starts = d.ints(len(shape), -2, 5)
    build = gen_xla_ops.xla_dynamic_update_slice
    d.reference(compiled(lambda x, update: build(x, update, starts), x, update))
    return build(d.input(x), d.input(update), d.data(starts))
