"""With random labels, every route by which a patient could meet both sides gives chance."""

import json
import shutil

import numpy as np
import PIL.Image
import pytest

from medviewer.base.errors import InputError
from medviewer.cli.main import main
from medviewer.learning.manifest.cases import read_cases
from medviewer.library.file_names import patients_in_names
from tests.learning.studies import QUICK, outline_image

PEOPLE = 24
LABELS = np.random.default_rng(5).permutation(["benign", "malignant"] * (PEOPLE // 2))


def scan(path, person, frame):
    """One person's frames have the same brightness and texture, which gives them away."""
    own, noise = np.random.default_rng(person), np.random.default_rng([person, frame])
    pixels = noise.normal(own.uniform(60, 180), own.uniform(6, 30), (48, 48))
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=97)
    outline_image(path)


def manifest(folder, ids, frames=(0, 1), name="{person}x{frame}x{at}.png", labels=LABELS):
    """`ids` has one pattern a frame; with none, there is no patient column."""
    lines = ["file,label" + ",patient" * bool(ids)]
    for person in range(PEOPLE):
        for at, frame in enumerate(frames):
            file = name.format(person=person + 1, frame=frame, at=at)
            scan(folder / file, person, frame)
            lines.append(
                ",".join([file, labels[person], *[x.format(person + 1) for x in ids[at : at + 1]]])
            )
    (folder / "manifest.csv").write_text("\n".join(lines), encoding="utf-8")
    return [folder / "manifest.csv"]


ROUTES = {
    "copies": lambda at: manifest(at, ["A{}", "B{}"], frames=(0, 0)),
    "zeros": lambda at: manifest(at, ["{:05}", "{}"]),
    "separators": lambda at: manifest(at, ["P-{}", "p{}"]),
    "gaps": lambda at: manifest(at, ["2023-{:03}", "2023{:03}"]),
    "prefix": lambda at: manifest(at, ["ZY{}", "{}"]),
    "frames as ids": lambda at: manifest(at, ["P{}_1", "P{}_2"]),
    "sides as ids": lambda at: manifest(at, ["{}-L", "{}-R"]),
    "visits": lambda at: manifest(at, ["{}_张三_20240105", "{}_张三_20240601"]),
    "frame first": lambda at: manifest(at, [], name="img{frame}_P{person}.png"),
    "no separator": lambda at: manifest(at, [], name="case{person}frame{frame}.png"),
    "sites": lambda at: manifest(at, [], name="site1_{person}_{frame}.png"),
    "two manifests": lambda at: (
        manifest(at / "2023", ["P{}"], [0]) + manifest(at / "2024", ["P{}"], [1])
    ),
    "flat folder": lambda at: manifest(at, [], name="P{person:03}_{frame}.png"),
    "folders": lambda at: manifest(at, [], name="202{frame}/P{person}/{frame}.png"),
    "blanks in folders": lambda at: manifest(at, ["P{}", ""], name="f{person}/{frame}.png"),
}


def train(sources, out, *options):
    return main(["train", "radiomics", *QUICK, "--out", str(out), *options, *map(str, sources)])


def metrics(folder):
    return json.loads((folder / "metrics.json").read_bytes())


@pytest.mark.parametrize("route", ROUTES)
def test_one_person_is_one_unit(tmp_path, route):
    units = {}
    for case in read_cases(ROUTES[route](tmp_path)):
        units.setdefault(case.unit, []).append(case.label)
    assert sorted(units.values()) == sorted([label] * 2 for label in LABELS)


def test_a_name_before_a_plane_is_a_patient():
    names = [f"{who}_{plane}.png" for who in ("Li Wei", "WuNa") for plane in ("long", "trans")]
    found = patients_in_names([*names, "thyroid_long.png", "long.png"])
    assert found == {name: name.partition("_")[0] for name in names}


def test_ditto_names_no_patient(tmp_path):
    with pytest.raises(InputError, match="name no patient"):
        read_cases(manifest(tmp_path, ["P{}", "同上"]))


def test_a_hospital_on_a_patients_first_row_holds_for_the_next(tmp_path):
    [path] = manifest(tmp_path, ["P{},north", "P{},"])
    path.write_text(path.read_text("utf-8").replace("patient", "PID,hospital", 1))
    assert len({case.unit for case in read_cases(path)}) == PEOPLE


def test_folders_0_and_1_are_classes(tmp_path):
    files = [f"{int(label == 'malignant')}/{at}.png" for at, label in enumerate(LABELS)]
    for person, file in enumerate(files):
        scan(tmp_path / file, person, 0)
    rows = map(",".join, zip(files, LABELS, strict=True))
    (tmp_path / "manifest.csv").write_text("\n".join(["file,label", *rows]))
    assert len({case.unit for case in read_cases(tmp_path / "manifest.csv")}) == PEOPLE


@pytest.mark.parametrize("route", ["copies", "zeros", "separators", "two manifests", "flat folder"])
def test_random_labels_give_chance(tmp_path, route):
    assert train(ROUTES[route](tmp_path), tmp_path / "model") == 0
    low, high = metrics(tmp_path / "model")["auc_ci"]
    assert low <= 0.5 <= high


@pytest.mark.parametrize("title", ["case_id", "姓名"])
def test_a_column_of_repeating_ids_names_the_patients(tmp_path, title):
    [source] = manifest(tmp_path, ["{}", "{}"])
    source.write_text(source.read_text("utf-8").replace("patient", title), encoding="utf-8")
    assert len({case.unit for case in read_cases(source)}) == PEOPLE


def test_a_recompressed_copy_is_known(tmp_path):
    [source] = manifest(tmp_path, ["A{}"], [0])
    scan(tmp_path / "again.jpg", 3, 0)
    source.write_text(source.read_text("utf-8") + "\nagain.jpg,benign,Z")
    cases = read_cases(source)
    assert [case.patient for case in cases if case.unit == cases[-1].unit] == ["A4", "Z"]


def test_a_mostly_blank_patient_column_is_refused(tmp_path, capsys):
    assert train(manifest(tmp_path, ["P{}", "", ""], (0, 1, 2)), tmp_path / "model") == 1
    assert "48 of its 72 rows name no patient" in capsys.readouterr().err


def test_a_copy_across_a_given_split_is_refused(tmp_path, capsys):
    [source] = ROUTES["copies"](tmp_path)
    header, *rows = source.read_text("utf-8").splitlines()
    sides = [f"{row},{('train', 'test')[at % 2]}" for at, row in enumerate(rows)]
    source.write_text("\n".join([f"{header},split", *sides]))
    assert train([source], tmp_path / "model") == 1
    assert "show the same picture" in capsys.readouterr().err


def test_real_copies_leave_a_given_test_set(data):
    cases = read_cases(data / "breast-uclm" / "manifest.csv")
    assert {(case.patient, case.split) for case in cases if case.moved} == {("P06", "train")}


def test_two_hospitals_that_count_alike_are_not_merged(tmp_path):
    sources = manifest(tmp_path / "a", ["{}"], [0])
    sources += manifest(tmp_path / "b", ["{}"], [1], labels=np.roll(LABELS, 1))
    assert len({case.unit for case in read_cases(sources)}) == 2 * PEOPLE


def test_a_model_is_not_tested_on_what_it_learnt(tmp_path, capsys):
    def evaluate(model, sources, *options):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        return main(
            [
                "evaluate",
                str(model),
                *map(str, sources),
                "--jobs",
                "1",
                "--out",
                str(tmp_path / "out"),
                *options,
            ]
        )

    own, model = manifest(tmp_path / "own", ["P{}"], [0]), tmp_path / "model"
    assert train(own, model, "--set", "test_share=0.3") == 0
    later = manifest(tmp_path / "later", ["p-{:02}"], [1])
    renamed = manifest(tmp_path / "renamed", ["Q{}"], [0], name="{person}.jpg")
    learnt = json.loads((model / "model.json").read_bytes())["card"]["trained_on"]["patients"]
    for sources in (own, later, renamed):
        assert evaluate(model, sources) == 0
        found = metrics(tmp_path / "out")
        assert (found["seen_in_training"], found["n"]) == (learnt, PEOPLE - learnt)
    assert evaluate(model, later, "--other-hospital") == 0
    assert metrics(tmp_path / "out")["n"] == PEOPLE

    tested = {
        line.split(",")[0].rpartition("/")[2]
        for line in (model / "predictions.csv").read_text("utf-8-sig").splitlines()[1:]
    }
    own[0].write_text(
        "\n".join(
            x for x in own[0].read_text("utf-8").splitlines() if x.split(",")[0] not in tested
        )
    )
    assert evaluate(model, own) == 1
    assert "cannot test it" in capsys.readouterr().err


def test_a_patient_is_known_again_in_a_table_without_the_hospital(tmp_path, capsys):
    [own] = manifest(tmp_path / "own", ["P{},north"], [0])
    own.write_text(own.read_text("utf-8").replace("patient", "patient,hospital", 1))
    assert train([own], tmp_path / "model", "--set", "nested=yes", "--set", "filters=original") == 0
    [later] = manifest(tmp_path / "later", ["P{}"], [1])
    assert (
        main(["evaluate", str(tmp_path / "model"), str(later), "--out", str(tmp_path / "e")]) == 1
    )
    assert "cannot test it" in capsys.readouterr().err


def test_the_command_prints_each_label_with_its_class(tmp_path, capsys):
    names = (
        ["GIST (low risk)", "间质瘤（低危）", "leiomyoma", "平滑肌瘤"] * 5
        + ["pending", "未手术"]
        + ["lipoma"] * 2
    )
    sources = manifest(tmp_path, ["P{}"], [0], labels=names)
    assert train(sources, tmp_path / "model", "--positive", "GIST", "--leave-out", "lipoma") == 0
    classes = {one["label"]: one["class"][0] for one in metrics(tmp_path / "model")["labels"]}
    assert [classes[name] for name in dict.fromkeys(names)] == list("ppnnlll")
    card = json.loads((tmp_path / "model/model.json").read_bytes())
    methods = json.dumps(card, ensure_ascii=False)
    assert "comprised 20 patients" in methods
    assert "Of 24 patients at the outset, 4 were left out." in methods
    assert "No image had a scale, so sizes were in pixels." in methods
    printed = capsys.readouterr().err
    assert "间质瘤（低危）: positive; patients: 5" in printed
    assert "pending: left out; patients: 1" in printed


def test_a_shipped_model_is_not_tested_on_its_training_films(data, tmp_path, capsys):
    rows = (data / "chest" / "manifest.csv").read_text("utf-8").splitlines()
    learnt = [row.rpartition(",")[0] for row in rows if row.endswith(",train")][::500]
    lines = ["file,label,patient", *(f"{data / 'chest'}/{row}" for row in learnt)]
    (tmp_path / "m.csv").write_text("\n".join(lines))
    assert main(["evaluate", "chest", str(tmp_path / "m.csv"), "--out", str(tmp_path / "out")]) == 1
    assert "cannot test it" in capsys.readouterr().err
