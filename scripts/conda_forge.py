"""Makes an environment of conda-forge's packages, with no need of conda or micromamba."""

import argparse
import asyncio
from pathlib import Path

import rattler


async def make_environment(folder: Path, packages: list[str]) -> None:
    this_machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=this_machine)
    await rattler.install(records, folder.resolve(), show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="+", help="such as python=3.7")
    arguments = parser.parse_args()
    asyncio.run(make_environment(arguments.folder, arguments.packages))


if __name__ == "__main__":
    main()
