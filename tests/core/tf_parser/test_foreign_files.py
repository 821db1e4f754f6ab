"""Files that hold no TensorFlow graph are named, with the step to take."""

import pickle
import struct
import zipfile

import pytest

HDF5 = b"\x89HDF\r\n\x1a\n" + bytes(64)
HEADER = b'{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}  '
FILES = {
    "model.h5": (HDF5, "HDF5", "keras.models.load_model"),
    "tf_model.h5": (HDF5, "HDF5", "TFAutoModel"),
    "model.safetensors": (
        struct.pack("<Q", len(HEADER)) + HEADER + bytes(4),
        "a safetensors file",
        "TFAutoModel",
    ),
    "old.pt": (pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2), "PyTorch", "torch.onnx.export"),
    "model.pkl": (pickle.dumps([1, 2]), "a Python pickle", "export a SavedModel"),
    "model.tflite": (b"\x1c\0\0\0TFL3" + bytes(64), "TensorFlow Lite", "that it was made from"),
    "page.pb": (b"\n<!DOCTYPE html>", "a web page", "the raw file"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_foreign_file_is_named(thaw, tmp_path, name):
    content, kind, step = FILES[name]
    (tmp_path / name).write_bytes(content)
    message = thaw.refusal(tmp_path / name)
    assert kind in message and step in message and "foreign-format" in message


@pytest.mark.parametrize("entry", ["archive/data.pkl", "bert/pytorch_model.bin"])
def test_an_archive_of_pytorch_is_named(thaw, tmp_path, entry):
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr(entry, b"weights")
        archive.writestr(entry.split("/")[0] + "/version", b"3")
    message = thaw.refusal(tmp_path / "model.zip")
    assert "PyTorch's" in message and "from_pt=True" in message
