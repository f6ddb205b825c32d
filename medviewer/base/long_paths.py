"""Paths of over 260 characters, which Windows refuses unless an administrator has allowed them."""

import sys

_FLAGS_OFFSET, _LONG_PATH_AWARE = 3, 0x80
_FIRST_BUILD = 15063


def allow_long_paths() -> None:
    """For this process alone, by the flag that Windows itself sets where they are allowed.

    Microsoft does not document it, but every Go program starts this way. The documented prefix
    would have to be put on each path that is opened, and kept out of each that is shown or stored.
    """
    if sys.platform == "win32" and sys.getwindowsversion().build >= _FIRST_BUILD:
        import ctypes

        process_block = ctypes.WinDLL("ntdll").RtlGetCurrentPeb
        process_block.restype = ctypes.c_void_p
        ctypes.c_ubyte.from_address(process_block() + _FLAGS_OFFSET).value |= _LONG_PATH_AWARE
