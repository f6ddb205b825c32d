"""Checks of the built program's commands, for Linux and Windows alike."""

import csv
import hashlib
import json
import re
import shutil
import socket
import subprocess
import time
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import PIL.Image
import PIL.ImageChops
from checking import Program, check_thyroid, require
from own_code import ROOT
from trimming import gpl_parts

_PATIENT = "张伟"


def demo_mass(program: Program) -> Path:
    """A generated endoscopic ultrasound with an outline."""
    folder = program.scratch / "demo"
    if not folder.exists():
        program.run("demo", "--out", folder)
    return min(folder.glob("*-eus-*.dcm"))


def check_contents(folder: Path, training: bool) -> str:
    licences = folder / "_internal" / "licences"
    manual = folder / "_internal" / "medviewer" / "resources" / "manual" / "index.html"
    require(manual.exists(), "the manual is missing")
    paths = list(folder.rglob("*"))
    require(not (broken := [path for path in paths if not path.exists()]), f"dead links: {broken}")
    require(not (found := gpl_parts(str(p.relative_to(folder)) for p in paths)), f"GPL: {found}")
    require(any("torch_cpu" in path.name for path in paths) == training, "torch is misplaced")
    for line in (licences / "README.txt").read_text("utf-8").split("\n\n")[-1].splitlines():
        require((licences / line.split()[0].lower()).is_dir(), f"no text for {line}")
    size = sum(path.stat().st_size for path in paths if path.is_file() and not path.is_symlink())
    return f"{size / 1e6:.0f} MB unpacked"


def check_codecs(program: Program, data: Path) -> str:
    """One real file of each transfer syntax and depth, against dcmtk's rendering."""
    rows = [row for row in _read_csv(data / "dicom" / "expected.csv") if row["reference"]]
    chosen = {(row["transfer_syntax"], int(row["bits_stored"]) > 8): row for row in rows}
    out = program.scratch / "frame.png"
    for row in chosen.values():
        program.run("render", data / "dicom" / row["file"], "--out", out)
        with (
            PIL.Image.open(out) as ours,
            PIL.Image.open(data / "dicom" / row["reference"]) as right,
        ):
            difference = PIL.ImageChops.difference(ours.convert("RGB"), right.convert("RGB"))
            require(ours.size == right.size, f"{row['file']} has the wrong size")
        require(max(difference.tobytes()) <= 2, f"{row['file']} differs from its reference")
    return f"{len(chosen)} files in {len({syntax for syntax, _ in chosen})} transfer syntaxes"


def check_chest(program: Program, data: Path) -> str:
    film = data / "chest" / _read_csv(data / "chest" / "manifest.csv")[0]["file"]
    (row,) = program.rows("analyze", "chest", film)
    require(row["status"] == "assessed", str(row)[:800])
    return f"probability {row['probability']:.2f}"


def check_cornea(program: Program, data: Path) -> str:
    rows = program.rows("analyze", "cornea", data / "pentacam")
    categories = [row["category"] for row in rows]
    require({"normal", "keratoconus"} <= set(categories), str(categories))
    return ", ".join(categories)


def check_lesion(program: Program, data: Path) -> str:
    """An ultrasound and a white-light picture, which have different models."""
    scan = data / "breast" / _read_csv(data / "breast" / "manifest.csv")[0]["file"]
    polyp = data / "polyps" / _read_csv(data / "polyps" / "manifest.csv")[0]["file"]
    rows = program.rows("analyze", "lesion", scan, polyp)
    outlined = [row["picture"] for row in rows if any(f["outline"] for f in row["findings"])]
    require(sorted(outlined) == ["ultrasound", "white light"], str(rows)[:800])
    return f"{sum(len(row['findings']) for row in rows)} lesions in 2 pictures"


def check_builder_and_gist(program: Program, data: Path) -> str:
    """There is no real endoscopic ultrasound, so a breast model judges a breast lesion."""
    rows = _read_csv(data / "breast" / "manifest.csv")
    rows = [r for label in ("benign", "malignant") for r in _with_label(rows, label)[:60]]
    out = program.scratch / "radiomics"
    settings = ("selection=pca-xgboost", "folds=3", "nested=yes", "components=8", "keep=4")
    switches = [word for setting in settings for word in ("--set", setting)]
    manifest = _write_manifest(program, data / "breast", rows)
    program.run("train", "radiomics", manifest, "--out", out, "--task", "gist", *switches)
    auc = json.loads((out / "metrics.json").read_bytes())["auc"]
    require(list(out.rglob("*.svg")) and list(out.rglob("*.png")), "it drew no figures")
    with zipfile.ZipFile(out / "paper.docx") as paper:
        text = re.sub("<.*?>", " ", paper.read("word/document.xml").decode())
    require(f"{auc:.3f}" in text, "the paper does not give the AUC")
    predictions = _read_csv(out / "predictions.csv")
    program.answers.extend([auc, [float(row["probability"]) for row in predictions]])
    cases = program.scratch / "lesion"
    cases.mkdir()
    unseen = _read_csv(data / "breast" / "manifest.csv")[-1]
    picture = Path(shutil.copy(data / "breast" / unseen["file"], cases))
    shutil.copy(data / "breast" / unseen["mask"], cases / f"{picture.stem}_mask.png")
    program.run("convert", cases, "--to", "labelme", "--out", "outlined")
    (row,) = program.rows("analyze", "gist", "outlined", "--model", out)
    require(row["status"] == "assessed" and row["findings"], str(row["warnings"]))
    del row["models"]  # A new model's version is a digest, which any last bit changes.
    return f"AUC {auc:.2f} on {len(rows)} lesions; probability {row['probability']:.2f}"


def check_report(program: Program, data: Path) -> None:
    out = program.scratch / "报告.pdf"
    scan = min((data / "thyroid-tn5000" / "images").iterdir())
    program.run("report", "thyroid", scan, "--patient", _PATIENT, "--out", out)
    text = subprocess.check_output(["pdftotext", out, "-"], encoding="utf-8")
    require(_PATIENT in text and "not a medical device" in text, f"the PDF says: {text[:300]}")
    program.answers.append(_undated(text))


def check_exports(program: Program, data: Path) -> None:
    """highdicom and openpyxl each read data files of their own."""
    mass = demo_mass(program)
    for kind in ("dicom-seg", "dicom-sr", "nrrd"):
        program.run("convert", mass, "--to", kind, "--out", kind)
        require(list((program.scratch / kind).rglob("*.*")), f"no {kind} was written")
    program.rows("inspect", min((program.scratch / "nrrd").rglob("*.nrrd")))
    program.run("features", mass, "--out", "features.xlsx")
    require((program.scratch / "features.xlsx").exists(), "no xlsx was written")


def check_deidentify(program: Program, data: Path) -> str:
    """A scan with a name in its pixels, a clip and a volume."""
    source, copy = program.scratch / "原件", program.scratch / "副本"
    source.mkdir()
    scan = Path(shutil.copy(data / "dicom" / "us" / "OBXXXX1A.dcm", source))
    for suffix in ("mp4", "nrrd"):
        shutil.copy(min((ROOT / "resources" / "codec-samples").glob(f"*.{suffix}")), source)
    program.run("deidentify", source, "--out", copy)
    # Pseudonyms are random, so the rows themselves are not compared.
    unrecorded = replace(program, answers=[])
    (before,), after = unrecorded.rows("inspect", scan), unrecorded.rows("inspect", copy)
    program.answers.append(sorted((row["format"], row["frames"]) for row in after))
    require(len(after) == 3, f"the copy holds {after}")
    require(before["patient_name"] not in [row["patient_name"] for row in after], "the name stays")
    (shared,) = copy.rglob("*.dcm")
    program.answers.append(pixels := _pixels_digest(program, shared))
    require(pixels != _pixels_digest(program, scan), "no pixel was blanked")
    return ", ".join(sorted(row["format"] for row in after))


def check_pacs(program: Program, data: Path) -> None:
    """The program calls itself on loopback."""
    if "--net" in program.prefix:
        program = replace(program, prefix=())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    scan, inbox = data / "dicom" / "us" / "OBXXXX1A.dcm", program.scratch / "收到"
    server = (f"127.0.0.1:{port}", "--called", "MEDVIEWER")
    listen = program.command(
        "pacs", "listen", "--port", port, "--allow", "MEDVIEWER", "--out", inbox
    )
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(listen, env=program.environment, **quiet) as listener:
        try:
            deadline = time.monotonic() + 120
            while (echo := program.run("pacs", "echo", *server, status=None)).returncode:
                require(listener.poll() is None and time.monotonic() < deadline, echo.stderr)
            program.run("pacs", "send", *server, scan)
        finally:
            listener.terminate()
    arrived = [_pixels_digest(program, file) for file in inbox.rglob("*.dcm")]
    require(arrived == [_pixels_digest(program, scan)], "the image did not arrive as it was sent")


def check_fine_tuning(program: Program, data: Path, training: bool) -> str:
    rows = _read_csv(data / "thyroid-tn5000" / "manifest.csv")
    rows = [r for s in ("train", "val", "test") for r in [r for r in rows if r["split"] == s][:8]]
    manifest, out = _write_manifest(program, data / "thyroid-tn5000", rows), "detector"
    command = ("train", "detector", manifest, "--out", out, "--task", "thyroid", "--epochs", 1)
    if not training:
        message = program.run(*command, status=1).stderr
        require("training edition" in message, message)
        return "it points to the training edition"
    program.run(*command)
    card = json.loads((program.scratch / out / "model.json").read_bytes())["card"]
    require(card["started_from"] == "thyroid-detector", f"started from {card['started_from']}")
    scan = data / "thyroid-tn5000" / rows[0]["file"]
    (row,) = program.rows("analyze", "thyroid", scan, "--model", out)
    require(row["findings"], "the new detector finds nothing")
    return f"AP50 {json.loads((program.scratch / out / 'metrics.json').read_bytes())['ap50']:.2f}"


def _read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def _with_label(rows: Iterable[dict[str, str]], label: str) -> list[dict[str, str]]:
    return [row for row in rows if row["label"] == label]


def _write_manifest(program: Program, source: Path, rows: list[dict[str, str]]) -> Path:
    path = program.scratch / f"{source.name}.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        for row in rows:
            paths = {key: program.spell(source / row[key]) for key in {"file", "mask"} & set(row)}
            writer.writerow(row | paths)
    return path


def _pixels_digest(program: Program, image: Path) -> str:
    out = program.scratch / "frame.png"
    program.run("render", image, "--out", out)
    with PIL.Image.open(out) as picture:
        return hashlib.sha256(picture.tobytes()).hexdigest()


def _undated(text: str) -> list[str]:
    return re.sub(r"\d{4}-\d\d-\d\d(.\d\d:\d\d)?", "", text).split()


COMMAND_CHECKS: dict[str, Callable[[Program, Path], str | None]] = {
    "codecs": check_codecs,
    "thyroid": check_thyroid,
    "chest": check_chest,
    "cornea": check_cornea,
    "lesion": check_lesion,
    "builder-and-gist": check_builder_and_gist,
    "report": check_report,
    "exports": check_exports,
    "deidentify": check_deidentify,
    "pacs": check_pacs,
}
