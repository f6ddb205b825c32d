"""Windows lets few users make a symbolic link, and Wine only pretends to."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest


def _can_link():
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        (link := Path(folder, "link")).symlink_to(folder)
        return link.is_symlink()
    return False


CAN_LINK = _can_link()
needs_links = pytest.mark.skipif(not CAN_LINK, reason="symbolic links cannot be made here")
