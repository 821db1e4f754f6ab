"""Runs clang-tidy on the given sources, but for those that passed as they now are.

A pass leaves a stamp in the user's cache folder. Its name is a hash of the tool, its settings, the
compile command, and the text of the source and of the project's headers that it includes. No path
of the checkout goes into it, so checkouts share their stamps.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STAMPS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "thaw/clang-tidy")
# The commands are GCC's, whose warnings the build has already judged.
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-w"]


@functools.cache
def settings() -> str:
    version = subprocess.check_output([*TIDY, "--version"], text=True)
    return " ".join(TIDY) + version + (ROOT / ".clang-tidy").read_text()


def with_headers(source: Path, command: str) -> list[Path]:
    folders = [Path(folder) for folder in re.findall(r" -I(\S+)", command)]
    files = [source]
    for file in files:
        for name in re.findall(r'^#include "(.+?)"', file.read_text(), re.MULTILINE):
            places = (folder / name for folder in [file.parent, *folders])
            header = next((place for place in places if place.exists()), None)
            if header and header not in files:
                files.append(header)
    return files


def stamp_of(source: Path, command: str) -> Path:
    texts = [settings(), command.replace(str(ROOT), "")]
    texts += [file.read_text() for file in with_headers(source, command)]
    return STAMPS / hashlib.sha256("\0".join(texts).encode()).hexdigest()


def check(build: Path, commands: dict[Path, str], source: Path) -> bool:
    if source not in commands:
        print(f"{source}: is not part of the build in {build}", flush=True)
        return False
    stamp = stamp_of(source, commands[source])
    if stamp.exists():
        return True
    done = subprocess.run([*TIDY, "-p", str(build), str(source)], capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    STAMPS.mkdir(parents=True, exist_ok=True)
    sources = [source.resolve() for source in arguments.sources]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(functools.partial(check, arguments.build, commands), sources))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
