"""Checks a converted model and runs it in ONNX Runtime."""

import ctypes
import os
import sys

import numpy as np
import onnx
import onnxruntime

from tests.support.arrays import BFLOAT16, as_onnx, plain

onnxruntime.set_default_logger_severity(4)


def declared_shape(end):
    """Each dimension is a number, a name or None; an unknown rank is None."""
    tensor = end.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in tensor.shape.dim
    ]


def run_onnx(path, feeds, *, optimize=True):
    """The model's outputs by name, in order. Feeds that it does not take are ignored.

    Raises if the model fails the ONNX checker, does not run, or declares a type or a shape that its
    inputs and outputs do not have.
    """
    model = onnx.load(path, load_external_data=False)
    taken = {end.name for end in model.graph.input}
    feeds = {name: as_onnx(value) for name, value in feeds.items() if name in taken}
    outputs = _run(path, model, feeds, optimize)
    _check_declarations(model.graph, feeds | outputs)
    _check_form(path, model, feeds | outputs)
    return outputs


def _run(path, model, feeds, optimize):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if any(opset.domain == "ai.onnx.contrib" for opset in model.opset_import):
        options.register_custom_ops_library(_extensions_library())
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    names = [end.name for end in model.graph.output]
    # Only run() takes strings, and only run_with_ort_values() gives bfloat16.
    if any(end.type == "tensor(bfloat16)" for end in session.get_outputs()):
        values = {name: _to_ort(array) for name, array in feeds.items()}
        return dict(zip(names, map(_from_ort, session.run_with_ort_values(names, values))))
    values = {name: _decoded(x) if x.dtype == object else _to_ort(x) for name, x in feeds.items()}
    return dict(zip(names, map(plain, session.run(names, values))))


def _extensions_library():
    """Bound to its own symbols first: with TensorFlow's RE2 it silently gives wrong answers."""
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
    try:
        import onnxruntime_extensions
    finally:
        sys.setdlopenflags(flags)
    return onnxruntime_extensions.get_library_path()


def _decoded(array):
    return np.array([text.decode() for text in array.flat], object).reshape(array.shape)


def _to_ort(array):
    array = np.require(array, requirements="C")
    if array.dtype != BFLOAT16:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array)
    make = onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type
    return make(array.view("uint16"), onnx.TensorProto.BFLOAT16)


def _from_ort(value):
    if value.data_type() != "tensor(bfloat16)":
        return plain(value.numpy()).copy()
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(data, BFLOAT16).reshape(value.shape())


def _check_declarations(graph, arrays):
    named_sizes = {}
    for end in [*graph.input, *graph.output]:
        if end.name not in arrays:
            continue
        array, shape = arrays[end.name], declared_shape(end)
        dtype = onnx.helper.tensor_dtype_to_np_dtype(end.type.tensor_type.elem_type)
        assert dtype == array.dtype, f"{end.name} is declared {dtype} but is {array.dtype}"
        if shape is None:
            continue
        sizes = [
            named_sizes.setdefault(dim, size) if isinstance(dim, str) else dim
            for dim, size in zip(shape, array.shape)
        ]
        fits = len(shape) == array.ndim and all(a in (None, b) for a, b in zip(sizes, array.shape))
        assert fits, f"{end.name} is declared {shape} but is {list(array.shape)}"


def _check_form(path, model, arrays):
    """The checker demands a rank of inputs and outputs, so those without one are lent theirs."""
    ends = [*model.graph.input, *model.graph.output]
    unranked = [end for end in ends if declared_shape(end) is None]
    for end in unranked:
        end.type.tensor_type.shape.SetInParent()
        for _ in arrays[end.name].shape:
            end.type.tensor_type.shape.dim.add()
    onnx.checker.check_model(model if unranked else str(path), full_check=True)
