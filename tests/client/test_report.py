"""What a detailed report holds, and how it reaches the caller."""

import json
import random

import pytest

from tests.client.graphs import chain, write_graph
from tests.support.server import EXAMPLE, Server


@pytest.fixture
def report_of(thaw, tmp_path):
    def report_of(nodes, *flags):
        model = write_graph(tmp_path / "m.pbtxt", nodes)
        flags = ["-o", tmp_path / "m.onnx", "--detailed-report", "--json", *flags]
        return json.loads(thaw("convert", model, *flags).stdout)

    return report_of


def names(report):
    return [scope["name"] for scope in report["scopes"]]


def refused(report):
    return [scope["name"] for scope in report["scopes"] if scope["refused_nodes"]]


def test_only_a_detailed_report_has_weights_and_scopes(thaw):
    plain = thaw.convert(EXAMPLE).report
    assert (plain["scopes"], plain["largest_weights"]) == ([], [])
    converted = thaw.convert(EXAMPLE, "--detailed-report")
    sizes = [weight["bytes"] for weight in converted.report["largest_weights"]]
    stored = sorted(
        (len(each.raw_data) for each in converted.model.graph.initializer), reverse=True
    )
    assert sizes[:4] == stored[:4]


def test_blocks_are_drawn_alike_and_in_order(report_of):
    nodes = chain([f"net/b{block}/l{layer}/t" for block in range(12) for layer in range(8)])
    report = report_of(nodes)
    assert names(report) == ["x:0", *(f"net/b{block}" for block in range(12)), "net/b11/l7/t:0"]
    assert [scope["sources"] for scope in report["scopes"]] == [[], *([i] for i in range(13))]
    assert report["scopes"][1]["ops"] == [{"name": "Tanh", "count": 8}]


def test_layers_whose_names_start_alike_are_one_box(report_of):
    nodes = chain([f"net/block{block}_{layer}/t" for block in range(10) for layer in "abcdefgh"])
    assert names(report_of(nodes))[1:-1] == [f"net/block{block}_*" for block in range(10)]


def test_a_graph_without_scopes_is_cut_between_its_blocks(report_of):
    nodes, last = [], "x"
    for i in range(20):
        nodes += [(f"a_{i}", "Tanh", last), (f"b_{i}", "Sin", f"a_{i}")]
        nodes.append((f"sum_{i}", "AddV2", last, f"b_{i}"))
        last = f"sum_{i}"
    assert names(report_of(nodes))[1:-1] == [f"a_{i} … sum_{i}" for i in range(20)]


@pytest.mark.parametrize("seed", range(8))
def test_every_node_is_in_one_of_a_few_scopes(report_of, seed):
    rng = random.Random(seed)
    known = ["x"]
    nodes = []
    for i in range(rng.choice([40, 3000])):
        words = rng.choices(["a", "a_1", "b", "", "é"], k=rng.randrange(4))
        name = "/".join([*words, f"n{i}"]) if seed % 2 else f"{known[-1][:200]}/{i}"
        op = "Frob" if rng.random() < seed / 100 else "AddV2"
        nodes.append((name, op, known[-1], rng.choice(known)))
        known.append(name)
    scopes = report_of(nodes)["scopes"]
    assert len(scopes) <= 64
    assert sum(op["count"] for scope in scopes for op in scope["ops"]) == len(nodes) + 2
    assert sum(scope["refused_nodes"] for scope in scopes) == [n[1] for n in nodes].count("Frob")


def test_a_refused_model_has_a_whole_report_here_and_through_a_server(report_of, tmp_path):
    nodes = chain(["a/t", "a/u", "b/odd", "b/t", "c/t", "c/u"], {"b/odd": "Frob"})
    report = report_of(nodes)
    assert refused(report) == ["b"]
    assert [tensor["name"] for tensor in report["inputs"]] == ["x:0"]
    assert {"name": "Frob", "count": 1} in report["ops_before"]
    with Server(tmp_path) as server:
        remote = report_of(nodes, "--server", server.address)
    assert {**remote, "stages": None} == {**report, "stages": None}


def test_a_graph_that_cannot_be_translated_at_all_is_still_drawn(report_of):
    report = report_of(chain(["a/t", "a/u", "b/t", "b/u", "c/t", "c/u"]), "--outputs", "absent")
    assert report["diagnostics"][0]["code"] == "unknown-name"
    assert names(report) == ["x", "a", "b", "c"]


def test_a_batch_has_pages_and_one_json_array(thaw, tmp_path):
    bad = write_graph(tmp_path / "bad.pbtxt", chain(["odd"], {"odd": "Frob"}))
    out = tmp_path / "out"
    done = thaw("convert", EXAMPLE, bad, "--output-dir", out, "--html-reports", "--json")
    assert [(each["model"], each["exit_status"]) for each in json.loads(done.stdout)] == [
        (str(EXAMPLE), 0),
        (str(bad), 1),
    ]
    assert "<title>Converted" in (out / "shapes.html").read_text()
    assert "1 refused: Frob" in (out / "bad.html").read_text()


def test_a_split_makes_its_folder_and_lists_its_parts(thaw, tmp_path):
    model = write_graph(tmp_path / "m.pbtxt", chain(["a", "b"]))
    out = tmp_path / "new/parts"
    assert thaw("split", model, "-o", out / "m.json", "--at", "absent").returncode == 1
    assert list(tmp_path.iterdir()) == [model]
    flags = ["--at", "a:0", "--json", "-v", "--report", out / "r.html"]
    done = thaw("split", model, "-o", out / "m.json", *flags)
    files = [part["file"] for part in json.loads(done.stdout)["parts"]]
    assert len(files) == 2
    assert {path.name for path in out.iterdir()} == {"m.json", "r.html", *files}
    assert all(file in done.stderr and file in (out / "r.html").read_text() for file in files)
