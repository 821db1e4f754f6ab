"""Reads the commands, links and names in the project's Markdown pages."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.programs import ROOT

SOURCE_FOLDERS = [
    "bench",
    "client",
    "cmake",
    "core",
    "deploy",
    "docs",
    "examples",
    "protos",
    "scripts",
    "server",
    "tests",
]
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_INDENTED = re.compile(r"(?<=\n\n)(?: {4}.*\n)+")


@dataclass
class Command:
    """A line of a code block. One that began with `$ ` has the lines under it as its output."""

    text: str
    output: list[str] = field(default_factory=list)

    def calls(self, program):
        return bool(re.search(rf"(^|[|&;(]\s*|=\S+ ){program}(\s|$)", self.text))

    @property
    def is_synopsis(self):
        """Whether it has a placeholder in capitals, such as MODEL."""
        return bool(re.search(r"[ \[][A-Z]{3,}(?![\w=])", self.text))


class Page:
    def __init__(self, path: Path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        text = path.read_text()
        unfenced = _FENCED.sub("", text)
        self.prose = _INDENTED.sub("", unfenced)
        # Shell blocks are indented like the rest, so that all come in the page's order.
        self._blocks = _INDENTED.findall(_FENCED.sub(_indented_if_shell, text))

    @property
    def commands(self):
        commands = []
        for block in self._blocks:
            in_transcript = False
            for line in map(str.strip, re.sub(r"\\\n\s*", "", block).splitlines()):
                if in_transcript and not line.startswith("$ "):
                    commands[-1].output.append(line)
                    continue
                in_transcript = line.startswith("$ ")
                commands.append(Command(re.sub(r"^\$ |\s+# .*", "", line)))
        return commands

    @property
    def spans(self):
        """The code within sentences and tables."""
        return re.findall(r"`([^`]+)`", self.prose)

    @property
    def links(self):
        """The targets of links and pictures, but for those on the web."""
        return re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose))

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.+)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def _indented_if_shell(fenced):
    language, code = fenced.groups()
    if language not in ("", "sh", "bash", "console"):
        return ""
    return "\n" + "".join(f"    {line}\n" for line in code.splitlines())


def all_pages():
    nested = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.md")]
    return [Page(path) for path in sorted([*ROOT.glob("*.md"), *nested])]
