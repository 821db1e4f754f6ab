"""Every way to get thaw gives one that converts a model outside the checkout."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.programs import BIN_DIR, ROOT
from tests.support.server import EXAMPLE, Server

BUILD = BIN_DIR.parent


def setting(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


pytestmark = pytest.mark.skipif(
    setting("CMAKE_BUILD_TYPE") != "Release", reason="only a release build is installed"
)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def owners_of(paths):
    """The Debian packages that hold these files, or files that fit these patterns."""
    return {line.split(":")[0] for line in run("dpkg-query", "--search", *paths).splitlines()}


class Deb:
    def __init__(self, path):
        self.prefix = path.with_suffix("") / "usr"
        run("dpkg-deb", "--extract", path, self.prefix.parent)
        depends = run("dpkg-deb", "--field", path, "Depends")
        self.depends = {clause.split()[0] for clause in depends.split(",")}


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debs")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return {path.name.split("_")[0]: Deb(path) for path in folder.glob("*.deb")}


@pytest.fixture
def converts(thaw, tmp_path):
    """Asserts that a command turns model.pb into the model.onnx that the built thaw makes of it."""
    wanted = thaw.convert(EXAMPLE).path.read_bytes()
    shutil.copy(EXAMPLE, tmp_path / "model.pb")

    def check(*command):
        run(*command, cwd=tmp_path, env={})
        assert (tmp_path / "model.onnx").read_bytes() == wanted
        (tmp_path / "model.onnx").unlink()

    return check


def test_the_deb_converts_by_itself_and_through_its_server(debs, converts, tmp_path, monkeypatch):
    programs = debs["thaw"].prefix / "bin"
    command = [programs / "thaw", "convert", "model.pb", "-o", "model.onnx"]
    monkeypatch.setattr("tests.support.server.BIN_DIR", programs)

    converts(*command)
    with Server(tmp_path) as server:
        converts(*command, "--server", server.address)


@pytest.mark.parametrize("name", ["thaw", "thaw-server"])
def test_the_debs_programs_are_stripped_and_it_brings_what_they_load(debs, name):
    program = debs["thaw"].prefix / "bin" / name
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "--private-headers", program))

    assert ".symtab" not in run("readelf", "--sections", program)
    for library in needed:
        assert owners_of([f"*/{library}"]) & debs["thaw"].depends, library


def test_the_deb_has_licences_completions_and_protos_that_compile(debs):
    shared = debs["thaw"].prefix / "share"

    assert (shared / "doc/thaw/copyright").read_text() == (ROOT / "LICENSE").read_text()
    assert "Copyright" in (shared / "doc/thaw/third-party/libarchive-dev").read_text()
    for shell, file in [
        ("bash", "bash-completion/completions/thaw"),
        ("fish", "fish/vendor_completions.d/thaw.fish"),
        ("zsh", "zsh/vendor-completions/_thaw"),
    ]:
        assert (shared / file).read_text() == run(BIN_DIR / "thaw", "completion", shell)
    run("protoc", "-o/dev/null", "thaw/v1/converter_service.proto", cwd=shared / "thaw/protos")


def test_the_development_deb_brings_what_its_libraries_link(debs):
    deb = debs["libthaw-dev"]
    targets = next(deb.prefix.rglob("thaw-targets.cmake")).read_text()

    assert owners_of(set(re.findall(r"/usr/lib/[\w/.+-]+", targets))) <= deb.depends
    assert str(ROOT) not in targets


def test_a_program_links_the_installed_libraries(debs, converts, tmp_path):
    prefix, source, build = tmp_path / "prefix", tmp_path / "source", tmp_path / "build"
    shutil.copytree(ROOT / "examples/library", source)
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "development")
    assert files_under(prefix) == files_under(debs["libthaw-dev"].prefix)

    run("cmake", "-S", source, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)

    command = [build / "convert-model", "model.pb", "model.onnx"]
    converts(*command)
    with Server(tmp_path) as server:
        converts(*command, server.address)
    # The headers for a translator of one's own are there too.
    translator = shutil.copy(ROOT / "examples/custom_translator/main.cc", tmp_path)
    run("g++", "-std=c++20", "-MM", f"-I{prefix}/include/thaw", translator)


def test_a_clone_runs_the_demo_and_installs(converts, tmp_path):
    """Its files are the working tree's, so the compiler's cache has every object."""
    origin, clone, prefix = tmp_path / "thaw.git", tmp_path / "clone", tmp_path / "prefix"
    environment = {
        name: value for name, value in os.environ.items() if not re.match("GIT_|THAW_", name)
    }
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "CI": setting("THAW_WERROR")}
    git = ["git", f"--git-dir={origin}", "-c", "user.name=test", "-c", "user.email="]
    run(*git, "init", "--bare", env=environment)
    run(*git, "--work-tree=.", "add", "--all", cwd=ROOT, env=environment)
    run(*git, "--work-tree=.", "commit", "--message=Everything", cwd=ROOT, env=environment)
    run("git", "clone", origin.as_uri(), clone, env=environment)

    run(clone / "scripts/demo", env=environment)
    run("cmake", "--install", clone / "build/release", "--prefix", prefix)
    assert (clone / "build/demo/shapes.onnx").stat().st_size > 0
    shutil.rmtree(clone)

    converts(prefix / "bin/thaw", "convert", "model.pb", "-o", "model.onnx")
