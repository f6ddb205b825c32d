"""`*.dcm` among a command's paths, which the shells of Windows pass on as it was typed."""

import argparse
import glob
import sys
from pathlib import Path

_SHELL_EXPANDS = sys.platform != "win32"


def expand_wildcards(args: argparse.Namespace) -> None:
    if _SHELL_EXPANDS:
        return
    for name, value in vars(args).items():
        if isinstance(value, list) and all(isinstance(one, Path) for one in value):
            setattr(args, name, [match for path in value for match in _matches(path)])


def _matches(path: Path) -> list[Path]:
    """A pattern that fits nothing stays, to be reported as missing."""
    if not {"*", "?"} & set(str(path)):
        return [path]
    pattern = str(path).replace("[", "[[]")  # Brackets are ordinary letters there.
    return sorted(map(Path, glob.glob(pattern))) or [path]  # noqa: PTH207 - it may be absolute
