"""An offline workstation for annotating and analysing medical images.

The names in ``__all__`` are the whole public API. Every other module is private and may
change in any release.
"""

import os
from typing import TYPE_CHECKING

from medviewer.base.long_paths import allow_long_paths
from medviewer.base.version import __version__

if TYPE_CHECKING:
    from medviewer.api import (
        Image,
        MedviewerError,
        Model,
        analyze,
        features,
        load_model,
        mask_features,
        open_image,
    )

# ONNX Runtime reports to Microsoft over the network unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

allow_long_paths()

__all__ = [
    "Image",
    "MedviewerError",
    "Model",
    "__version__",
    "analyze",
    "features",
    "load_model",
    "mask_features",
    "open_image",
]


def __getattr__(name: str) -> object:
    """Every command imports this package, so numpy waits until a public name is used."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import medviewer.api

    return getattr(medviewer.api, name)


def __dir__() -> list[str]:
    return list(__all__)
