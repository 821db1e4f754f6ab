"""Runs the programs under test."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("THAW_BIN_DIR", ROOT / "build/release/bin")).resolve()
SECONDS_PER_RUN = 120

# A sanitizer's report must not pass for a refusal, which also exits with 1.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:halt_on_error=1")


def run_program(name, *arguments, **options):
    """The finished process, with its output as text. `options` go to subprocess.run."""
    options = {"capture_output": True, "errors": "replace", "timeout": SECONDS_PER_RUN} | options
    return subprocess.run([BIN_DIR / name, *map(str, arguments)], check=False, **options)
