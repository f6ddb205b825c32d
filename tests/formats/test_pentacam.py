import csv
import io
import re
import shutil
from datetime import date, datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from medviewer.analyses.cornea.rule import Category
from medviewer.base.errors import InputError
from medviewer.core.cornea import APEX, NEEDED_GRIDS, Eye, Grid
from medviewer.demo.cornea import random_cornea, simulate_exam
from medviewer.formats.pentacam.exam import read_exam
from medviewer.formats.pentacam.files import find_exams
from medviewer.formats.pentacam.words import parse_eye, possible_dates
from medviewer.formats.pentacam.writer import write_exam

OLD, NEW = "CASE_2_OS_08042019_1058", "CASE_6_OS_19062017_112904"


def read(path):
    (files,) = find_exams([path])
    return read_exam(files)


def copy_exam(data, folder, stem=OLD, name=None):
    folder.mkdir(exist_ok=True, parents=True)
    return {
        part: shutil.copyfile(
            data / "pentacam" / f"{stem}_{part}.CSV", folder / f"{name or stem}_{part}.CSV"
        )
        for part in ("ELE", "CUR", "PAC")
    }


def rewrite(path, change, encoding="cp1252"):
    path.write_bytes(change(path.read_bytes().decode("cp1252")).encode(encoding))


def assert_same(exam, clean, grids=None):
    assert exam.grids.keys() == set(grids or clean.grids)
    for kind, values in exam.grids.items():
        np.testing.assert_allclose(values, clean.grids[kind], atol=1e-9)


def as_csv(**style):
    def change(text):
        stream = io.StringIO()
        csv.writer(stream, **style).writerows(line.split(";") for line in text.splitlines())
        return stream.getvalue()

    return change


def test_the_old_dialect_is_read_as_the_examiner_sees_it(data):
    exam = read(data / "pentacam" / f"{OLD}_PAC.CSV")
    assert exam.grids.keys() == NEEDED_GRIDS.keys()
    assert (exam.eye, exam.taken) == (Eye.LEFT, datetime(2019, 4, 8, 10, 58))
    assert (exam.software, exam.quality_ok, exam.warnings) == ("1.16r96", True, ())
    thickness = exam.grids[Grid.THICKNESS]
    assert thickness[APEX, APEX] == 546
    assert thickness[APEX + 3, APEX + 7] == 542  # the device: x 0.65, y -0.32
    assert exam.pupil_centre_mm == (-0.006, 0.26)
    assert len(exam.pupil_outline_mm) == 256
    assert exam.diameter_mm is None


def test_the_new_dialect_brings_total_power_and_the_diameter(data):
    exam = read(data / "pentacam" / f"{NEW}_ELE.CSV")
    assert exam.grids.keys() == {*NEEDED_GRIDS, Grid.TOTAL_POWER}
    assert (exam.diameter_mm, exam.software, exam.device["K Max"]) == (12.2, "1.21r59", 52.88)
    assert exam.warnings == ("The device gave a quality warning: ¡Faltan datos!",)


RESAVED = {
    "commas": (OLD, as_csv(delimiter=","), "cp1252"),
    "commas round decimal commas": (NEW, as_csv(delimiter=","), "utf-8-sig"),
    "Unicode text": (NEW, as_csv(delimiter="\t"), "utf-16"),
    "all quoted": (OLD, as_csv(delimiter=";", quoting=csv.QUOTE_ALL), "utf-8"),
    "decimal comma": (OLD, lambda text: text.replace(".", ","), "cp1252"),
    "title and sep": (OLD, lambda text: "sep=;\rExport 1\r\r" + text.replace("\n", ""), "utf-8"),
    "spaces": (OLD, lambda text: text.replace(";", "; "), "utf-8"),
    "empty first column": (OLD, lambda text: re.sub("(?m)^", ";", text), "utf-8"),
    "lines as one cell": (OLD, lambda text: re.sub(r"(?m)^(.*)\r", r'"\1"', text), "utf-8"),
    "padded with commas": (NEW, lambda text: text.replace("\n", ",,,,\r\n"), "cp1252"),
    "thousands": (
        OLD,
        lambda text: re.sub(r"(?<=;)(\d)(\d{3})(?=;\d|;;)", r"\1.\2", text),
        "utf-8",
    ),
    "axis in thousands": (OLD, lambda text: re.sub(r"(\d)\.(\d00;)", r"\1\2", text), "utf-8"),
    "a quote in a comment": (OLD, lambda text: text.replace("Comments;", 'Comments;"5'), "utf-8"),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_resaved_exam_is_the_same_exam(data, tmp_path, way):
    stem, change, encoding = RESAVED[way]
    for path in copy_exam(data, tmp_path, stem).values():
        rewrite(path, change, encoding)
    exam, clean = read(tmp_path), read(data / "pentacam" / f"{stem}_ELE.CSV")
    assert_same(exam, clean)
    assert (exam.device, exam.warnings, exam.taken) == (clean.device, clean.warnings, clean.taken)
    np.testing.assert_allclose(exam.pupil_outline_mm, clean.pupil_outline_mm)


def test_a_workbook_stands_in_for_its_csv(data, tmp_path):
    path = copy_exam(data, tmp_path)["PAC"]
    book = openpyxl.Workbook()
    for line in path.read_text("utf-8").splitlines():
        cells = line.split(";")
        book.active.append(
            [float(c) if re.fullmatch(r"-?\d+\.?\d*", c) else c or None for c in cells]
        )
    book.save(path.with_suffix(".xlsx"))
    path.unlink()
    assert_same(read(tmp_path), read(data / "pentacam" / path.name))


def test_ini_files_are_turned_the_right_way_up(data, tmp_path):
    clean = read(data / "pentacam" / f"{OLD}_ELE.CSV")
    lines = ["[PATIENT]", "Eye=OS"]
    for side, kind in (("FRONT", Grid.FRONT_SAG), ("BACK", Grid.BACK_SAG)):
        lines.append(f"[Elevation Matrix {side}]")
        for number, row in enumerate(np.nan_to_num(clean.grids[kind], nan=-1)[::-1]):
            lines.append(f"Matrix {number}=" + " ".join(f"{value:g}" for value in row))
    (tmp_path / f"{OLD}.ELE").write_bytes("\r\n".join(lines).encode() + b"\r\n[CHECKSUM]\0\x81\xff")
    assert_same(read(tmp_path), clean, [Grid.FRONT_SAG, Grid.BACK_SAG])


@pytest.mark.parametrize(
    ("part", "kind"), [("ELE", Grid.BACK_SAG), ("CUR", Grid.BACK_RADIUS), ("PAC", Grid.THICKNESS)]
)
def test_a_renamed_file_is_known_by_its_values(data, tmp_path, part, kind):
    shutil.copyfile(data / "pentacam" / f"{OLD}_{part}.CSV", tmp_path / "左眼.csv")
    exam = read(tmp_path)
    assert kind in exam.grids
    assert (exam.eye, exam.taken) == (Eye.LEFT, None)
    assert any("day first or month first" in warning for warning in exam.warnings)


def test_names_are_parsed_from_the_right_and_copies_count_once(data, tmp_path):
    files = copy_exam(data, tmp_path / "导出 1", name="de la_Cruz_王 OD_OS_08042019_1058")
    for path in files.values():
        rewrite(path, lambda text: text.replace("LastName;;", "LastName;王小明;"), "gbk")
    shutil.copyfile(files["ELE"], files["ELE"].with_stem(files["ELE"].stem + " - Copy"))
    files["PAC"].rename(files["PAC"].with_name(files["PAC"].name.lower()))
    (found,) = find_exams([tmp_path, files["CUR"]])
    assert (found.patient, found.eye) == ("de la Cruz 王 OD", Eye.LEFT)
    exam = read_exam(found)
    assert (exam.patient_name, len(exam.grids), exam.warnings) == ("王小明", 5, ())


def test_a_missing_file_is_named(data, tmp_path):
    copy_exam(data, tmp_path)["CUR"].unlink()
    assert read(tmp_path).warnings == (
        "The front curvature map is missing: it is in the CUR file",
        "The back curvature map is missing: it is in the CUR file",
    )


def test_a_file_cut_inside_a_number_loses_that_row(data, tmp_path):
    path = copy_exam(data, tmp_path)["PAC"]
    rewrite(path, lambda text: text[: text.index(";54", text.index("\n-1.000;")) + 3])
    exam = read(tmp_path)
    assert np.nanmin(exam.grids[Grid.THICKNESS]) == 542
    assert "cut off: it has 80 of 141 rows" in exam.warnings[0]
    assert "Coverage under 8 mm: the pachymetry map" in exam.warnings[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace(";7.52;", ";Jul 52;"), '"Jul 52" is not a number'),
        (lambda text: re.sub(r"(;\d\.\d)\d(?=;)", r"\1", text), "rounded"),
        (lambda text: text.replace(".", ",").replace(";", ","), "line 1"),
        (lambda text: text.replace("\n1.000;", "\n1.100;"), "appears twice"),
        (lambda text: text.replace("Eye;OS", "Eye;OD"), "another exam"),
        (lambda text: "", "empty"),
    ],
)
def test_a_spoilt_file_is_left_out_with_its_cause(data, tmp_path, change, cause):
    rewrite(copy_exam(data, tmp_path)["CUR"], change)
    exam = read(tmp_path)
    assert exam.grids.keys() == {Grid.FRONT_SAG, Grid.BACK_SAG, Grid.THICKNESS}
    assert f"{OLD}_CUR.CSV was left out" in exam.warnings[0]
    assert cause in exam.warnings[0]


def test_a_file_under_the_wrong_suffix_is_not_misread(data, tmp_path):
    for source, target in (("CUR", "ELE"), ("ELE", "CUR")):
        path = shutil.copyfile(
            data / "pentacam" / f"{OLD}_{source}.CSV", tmp_path / f"{source}_{target}.CSV"
        )
        with pytest.raises(InputError, match="cannot be a map of"):
            read(path)


def test_one_mistyped_cell_does_not_become_the_thinnest_point(data, tmp_path):
    rewrite(
        copy_exam(data, tmp_path)["PAC"],
        lambda text: text.replace(";550;550;550;", ";550;450;550;", 1),
    )
    exam = read(tmp_path)
    assert np.nanmin(exam.grids[Grid.THICKNESS]) == 542
    assert "Impossible values" in exam.warnings[0]


def test_what_is_no_exam_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="holds no Pentacam export"):
        read(tmp_path)
    (tmp_path / "list.csv").write_text("a;b\n1;2\n")
    with pytest.raises(InputError, match=r"list\.csv: not a Pentacam map export"):
        read(tmp_path / "list.csv")
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "gone_ELE.CSV")


@pytest.mark.parametrize(
    ("separator", "mark", "day", "clock", "eyes"),
    [
        (";", ",", "08.04.2019", "10:58:41", ("Links", "Rechts")),
        (",", ".", "4/8/2019", "10:58 AM", ("Left", "Right")),
    ],
)
def test_the_device_s_indices_come_from_the_matching_row(
    data, tmp_path, separator, mark, day, clock, eyes
):
    copy_exam(data, tmp_path / "exams")
    for table, column in (("BADisplay", "BAD D:"), ("INDEX", "IVA:")):
        names = (data / "pentacam-columns" / f"{table}-LOAD_columns.txt").read_text("utf-8")
        header = [re.sub("Unnamed.*", "", name) for name in names.splitlines()]
        rows = [header]
        for first, time, eye, value in (
            ("2", clock, eyes[0], "1.25"),
            ("2", clock, eyes[1], "7.5"),
            ("3", clock, eyes[0], "8.5"),
            ("2", "10:59:02", eyes[0], "9.5"),
        ):
            cells = {"Last Name:": "Case", "First Name:": first, "Exam Date:": day}
            cells |= {"Exam Time:": time, "Exam Eye:": eye, column: value.replace(".", mark)}
            rows.append([cells.get(name, "") for name in header])
        with (tmp_path / f"{table}-LOAD.CSV").open("w", encoding="cp1252", newline="") as stream:
            csv.writer(stream, delimiter=separator).writerows(rows)
    exam = read(tmp_path / "exams")
    assert (exam.device["BAD D"], exam.device["IVA"], exam.warnings) == (1.25, 1.25, ())


def test_words_for_eyes_and_dates():
    assert {parse_eye(word) for word in ("OD", "Right", "Derecho", "右眼", "Œil droit")} == {"OD"}
    assert {parse_eye(word) for word in ("os", "Left", "Izquierdo", "左", "Sol")} == {"OS"}
    assert parse_eye("...") is parse_eye("rest") is None
    for text in ("24-12-2018", "12/24/2018", "2018/12/24", "24 Dec 2018", "24.12.18", "43458"):
        assert possible_dates(text) == [date(2018, 12, 24)]
    assert len(possible_dates("03/04/2020")) == 2


@settings(max_examples=5)
@example(73286, Category.KERATOCONUS, Eye.RIGHT, False)
@given(
    st.integers(0, 2**31), st.sampled_from(list(Category)[:3]), st.sampled_from(Eye), st.booleans()
)
def test_any_simulated_eye_survives_its_export(tmp_path_factory, seed, category, eye, comma):
    exam = simulate_exam(random_cornea(np.random.default_rng(seed), category), eye, seed=seed)
    again = read(write_exam(tmp_path_factory.mktemp("export"), exam, comma)[0])
    for radii in (Grid.FRONT_RADIUS, Grid.BACK_RADIUS):
        exam.grids[radii][APEX, APEX] = again.grids[radii][APEX, APEX]
    assert_same(again, exam)
    assert (again.eye, again.taken, again.diameter_mm) == (eye, exam.taken, exam.diameter_mm)
    assert again.simulated


@settings(max_examples=25)
@given(st.integers(0, 49_000), st.integers(0, 400), st.binary(max_size=12))
def test_damage_is_read_or_refused_but_never_crashes(data, tmp_path_factory, start, length, noise):
    content = (data / "pentacam" / f"{OLD}_PAC.CSV").read_bytes()
    path = tmp_path_factory.mktemp("damaged") / f"{OLD}_PAC.CSV"
    path.write_bytes(content[:start] + noise + content[start + length :])
    try:
        assert np.nanmin(read(path).grids[Grid.THICKNESS]) > 500
    except InputError as error:
        assert error.path == path
