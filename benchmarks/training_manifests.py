"""Write the manifests from which the shipped detectors and outliners learn.

    python benchmarks/training_manifests.py OUT

OUT/data/NAME/manifest.csv points to the shared pictures. It differs from the shared one in this:
a third of `breast` is held out for testing, `ovary` loses the outlines of normal organs,
`chest-adult` gains its boxes and loses its few children,
and the two parts of TN3K are one source.
"""

import csv
import random
import sys
from pathlib import Path

from scan_edits import DATA

Rows = list[dict[str, str]]


def read(name: str, file: str = "manifest.csv") -> Rows:
    with (DATA / name / file).open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    paths = ("file", "mask")
    return [row | {k: str(DATA / name / row[k]) for k in paths if row.get(k)} for row in rows]


def breast() -> Rows:
    """It has one frame a patient. Of each six with one diagnosis, two test and one validates."""
    rows = read("breast")
    random.Random(0).shuffle(rows)
    splits = ("test", "train", "train", "test", "train", "val")
    ordered = sorted(rows, key=lambda row: row["label"])
    return [row | {"split": splits[at % len(splits)]} for at, row in enumerate(ordered)]


def adult_films() -> Rows:
    """One row a box, or a film without any."""
    films = {row["file"]: row for row in read("chest-adult") if int(row["age"]) >= 18}
    boxes = [row for row in read("chest-adult", "boxes.csv") if row["file"] in films]
    clear = [row for row in films.values() if row["label"] != "pneumonia"]
    return [*(films[row["file"]] | row for row in boxes), *clear]


def manifests() -> dict[str, Rows]:
    return {
        "breast": breast(),
        "ovary": [row for row in read("ovary") if row["label"] != "normal ovary"],
        "chest-adult": adult_films(),
        "thyroid-tn3k": [*read("thyroid-tn3k"), *read("thyroid-tn3k-more")],
    }


def main(out: Path) -> None:
    for name, rows in manifests().items():
        (folder := out / "data" / name).mkdir(parents=True, exist_ok=True)
        with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
