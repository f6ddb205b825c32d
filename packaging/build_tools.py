"""Running the tools that a build needs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def run(tool: str | Path, *arguments: object, environment: Mapping[str, str] | None = None) -> None:
    search = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    found = shutil.which(str(tool), path=search)
    if found is None:
        sys.exit(f"This needs {tool}, which is not on the PATH. See docs/install.md.")
    if status := subprocess.run([found, *map(str, arguments)], env=environment).returncode:
        sys.exit(f"{Path(tool).name} failed with status {status}")
