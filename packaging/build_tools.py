"""Running the tools that a build needs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def run(
    tool: str | Path,
    *arguments: object,
    environment: Mapping[str, str] | None = None,
    piped: bool = False,
) -> None:
    search = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    found = shutil.which(str(tool), path=search)
    if found is None:
        sys.exit(f"This needs {tool}, which is not on the PATH. See docs/install.md.")
    out, errors = (subprocess.PIPE, subprocess.STDOUT) if piped else (None, None)
    command = [found, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, stdout=out, stderr=errors) as one:
        for line in one.stdout or ():
            os.write(sys.stdout.fileno(), line)
    if status := one.returncode:
        sys.exit(f"{Path(tool).name} failed with status {status}")
