"""The licences of everything that goes into the program."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from own_code import ROOT
from trimming import is_from_system

_TEXTS = Path(__file__).with_name("licence-texts")
_NOTICE = re.compile(r"(licen[cs]e|copying|copyright|notice)(?!.*\.pyc?$)|\.spdx$", re.IGNORECASE)
# These packages come without the text of their licence.
_SUPPLIED = {
    "libsqlite": "sqlite.txt",
    "lxml": "LGPL-3.0.txt",  # For the libiconv inside it.
    "pyjpegls": "pyjpegls.txt",
    "pyside6_essentials": "LGPL-3.0.txt",
    "shiboken6": "LGPL-3.0.txt",
    "xgboost": "Apache-2.0.txt",
    "xgboost_cpu": "Apache-2.0.txt",
}
# These wheels carry other projects' libraries, and only their own licence.
_CARRIED = {
    "pyside6_essentials": ("ICU",),
    "python_gdcm": ("GDCM", "OpenSSL-1.1"),
}
_CARRIED_LICENCES = {"GDCM": "BSD-3-Clause and others", "ICU": "Unicode", "OpenSSL-1.1": "OpenSSL"}
_PREFACE = """\
medviewer is under the MIT licence. It comes with the parts below. Each has a folder here with its
licence and notices. Each model's data is credited in the manual and in its model.json.

Qt, PySide6, FFmpeg and libquadmath are used unchanged under the GNU LGPL. They are separate
libraries in the program's folder, and you may replace them with your own builds. Their sources are
at https://download.qt.io/official_releases/, https://ffmpeg.org/releases/ and https://gcc.gnu.org/.
lxml's compiled modules hold GNU libiconv, also under the LGPL, and may likewise be replaced; the
sources are at https://lxml.de/ and https://www.gnu.org/software/libiconv/.
GCC's runtime libraries and PyInstaller's launcher carry exceptions that allow their use in a
program under any licence.

This software is based in part on the work of the Independent JPEG Group. It includes software
developed by the OpenSSL Project for use in the OpenSSL Toolkit (https://www.openssl.org/), and
cryptographic software written by Eric Young.

"""


@dataclass(frozen=True)
class Part:
    name: str
    version: str
    licence: str
    texts: tuple[Path, ...]


def used_distributions(sources: set[str]) -> list[metadata.Distribution]:
    return [
        distribution
        for distribution in metadata.distributions()
        if any(str(file.locate()) in sources for file in distribution.files or ())
    ]


def write_notices(
    folder: Path, distributions: Iterable[metadata.Distribution], sources: set[str]
) -> None:
    wheels = (part for each in distributions for part in (_wheel(each), *_carried(each.name)))
    found = [*_own_parts(), *wheels, *_debian(sources), *_conda(sources)]
    # A conda package's own record comes last, and knows more than its Python metadata.
    parts = {part.name.lower(): part for part in found}
    lines = []
    for name, part in sorted(parts.items()):
        lines.append(f"{part.name} {part.version}".ljust(44) + f" {part.licence}".rstrip())
        if not part.texts:
            print(f"WARNING: no licence text was found for {part.name}", file=sys.stderr)
            continue
        common = os.path.commonpath([text.parent for text in part.texts])
        for text in part.texts:
            # Flat names, as a deep folder would pass the longest path that Windows allows.
            target = folder / name / "-".join(text.relative_to(common).parts[-3:])
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("ab") as stream, text.open("rb") as original:
                shutil.copyfileobj(original, stream)
    (folder / "README.txt").write_text(_PREFACE + "\n".join(lines) + "\n", "utf-8")


def _own_parts() -> Iterator[Part]:
    yield Part("medviewer", "", "MIT", (ROOT / "LICENSE",))
    yield Part("wqy-microhei", "", "Apache-2.0", (ROOT / "resources" / "fonts" / "LICENSE.txt",))
    yield Part("PP-OCRv6", "", "Apache-2.0", (_TEXTS / "PP-OCRv6.txt", _TEXTS / "Apache-2.0.txt"))
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    texts = tuple(text for place in places for text in place.glob("LICENSE.txt"))
    yield Part("Python", sys.version.split()[0], "PSF-2.0", texts)


def _wheel(distribution: metadata.Distribution) -> Part:
    facts = distribution.metadata
    files = [Path(str(file.locate())) for file in distribution.files or () if _is_notice(file)]
    files += _supplied(distribution.name)
    classes = [line for line in facts.get_all("Classifier", []) if line.startswith("License")]
    licence = (
        facts.get("License-Expression")
        or ", ".join(line.split(" :: ")[-1] for line in classes)
        or facts.get("License", "").split("\n")[0]
    )
    return Part(distribution.name, distribution.version, licence, tuple(filter(Path.exists, files)))


def _carried(package: str) -> Iterator[Part]:
    for name in _CARRIED.get(_key(package), ()):
        yield Part(name, "", _CARRIED_LICENCES[name], (_TEXTS / f"{name}.txt",))


def _key(package: str) -> str:
    return package.lower().replace("-", "_")


def _supplied(package: str) -> tuple[Path, ...]:
    name = _SUPPLIED.get(_key(package))
    return (_TEXTS / name,) if name else ()


def _is_notice(file: metadata.PackagePath) -> bool:
    in_licences = file.parts[0].endswith(".dist-info") and "licenses" in file.parts
    unshipped = "DarkGarden" in file.name or "tools" in file.name
    return (in_licences or bool(_NOTICE.search(file.name))) and not unshipped


def _debian(sources: set[str]) -> Iterator[Part]:
    patterns = [f"*/{Path(source).name}" for source in sources if is_from_system(source)]
    if not patterns:
        return
    if not shutil.which("dpkg-query"):
        raise SystemExit("Build on Debian or Ubuntu: the system libraries' licences come from dpkg")
    owners = subprocess.run(["dpkg-query", "-S", *patterns], capture_output=True, text=True).stdout
    for name in {line.split(":")[0] for line in owners.splitlines()}:
        yield Part(
            name, "", "see its folder", tuple(Path("/usr/share/doc", name).glob("copyright"))
        )


def _conda(sources: set[str]) -> Iterator[Part]:
    for path in Path(sys.prefix).glob("conda-meta/*.json"):
        record = json.loads(path.read_bytes())
        if any(str(Path(sys.prefix, file)) in sources for file in record["files"]):
            texts = Path(record["extracted_package_dir"]).glob("info/licenses/**/*")
            installed = [Path(sys.prefix, f) for f in record["files"] if "share/licenses/" in f]
            files = tuple(filter(Path.is_file, texts)) or tuple(installed)
            files += _supplied(record["name"])
            yield Part(record["name"], record["version"], record.get("license", ""), files)
