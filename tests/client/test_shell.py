"""The command among other programs: terminals, pipes, signals and completion."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import socket
import subprocess

import pytest

from tests.support.programs import BIN_DIR, SECONDS_PER_RUN
from tests.support.server import EXAMPLE, Server, stalled_worker, wait_for

THAW = BIN_DIR / "thaw"
COMMANDS = ["convert", "split", "inspect", "passes", "completion"]
ERASE_LINE = b"\r\x1b[K"
TERMINAL = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}


class Terminal:
    """A program whose three streams are a terminal."""

    def __init__(self, *command, cwd=None, **variables):
        self.ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            command,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            cwd=cwd,
            env=TERMINAL | variables,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(theirs)
        self.shown = b""

    def read_until(self, text):
        while text is None or text not in self.shown:
            assert select.select([self.ours], [], [], SECONDS_PER_RUN)[0], self.shown
            self.shown += os.read(self.ours, 1 << 16)

    def finish(self):
        with contextlib.suppress(OSError):  # How a terminal says that the program is gone.
            self.read_until(None)
        os.close(self.ours)
        return self.process.wait(SECONDS_PER_RUN)


@pytest.mark.parametrize(
    ("variables", "has_colours"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colours(tmp_path, variables, has_colours):
    for arguments in (["inspect", EXAMPLE], ["convert", "absent", "-o", "m.onnx"], ["wrong"]):
        terminal = Terminal(THAW, *arguments, cwd=tmp_path, **variables)
        terminal.finish()
        assert bool(re.search(rb"\x1b\[\d+m", terminal.shown)) == has_colours


def test_quiet_is_silent_on_a_terminal(tmp_path):
    terminal = Terminal(THAW, "convert", EXAMPLE, "-o", tmp_path / "m.onnx", "-q")
    assert (terminal.finish(), terminal.shown) == (0, b"")


@pytest.mark.parametrize(
    "ends", [(EXAMPLE, "-"), (EXAMPLE, "/dev/stdout"), ("-", "m.onnx")], ids=lambda ends: ends[1]
)
def test_a_model_never_passes_through_a_terminal(tmp_path, ends):
    terminal = Terminal(THAW, "convert", ends[0], "-o", ends[1], cwd=tmp_path)
    assert terminal.finish() == 2
    assert b"terminal" in terminal.shown


def test_standard_streams_of_every_kind(thaw, tmp_path):
    wanted = thaw.convert(EXAMPLE).path.read_bytes()
    command = [THAW, "convert", "-", "-o", "-"]
    assert subprocess.check_output(command, input=EXAMPLE.read_bytes()) == wanted

    (tmp_path / "in").write_bytes(b"head" + EXAMPLE.read_bytes())
    (tmp_path / "out").write_bytes(b"head")
    with (tmp_path / "in").open("rb", 0) as source, (tmp_path / "out").open("ab") as appended:
        source.read(4)
        subprocess.run(command, stdin=source, stdout=appended, check=True)
    assert (tmp_path / "out").read_bytes() == b"head" + wanted

    ours, theirs = socket.socketpair()
    with ours, theirs, subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE) as process:
        ours.sendall(EXAMPLE.read_bytes())
        ours.shutdown(socket.SHUT_WR)
        assert process.stdout.read() == wanted


@pytest.mark.parametrize("flag", ["--json", "--report=-", "--external-data"])
def test_standard_output_holds_one_thing(thaw, flag):
    done = thaw("convert", EXAMPLE, "-o", "-", flag)
    assert (done.returncode, done.stdout) == (2, "")


def test_ctrl_c_clears_the_bar_and_cancels_the_job(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    with Server(tmp_path, "--workers", "1") as server:
        worker = stalled_worker(server)
        flags = ["--at", "image:0", "--report", "r.html", "--server", server.address]
        terminal = Terminal(THAW, "split", EXAMPLE, "-o", "new/m.json", *flags, cwd=out)
        terminal.read_until(b"% upload")
        assert (out / "new").is_dir()
        wait_for(lambda: server.metric("thaw_busy_workers"))
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == -signal.SIGINT
        assert terminal.shown.endswith(ERASE_LINE)
        assert not list(out.iterdir())
        (call,) = wait_for(lambda: server.calls)
        assert call["status"] == "CANCELLED"
        wait_for(lambda: not worker.is_running())


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_batch_leaves_only_whole_results(thaw, tmp_path, stop):
    wanted = thaw.convert(EXAMPLE).path.read_bytes()
    models = [tmp_path / f"m{number}.pb" for number in range(300)]
    for model in models[:-1]:
        model.symlink_to(EXAMPLE)
    os.mkfifo(models[-1])  # The batch cannot end by itself.
    out = tmp_path / "out"
    with subprocess.Popen(
        [THAW, "convert", *models, "--output-dir", out, "--jobs", "4"],
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        wait_for((out / "m3.onnx").exists)
        process.send_signal(stop)
    assert process.returncode == -stop
    assert {(path.suffix, path.read_bytes()) for path in out.iterdir()} == {(".onnx", wanted)}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_fits(thaw, command):
    text = thaw("help", command).stdout
    assert text == thaw(command, "--help").stdout
    assert f"thaw {command}" in text.partition("Examples:")[2]
    assert max(map(len, text.splitlines())) <= 100


def test_passes_as_json(thaw):
    passes = json.loads(thaw("passes", "--json").stdout)
    assert "fold-bias-into-conv" in [rule for each in passes for rule in each["rules"]]


SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(thaw completion bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -uD; source <(thaw completion zsh)"),
}
# What is typed before Tab, and what it becomes.
COMPLETIONS = {
    "spl": "split",
    "split --around": "split --around-unsupported",
    "convert --format ms": "convert --format mslite",
    "convert --precision=fp1": "convert --precision=fp16",
    "convert a_m": "convert a_model.pb",
    "convert --report a_m": "convert --report a_model.pb",
    "convert --output-dir a_": "convert --output-dir a_folder",
    "completion z": "completion zsh",
}


@pytest.fixture
def home(tmp_path):
    """The variables of a shell whose folder holds a model and a folder."""
    (tmp_path / "a_model.pb").touch()
    (tmp_path / "a_folder").mkdir()
    return {"HOME": str(tmp_path), "PATH": f"{BIN_DIR}:{os.environ['PATH']}"}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(home, shell):
    command, setup = SHELLS[shell]
    terminal = Terminal(*command, cwd=home["HOME"], **home)
    lines = [setup, 'thaw() { echo "ran[$*]"; }', *(f"thaw {text}\t" for text in COMPLETIONS)]
    for number, line in enumerate(lines):
        os.write(terminal.ours, f"{line}\necho done$(({number}))\n".encode())
        terminal.read_until(f"done{number}".encode())
    os.write(terminal.ours, b"exit\n")
    terminal.finish()
    ran = re.findall(r"ran\[([^$\]]*?)/?\]", terminal.shown.decode())
    assert ran == list(COMPLETIONS.values())


def test_completion_in_fish(home):
    asks = (f"complete -C 'thaw {text}'" for text in COMPLETIONS)
    command = ["fish", "--no-config", "-c", "; ".join(["thaw completion fish | source", *asks])]
    lines = subprocess.check_output(command, cwd=home["HOME"], env=home, text=True).splitlines()
    offered = [line.split("\t")[0].rstrip("/") for line in lines]
    assert offered == [text.split()[-1] for text in COMPLETIONS.values()]
