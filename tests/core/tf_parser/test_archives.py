"""Models in zip, tar and gzip files."""

import gzip
import io
import stat
import tarfile
import zipfile

import numpy as np
import pytest
import tensorflow as tf

from tests.support.server import Server

X = np.float32([1, 2])


def files_in(folder, prefix=""):
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    return {f"{prefix}{path.relative_to(folder)}": path.read_bytes() for path in paths}


def save_scaler(folder, factor):
    module = tf.Module()
    module.w = tf.Variable(float(factor))
    serve = tf.function(lambda x: {"y": x * module.w})
    tf.saved_model.save(module, folder, serve.get_concrete_function(tf.TensorSpec([2])))
    return folder


@pytest.fixture(scope="module")
def scaler(tmp_path_factory):
    """Gives the files of a SavedModel that multiplies by 2 or by 3, under a prefix."""
    folders = {factor: save_scaler(tmp_path_factory.mktemp("saved"), factor) for factor in (2, 3)}
    return lambda factor, prefix="": files_in(folders[factor], prefix)


def pack(folder, kind, files):
    """`files` holds content by name. The archive's name says nothing of its kind."""
    path = folder / "download"
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz" if kind == "tar.gz" else "w") as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return path


KINDS = pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz"])


@KINDS
@pytest.mark.parametrize("prefix", ["", "./", "export/my model/", "模型/", "export\\"])
def test_top_folders(thaw, tmp_path, scaler, kind, prefix):
    files = scaler(2, prefix) | {"README.md": b"hello", "empty": b""}
    thaw.convert(pack(tmp_path, kind, files)).assert_gives({"x": X}, {"y": 2 * X})


@KINDS
def test_latest_version_among_macos_litter(thaw, tmp_path, scaler, kind):
    litter = {"__MACOSX/m/10/._saved_model.pb": b"\0\5", "m/10/._saved_model.pb": b"\0\5"}
    files = scaler(2, "m/9/") | scaler(3, "m/10/") | litter
    thaw.convert(pack(tmp_path, kind, files)).assert_gives({"x": X}, {"y": 3 * X})


def test_sandboxed_worker_unpacks(thaw, tmp_path, scaler):
    with Server(tmp_path, "--workers", "1") as server:
        for kind in ("zip", "tar.gz"):
            path = pack(tmp_path, kind, scaler(2, "模型/"))
            thaw.convert(path, "--server", server.address).assert_gives({"x": X}, {"y": 2 * X})


def test_several_models(thaw, tmp_path, scaler):
    message = thaw.refusal(pack(tmp_path, "zip", scaler(2, "a/") | scaler(3, "b/")))
    assert "'a/saved_model.pb', 'b/saved_model.pb'" in message


def test_no_model(thaw, tmp_path):
    assert "'a.txt', 'b.txt'" in thaw.refusal(pack(tmp_path, "zip", {"a.txt": b"", "b.txt": b""}))


@pytest.mark.parametrize("kind", ["zip", "gzip", "gzip_members"])
def test_graph_def(thaw, tmp_path, kind):
    with tf.Graph().as_default() as graph:
        tf.negative(tf.compat.v1.placeholder(tf.float32, [2], "x"), "y")
    content = graph.as_graph_def().SerializeToString()
    path = pack(tmp_path, "zip", {"net/frozen.pb": content, "net/labels.pbtxt": b"item { id: 1 }"})
    if kind != "zip":
        members = [content] if kind == "gzip" else [content[:20], content[20:]]
        path.write_bytes(b"".join(map(gzip.compress, members)))
    thaw.convert(path).assert_gives({"x:0": X}, {"y:0": -X})


def test_latest_checkpoint(thaw, tmp_path):
    v1 = tf.compat.v1
    (tmp_path / "run").mkdir()
    with v1.Session(graph=tf.Graph()) as running:
        w = v1.get_variable("w", [])
        tf.multiply(v1.placeholder(tf.float32, [2], "x"), w, "y")
        saver = v1.train.Saver()
        for step in (9, 10):
            running.run(w.assign(step))
            saver.save(running, str(tmp_path / "run/model"), step)
        tf.io.write_graph(running.graph, str(tmp_path / "run"), "graph.pbtxt")
    path = pack(tmp_path, "tar.gz", files_in(tmp_path / "run", "run/"))
    thaw.convert(path, "--outputs", "y:0").assert_gives({"x:0": X}, {"y:0": 10 * X})


@KINDS
@pytest.mark.parametrize("name", ["../notes.txt", "a/../../notes.txt", "/notes.txt"])
def test_entry_outside_the_folder(thaw, tmp_path, scaler, kind, name):
    assert "leaves its folder" in thaw.refusal(pack(tmp_path, kind, scaler(2) | {name: b"x"}))


@pytest.mark.parametrize("link_type", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_link_in_tar(thaw, tmp_path, scaler, link_type):
    path = pack(tmp_path, "tar", scaler(2))
    with tarfile.open(path, "a") as archive:
        entry = tarfile.TarInfo("assets/words.txt")
        entry.type, entry.linkname = link_type, "saved_model.pb"
        archive.addfile(entry)
    assert "'assets/words.txt' is a link" in thaw.refusal(path)


def test_link_in_zip(thaw, tmp_path, scaler):
    path = pack(tmp_path, "zip", scaler(2))
    with zipfile.ZipFile(path, "a") as archive:
        entry = zipfile.ZipInfo("assets/words.txt")
        entry.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(entry, "../saved_model.pb")
    assert "'assets/words.txt' is a link" in thaw.refusal(path)


@KINDS
def test_truncated(thaw, tmp_path, scaler, kind):
    path = pack(tmp_path, kind, {"saved_model.pb": scaler(2)["saved_model.pb"]})
    path.write_bytes(path.read_bytes()[:900])
    assert "truncated" in thaw.refusal(path)


def test_gzip_checksum(thaw, tmp_path, scaler):
    path = pack(tmp_path, "tar.gz", scaler(2))
    content = bytearray(path.read_bytes())
    content[-8] ^= 1
    path.write_bytes(content)
    assert "checksum" in thaw.refusal(path)


def test_zip_checksum(thaw, tmp_path):
    path = tmp_path / "model.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("graph.pbtxt", 'node { name: "x" op: "Placeholder" }')
    path.write_bytes(path.read_bytes().replace(b'"x"', b'"y"'))
    assert "CRC" in thaw.refusal(path)


def test_too_many_entries(thaw, tmp_path):
    path = pack(tmp_path, "zip", {str(number): b"" for number in range(10_001)})
    assert "more than 10000 entries" in thaw.refusal(path)


def test_declared_size_past_the_limit(thaw, tmp_path):
    path = tmp_path / "model.zip"
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("graph.pb", "w", force_zip64=True) as entry:
            entry.write(b"x")
        entry = archive.getinfo("graph.pb")
        entry.file_size = 1 << 40
        archive.fp.seek(0)
        archive.fp.write(entry.FileHeader(zip64=True))
    assert "unpacks to more than" in thaw.refusal(path)
