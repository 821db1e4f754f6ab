"""The pages stay true: their commands run, and their options, links and paths exist.

Every line of a code block that calls `thaw` is run, a page's lines in order, among the files of
conftest.py and with a server in the place of 127.0.0.1:50051. It must succeed, unless it is shown
as a transcript (`$ thaw ...`) with an error. Of a synopsis, and of a command that names another
server or starts one, only the options are checked.
"""

import functools
import os
import re
import shutil
import subprocess

import pytest

from tests.docs.pages import SOURCE_FOLDERS, Page, all_pages
from tests.support.programs import BIN_DIR, ROOT, SECONDS_PER_RUN, run_program
from tests.support.server import Server

ADDRESS = "127.0.0.1:50051"
PAGES = all_pages()


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-zA-Z][\w-]*", text.replace("_", "-")))


@functools.cache
def options_of(program):
    commands = [[], ["convert"], ["inspect"], ["split"]] if program == "thaw" else [[]]
    return options_in("".join(run_program(program, *words, "--help").stdout for words in commands))


def runnable(page):
    return [
        command
        for command in page.commands
        if (command.calls("thaw") or command.calls("grpcurl")) and not command.is_synopsis
        if ("--server" not in command.text and not command.calls("grpcurl"))
        or re.search(rf"(?<![\w,.]){re.escape(ADDRESS)}(\s|$)", command.text)
    ]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--workers", "2") as running:
        yield running


@for_each([page for page in PAGES if runnable(page)])
def test_commands_run(page, sample_files, server, tmp_path):
    shutil.copytree(sample_files, tmp_path, dirs_exist_ok=True)
    environment = os.environ | {"PATH": f"{BIN_DIR}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    faults = []
    for command in runnable(page):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command.text.replace(ADDRESS, server.address)],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=SECONDS_PER_RUN,
        )
        errors = [line for line in command.output if line.startswith("error:")]
        codes = re.findall(r"\[[a-z-]+\]$", "\n".join(errors), re.MULTILINE)
        if done.returncode != bool(errors) or any(code not in done.stderr for code in codes):
            faults.append(f"{command.text}\nexit status {done.returncode}: {done.stderr}")
    assert not faults, "\n".join(faults)


@for_each(PAGES)
def test_options_exist(page):
    run = runnable(page)
    for command in (command for command in page.commands if command not in run):
        for program in "thaw", "thaw-server":
            for arguments in re.findall(rf"(?:^|[|&] ){program} ([^|&;]*)", command.text):
                assert options_in(arguments) <= options_of(program), command.text


def test_the_manual_has_the_programs_options_and_no_others(thaw):
    manual = [page for page in PAGES if page.path.parent.name == "docs"]
    spans = [span for page in manual for span in page.spans if re.match(r"-|thaw\b", span)]
    described = options_in(" ".join(spans))
    offered = options_of("thaw") | options_of("thaw-server")
    # Other spellings, and other converters' options, are taken or answered, but not in the help.
    others = sorted(described - offered | {"--nonsense"})
    unknown = [option for option in others if "unknown option" in thaw("convert", option).stderr]

    assert sorted(offered - described - {"--help", "--version"}) == []
    assert unknown == ["--nonsense"]


@for_each(PAGES)
def test_links_lead_somewhere(page):
    for link in page.links:
        name, _, anchor = link.partition("#")
        target = (page.path.parent / name).resolve() if name else page.path
        assert target.exists(), link
        assert not anchor or anchor in Page(target).anchors, link


@for_each(PAGES)
def test_named_files_exist(page):
    code = " ".join([*page.spans, *(command.text for command in page.commands)])
    folders = "|".join(SOURCE_FOLDERS)
    paths = re.findall(rf"(?:^| |\./)((?:{folders})/[\w./*-]*)", code)
    modules = re.findall(rf"-m ((?:{folders})[\w.]*)", code)
    # A source may be named without its .h and .cc, and a placeholder is in capitals.
    for path in [*paths, *(module.replace(".", "/") for module in modules)]:
        patterns = [] if re.search(r"\b[A-Z]{3,}\b", path) else [path, f"{path.rstrip('/')}.*"]
        places = ROOT, page.path.parent
        found = [file for place in places for pattern in patterns for file in place.glob(pattern)]
        assert found or not patterns, path


def test_every_page_of_the_manual_is_listed_in_the_readme():
    listed = {link.partition("#")[0] for link in Page(ROOT / "README.md").links}
    assert {page.name for page in PAGES if page.path.parent.name == "docs"} <= listed
