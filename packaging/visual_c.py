"""Microsoft's C++ runtime, of which several wheels bring their own version.

Windows uses whichever copy is loaded first, and a library can crash on one that is older than its
compiler. So every copy becomes the newest.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from trimming import Entry

_RUNTIME = re.compile(r"(msvcp|vcruntime|vcomp|concrt)140(_\w+)?\.dll", re.IGNORECASE)


def with_newest_runtime(entries: Sequence[Entry]) -> list[Entry]:
    copies: dict[str, list[Path]] = {}
    for place, source, _ in entries:
        if _RUNTIME.fullmatch(name := Path(place).name.lower()):
            copies.setdefault(name, list(Path(sys.base_prefix).glob(name))).append(Path(source))
    newest = {name: str(max(paths, key=_version)) for name, paths in copies.items()}
    return [
        (place, newest.get(Path(place).name.lower(), source), kind)
        for place, source, kind in entries
    ]


def _version(library: Path) -> tuple[int, int]:
    import pefile  # PyInstaller brings it, on Windows only.

    with pefile.PE(library) as file:
        (facts,) = file.VS_FIXEDFILEINFO
        return facts.FileVersionMS, facts.FileVersionLS
