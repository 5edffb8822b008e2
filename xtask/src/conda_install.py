"""Installs one conda-forge package: SPEC PREFIX CACHE."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def main(spec: str, prefix: Path, cache: Path) -> None:
    gateway = Gateway(cache_dir=cache / "index")
    records = await solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=False)


asyncio.run(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
# The library's threads can crash the interpreter as it shuts down, after the work is done.
os._exit(0)
