"""Check the built Linux program in an empty environment, with no Python and no network.

    python packaging/check_program.py ARCHIVE_OR_FOLDER [--training] [--only NAME...]

It needs Pillow, unshare, Xvfb, xdotool and pdftotext, and the folder of real images.
"""

import argparse
import csv
import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import check_window
import PIL.Image
import PIL.ImageChops
from checking import DATA, Program, check_doctor, check_thyroid, require, run_checks
from trimming import gpl_parts

_LARGEST_ARCHIVE_MB = 350
_PATIENT = "张伟"


def check_size(archive: Path) -> str:
    size_mb = archive.stat().st_size / 1e6
    require(size_mb <= _LARGEST_ARCHIVE_MB, f"{size_mb:.0f} MB")
    return f"{size_mb:.0f} MB"


def check_contents(program: Program, training: bool) -> str:
    folder = program.executable.parent
    for name in ("medviewer.desktop", "medviewer.svg", "manual/index.html", "licences/README.txt"):
        require((folder / name).exists(), f"{name} is missing")
    paths = list(folder.rglob("*"))
    require(not (broken := [path for path in paths if not path.exists()]), f"dead links: {broken}")
    require(not (found := gpl_parts(str(p.relative_to(folder)) for p in paths)), f"GPL: {found}")
    require(any("libtorch" in path.name for path in paths) == training, "torch is misplaced")
    for line in (
        (folder / "licences" / "README.txt").read_text("utf-8").split("\n\n")[-1].splitlines()
    ):
        require((folder / "licences" / line.split()[0].lower()).is_dir(), f"no text for {line}")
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


def check_radiomics_and_gist(program: Program, data: Path) -> str:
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
    require((out / "paper.docx").is_file(), "it wrote no paper")
    cases = program.scratch / "lesion"
    cases.mkdir()
    unseen = _read_csv(data / "breast" / "manifest.csv")[-1]
    picture = Path(shutil.copy(data / "breast" / unseen["file"], cases))
    shutil.copy(data / "breast" / unseen["mask"], cases / f"{picture.stem}_mask.png")
    program.run("convert", cases, "--to", "labelme", "--out", "outlined")
    (row,) = program.rows("analyze", "gist", "outlined", "--model", out)
    require(row["status"] == "assessed" and row["findings"], str(row["warnings"]))
    return f"AUC {auc:.2f} on {len(rows)} lesions; probability {row['probability']:.2f}"


def check_report(program: Program, data: Path) -> None:
    out = program.scratch / "报告.pdf"
    scan = min((data / "thyroid-tn5000" / "images").iterdir())
    program.run("report", "thyroid", scan, "--patient", _PATIENT, "--out", out)
    text = subprocess.check_output(["pdftotext", out, "-"], encoding="utf-8")
    require(_PATIENT in text and "not a medical device" in text, f"the PDF says: {text[:300]}")


def check_exports(program: Program) -> None:
    """highdicom, SimpleITK and openpyxl each read data files of their own."""
    mass = check_window.demo_mass(program)
    for kind in ("dicom-seg", "dicom-sr", "nrrd"):
        program.run("convert", mass, "--to", kind, "--out", kind)
        require(list((program.scratch / kind).rglob("*.*")), f"no {kind} was written")
    program.run("features", mass, "--out", "features.xlsx")
    require((program.scratch / "features.xlsx").exists(), "no xlsx was written")


def check_folder_named_dl(program: Program, data: Path) -> None:
    """GDCM would import it in place of Python 2's linker module."""
    places = (program.scratch, program.executable.parent, program.executable.parent / "_internal")
    try:
        for place in places:
            (place / "dl").mkdir()
        program.run("render", data / "dicom" / "other" / "JPGExtended.dcm", "--out", "dl.png")
    finally:
        for place in places:
            shutil.rmtree(place / "dl", ignore_errors=True)


def check_without_console(program: Program, data: Path) -> None:
    """With these descriptors closed, Python sets sys.stdout and sys.stderr to None."""
    silent = check_window.without_console(program)
    scans = (data / "dicom" / "other" / "JPGExtended.dcm", check_window.demo_mass(program))
    silent.run("analyze", "gist", *scans, "--jobs", 2, "--out", "silent.csv")
    files = {row["file"] for row in _read_csv(program.scratch / "silent.csv")}
    require(len(files) == len(scans), f"the table holds {files}")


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
            writer.writerow(row | {key: source / row[key] for key in {"file", "mask"} & set(row)})
    return path


def _unpacked(source: Path, scratch: Path) -> Path:
    if source.is_dir():
        return source
    target = scratch / "新的 folder"
    target.mkdir()
    subprocess.run(["tar", "-xf", source, "-C", target], check=True)
    return target / "medviewer"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("program", type=Path, help="the archive, or the program's folder")
    add("--training", action="store_true", help="it is the training edition")
    add("--data", type=Path, default=DATA, help="the folder of real images")
    add("--images", type=int, default=2000, help="how many to browse while watching memory")
    add("--screenshots", type=Path, metavar="DIR", help="keep a picture of each analysis here")
    add("--only", nargs="+", metavar="NAME", help="run only these checks")
    args = parser.parse_args()
    source, data = args.program.resolve(), args.data.resolve()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        offline = (shutil.which("unshare") or "unshare", "--map-root-user", "--net")
        program = Program(_unpacked(source, scratch) / "medviewer", scratch, offline)
        checks = {
            "contents": partial(check_contents, program, args.training),
            "doctor": partial(check_doctor, program),
            "codecs": partial(check_codecs, program, data),
            "thyroid": partial(check_thyroid, program, data),
            "chest": partial(check_chest, program, data),
            "cornea": partial(check_cornea, program, data),
            "radiomics-and-gist": partial(check_radiomics_and_gist, program, data),
            "report": partial(check_report, program, data),
            "exports": partial(check_exports, program),
            "folder-named-dl": partial(check_folder_named_dl, program, data),
            "no-console": partial(check_without_console, program, data),
            "fine-tuning": partial(check_fine_tuning, program, data, args.training),
            "first-image": partial(check_window.check_first_image, program),
            "memory": partial(check_window.check_memory, program, data, args.screenshots),
            "growth": partial(check_window.check_growth, program, args.images),
        }
        if source.is_file() and not args.training:
            checks["size"] = partial(check_size, source)
        if unknown := set(args.only or ()) - set(checks):
            parser.error(f"no check is called {unknown.pop()}; choose from {', '.join(checks)}")
        run_checks((name, checks[name]) for name in args.only or checks)


if __name__ == "__main__":
    main()
