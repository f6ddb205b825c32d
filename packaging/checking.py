"""What the checks share: running an installed medviewer apart from this checkout, and a tally."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from own_code import ROOT

DATA = ROOT.parent / "shared" / "data"
PATIENCE_S = 900
_TOLERANCE = 0.001

Check = Callable[[], str | None]


class CheckError(Exception):
    pass


def require(condition: object, problem: str) -> None:
    if not condition:
        raise CheckError(problem)


@dataclass(frozen=True)
class Program:
    executable: Path
    scratch: Path
    """Its working folder, which also holds its home."""
    prefix: Sequence[str] = ()
    more_environment: Mapping[str, str] = field(default_factory=dict)
    spell: Callable[[Path], str] = str
    """A path as the program's system writes it."""
    answers: list[Any] = field(default_factory=list)
    """What it gave in the checks so far, to compare with another system's."""

    @property
    def environment(self) -> dict[str, str]:
        home = str(self.scratch / "home")
        empty = str(self.scratch / "nothing")
        return {"HOME": home, "MEDVIEWER_HOME": home, "PATH": empty, **self.more_environment}

    def command(self, *arguments: object) -> list[str]:
        words = (self.spell(word) if isinstance(word, Path) else str(word) for word in arguments)
        return [*self.prefix, str(self.executable), *words]

    def run(self, *arguments: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.scratch,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_S,
        )
        expected = status in (None, done.returncode) and "Traceback" not in done.stderr
        require(expected, f"{arguments[0]} ended with {done.returncode}: {done.stderr[-1500:]}")
        return done

    def rows(self, *arguments: object, status: int | None = 0) -> list[dict[str, Any]]:
        lines = self.run(*arguments, "--json", status=status).stdout.splitlines()
        rows = [json.loads(line) for line in lines]
        self.answers.append(rows)
        return rows


def offline(executable: Path, scratch: Path) -> Program:
    """The Linux program, with no network."""
    unshare = shutil.which("unshare") or "unshare"
    return Program(executable, scratch, (unshare, "--map-root-user", "--net"))


def differences(ours: Any, theirs: Any, place: str = "") -> Iterator[float]:
    """Between each pair of numbers. Anything else must be equal, but for the paths of files."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours.keys() - {"file", "files"}:
            yield from differences(ours[key], theirs[key], f"{place}/{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for number, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{place}/{number}")
    elif isinstance(ours, float) and isinstance(theirs, float):
        require(abs(ours - theirs) <= _TOLERANCE, f"{place} is {ours}, not {theirs}")
        yield abs(ours - theirs)
    else:
        require(ours == theirs, f"{place} is {ours!r:.300}, not {theirs!r:.300}")


def check_doctor(program: Program) -> str:
    rows = program.rows("doctor", status=None)
    failed = [f"{row['name']}: {row['detail']}" for row in rows if row["status"] == "failed"]
    require(rows and not failed, "; ".join(failed))
    return f"{len(rows)} checks"


def check_thyroid(program: Program, data: Path) -> str:
    # Two files and two jobs, so that worker processes start too.
    scans = sorted((data / "thyroid-tn5000" / "images").iterdir())[:2]
    rows = program.rows("analyze", "thyroid", *scans, "--jobs", 2)
    require([row["status"] for row in rows] == ["assessed"] * 2, str(rows)[:800])
    require(all(row["findings"][0]["outline"] for row in rows), "a nodule has no outline")
    return ", ".join(f"probability {row['probability']:.2f}" for row in rows)


def check_size(archive: Path, most_mb: int) -> str:
    size_mb = archive.stat().st_size / 1e6
    require(size_mb <= most_mb, f"{size_mb:.0f} MB")
    return f"{size_mb:.0f} MB"


def chosen(checks: Mapping[str, Check], names: Sequence[str] | None) -> list[tuple[str, Check]]:
    if unknown := set(names or ()) - set(checks):
        sys.exit(f"No check is called {unknown.pop()}. Choose from {', '.join(checks)}.")
    return [(name, check) for name, check in checks.items() if not names or name in names]


def run_checks(checks: Iterable[tuple[str, Check]]) -> None:
    """Run them all, and exit with 1 if any failed."""
    failures = 0
    for name, check in checks:
        try:
            print(f"ok      {name}: {check() or 'passed'}", flush=True)
        except (CheckError, OSError, subprocess.SubprocessError) as error:
            failures += 1
            print(f"FAILED  {name}: {error}", flush=True)
    sys.exit(1 if failures else 0)
