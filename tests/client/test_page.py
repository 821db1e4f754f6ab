"""The report's page, as Chromium shows it on a desk and on a phone."""

import html
import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.client.graphs import chain, write_graph
from tests.support.programs import SECONDS_PER_RUN, run_program
from tests.support.server import EXAMPLE

MARKUP = [
    "<script>alert(1)<\\script>",
    "\"'><img src=x onerror=alert(1)>",
    "&amp;<!--",
    "]]><style>*{display none}",
    "卷积" * 30,
    "w" * 500,
]


def tangle():
    """Scopes that feed each other in cycles, with long edges and a wide layer."""
    nodes = chain([f"s{i % 4}/n{i}" for i in range(12)])
    nodes += [(f"head{i}/out", "AddV2", "s3/n11", f"s{i % 4}/n{i}") for i in range(8)]
    return nodes


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """By the model's name, what was measured on the desk and on the phone."""
    folder = tmp_path_factory.mktemp("pages")
    marked = chain(MARKUP, {MARKUP[1]: "<b>Frob"})
    models = {
        "shapes": EXAMPLE,
        "<i>marked": write_graph(folder / "<i>marked.pbtxt", marked),
        "tangle": write_graph(folder / "tangle.pbtxt", tangle()),
        "absent": folder / "absent.pb",
    }
    run_program("thaw", "convert", *models.values(), "--output-dir", folder, "--html-reports")
    measurer = Path(__file__).with_name("measure_pages.html").as_uri()
    address = measurer + "#" + ",".join((folder / f"{name}.html").as_uri() for name in models)
    flags = [
        "--headless",
        "--no-sandbox",  # Which cannot start in most containers.
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        f"--user-data-dir={folder / 'profile'}",
    ]
    command = ["chromium", *flags, "--dump-dom", address]
    done = subprocess.run(command, capture_output=True, timeout=SECONDS_PER_RUN, check=True)
    found = re.search(r"<body>(.*)</body>", done.stdout.decode(), re.DOTALL)
    measures = json.loads(html.unescape(found[1]))
    return {name: measures[2 * i : 2 * i + 2] for i, name in enumerate(models)}


def test_every_page_fits_and_loads_nothing(pages):
    for name, views in pages.items():
        for view in views:
            assert view["overflow"] <= 0, name
            assert (view["loads"], view["overlaps"], view["spills"]) == (0, 0, []), name


def test_the_colours_follow_the_reader(pages):
    light, dark = (int(re.search(r"\d+", view["background"])[0]) for view in pages["shapes"])
    assert light > 200
    assert dark < 50


def test_a_converted_model(pages):
    page = pages["shapes"][0]
    assert page["text"].startswith("Converted")
    assert set(page["sections"]) == {"interface", "ops", "fused", "weights", "stages", "graph"}
    assert "image:0: float32[batch,24,24,1]" in page["boxes"]
    assert page["refused"] == []


def test_a_refused_model(pages):
    page = pages["<i>marked"][0]
    assert page["text"].startswith("Refused")
    assert {"diagnostics", "interface", "ops", "graph"} <= set(page["sections"])
    assert "Remedy: " in page["text"]
    assert page["refused"] == [f"{MARKUP[1]}: 1 <b>Frob"]


def test_markup_in_names_stays_text(pages):
    page = pages["<i>marked"][0]
    assert "<i>marked.pbtxt" in page["text"]
    assert all(any(box.startswith(name) for box in page["boxes"]) for name in MARKUP)
    assert not {"script", "img", "a", "link"} & set(page["tags"])
    assert not {"src", "href", "onerror"} & set(page["attributes"])


def test_a_model_that_cannot_be_read(pages):
    page = pages["absent"][0]
    assert page["sections"] == ["diagnostics"]
    assert "unreadable-file" in page["text"]
