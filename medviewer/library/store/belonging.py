"""Whether something that was stored with a picture is of this exam.

Content alone does not tell: a scanner's title card lies unchanged in every patient's export.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.library.store.folder import digest, fingerprint


def signs_of(files: Iterable[Path]) -> dict[Path, str]:
    """The content and the place of each file that can be read."""
    signs = {}
    for file in files:
        with suppress(InputError):
            signs[file] = sign_of(file)
    return signs


def sign_of(file: Path) -> str:
    return f"{fingerprint(file)} {digest(str(file.absolute()))}"


def content_of(sign: str) -> str:
    return sign.partition(" ")[0]


def is_one_exam(stored: Collection[str], signs: Collection[str]) -> bool:
    """One file is where it was, or the two have most of the smaller one's pictures in common."""
    then, now = set(map(content_of, stored)), set(map(content_of, signs))
    return not set(stored).isdisjoint(signs) or 2 * len(then & now) > min(len(then), len(now))
