"""Runs models in MindSpore Lite for mslite.py. The runtime's wheel needs Python 3.7, as this does.

Requests and replies are pickles on standard input and output. An array travels as its type, shape
and bytes, since the two sides' versions of numpy do not read each other's pickles.
"""

import os
import pickle
import signal
import sys
import tempfile

import mindspore_lite
import numpy as np


def load(path, threads):
    context = mindspore_lite.Context()
    context.cpu.thread_num = threads
    model = mindspore_lite.Model()
    model.build_from_file(path, mindspore_lite.ModelType.MINDIR_LITE, context)
    return model


def predict(model, declared, feeds):
    """The outputs as (name, array), in order."""
    arrays = []
    for name, shape in declared:
        if name not in feeds:
            raise ValueError(f"the model wants an input {name}, which is not among {list(feeds)}")
        dtype, fed, data = feeds[name]
        fits = len(shape) == len(fed) and all(a in (-1, b) for a, b in zip(shape, fed))
        if not fits and shape != [-1]:  # The format writes an unknown rank as [-1].
            raise ValueError(f"{name} is declared {shape} but is {fed}")
        arrays.append(np.frombuffer(data, dtype).reshape(fed))
    inputs, shapes = model.get_inputs(), [list(array.shape) for array in arrays]
    if [tensor.shape for tensor in inputs] != shapes:
        model.resize(inputs, shapes)
    for tensor, array in zip(inputs, arrays):
        tensor.set_data_from_numpy(array)
    return [(tensor.name, packed(tensor)) for tensor in model.predict(inputs)]


def packed(tensor):
    # Asking for the size of some empty tensors divides by zero.
    data = b"" if 0 in tensor.shape else tensor.get_data_to_numpy().tobytes()
    return tensor.dtype.name.lower(), tensor.shape, data


def answer(path, runs, threads):
    try:
        model = load(path, threads)
        declared = [(tensor.name, tensor.shape) for tensor in model.get_inputs()]
        return {"inputs": declared, "runs": [predict(model, declared, feeds) for feeds in runs]}
    except Exception as error:  # The runtime raises many unrelated types.
        return {"error": str(error)}


def answer_apart(path, runs, threads, seconds):
    """In a forked child, so that no crash, hang or damaged heap reaches the next model."""
    with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as result:
        child = os.fork()
        if child == 0:
            signal.alarm(seconds)
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            pickle.dump(answer(path, runs, threads), result)
            result.flush()
            os._exit(0)
        _, status = os.waitpid(child, 0)
        log.seek(0)
        result.seek(0)
        if status == 0:
            reply = pickle.load(result)
        elif os.WTERMSIG(status) == signal.SIGALRM:
            reply = {"error": "the runtime hung"}
        else:
            reply = {"error": f"the runtime crashed (status {status})"}
        return dict(reply, log=log.read(1 << 16).decode(errors="replace"))


def main():
    while sys.stdin.buffer.peek(1):
        pickle.dump(answer_apart(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
