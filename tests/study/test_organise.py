import io
import json
import shutil
from xml.etree import ElementTree

import cv2
import PIL.Image
import pytest

from medviewer.base.errors import InputError, MedviewerError, UsageError
from medviewer.cli.main import main
from medviewer.core.roi import Annotation, ReviewState, Roi, Shape
from medviewer.formats.tables.table import write_table
from medviewer.library.identity import Place, place_images
from medviewer.library.index import index_path
from medviewer.library.layout import check_layout
from medviewer.library.states import Standing, State, mark, standing
from medviewer.study.duplicates import Reach, find_duplicates
from medviewer.study.flow_chart import flow_svg
from medviewer.study.progress import MINE, Role, Tally, inclusion_flow, next_row, wanted_by
from medviewer.study.sampling import draw_sample, freeze_split, frozen_split, sampled_frames
from medviewer.study.spreadsheet import frames_table, import_table
from medviewer.study.study import Study
from tests.study.studies import add_image, approve, as_labelme, draw, everything, speckle, square


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "研究"
    for patient in range(1, 11):
        for frame in (1, 2):
            as_labelme(add_image(root, f"{patient:03}/{frame}.png"))
    return root


@pytest.mark.parametrize(
    ("name", "layout", "place"),
    [
        ("张三/1.png", "auto", Place("张三", "1")),
        ("images/GIST/P7/lesion 2/a.png", "auto", Place("P7", "lesion 2", "GIST")),
        ("train/平滑肌瘤/P7/a.png", "auto", Place("P7", "1", "平滑肌瘤")),
        ("benign/a.png", "auto", Place("benign/a.png", "1", "benign")),
        ("P7_3.png", "name", Place("P7", "1")),
        ("2021/NET/P7/a.png", "*/pathology/patient", Place("P7", "1", "NET")),
    ],
)
def test_folders_and_names_give_patient_lesion_and_pathology(name, layout, place):
    assert place_images({name: None}, check_layout(layout)) == {name: place}


def test_one_number_under_two_diagnoses_is_two_patients_unless_the_layout_says_otherwise():
    names = dict.fromkeys(["GIST/1/a.png", "leiomyoma/1/a.png"])
    assert [p.patient for p in place_images(names, "auto").values()] == ["GIST/1", "leiomyoma/1"]
    given = place_images(names, "pathology/patient").values()
    assert [(p.patient, p.lesion) for p in given] == [("1", "GIST"), ("1", "leiomyoma")]
    with pytest.raises(UsageError):
        check_layout("lesion/frame")


def test_dicom_tags_name_the_patient_whatever_the_folder(data, tmp_path):
    import pydicom

    source = data / "dicom/us/OBXXXX1A.dcm"
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        shutil.copy(source, tmp_path / folder)
    assert {row.patient for row in Study(tmp_path).rows} == {pydicom.dcmread(source).PatientID}


def test_a_labelme_folder_is_read_without_a_write(root):
    before = everything(root)
    assert Tally.of(Study(root).rows) == Tally(patients=10, lesions=10, frames=20)
    assert {row.state for row in Study(root).rows} == {State.DRAWN}
    assert everything(root) == before


def test_every_state():
    roi = Roi("x", Shape.POLYGON, square())
    drawn = Annotation((roi,))
    proposed = Annotation((Roi("x", Shape.POLYGON, square(), state=ReviewState.PROPOSED),))
    assert [standing(a, 0).state for a in (Annotation(), proposed, drawn)] == list(State)[:3]
    assert standing(drawn, 1).state is State.UNTOUCHED
    for start, wanted in (
        (drawn, Standing(State.APPROVED, "Wang")),
        (drawn, Standing(State.RETURNED, "Wang", comment="too wide")),
        (proposed, Standing(State.NO_LESION, "Li")),
        (drawn, Standing(State.EXCLUDED, "Li", "poor image quality")),
    ):
        marked = mark(start, 0, wanted)
        assert standing(marked, 0) == wanted
        assert mark(marked, 0, Standing(State.DRAWN)) == (drawn if start is drawn else Annotation())
    for start, state in ((proposed, "approved"), (drawn, "no lesion"), (drawn, "excluded")):
        with pytest.raises(MedviewerError):
            mark(start, 0, Standing(State(state)))


@pytest.mark.parametrize("index", [None, "{", '{"version": 1, "files": 3}'])
def test_deleting_or_damaging_the_index_loses_nothing(root, index):
    study = Study(root)
    draw(study, "001/1.png", "Li", square(24))
    draw(study, "001/1.png", "Wang", square(26))
    approve(study, "001/1.png")
    study.enter({("lesion", "001", "1"): {"pathology": "GIST"}}, "Li")
    freeze_split(study, "Li")
    rows, table = Study(root).rows, frames_table(Study(root))
    assert rows == study.rows
    for path in (index_path(root, "images"), index_path(root, "review")):
        path.unlink()
        if index:
            path.write_text(index)
    assert (Study(root).rows, frames_table(Study(root))) == (rows, table)


def test_a_damaged_file_is_named_and_the_rest_is_read(root):
    (root / "001/1.json").write_text("{")
    study = Study(root)
    assert [problem.path.name for problem in study.problems] == ["1.json"]
    assert len(study.rows) == 19


def test_the_flow_chart_adds_up_and_keeps_text_as_text(root):
    study = Study(root)
    for name in ("001/1.png", "001/2.png", "002/1.png"):
        study.mark(name, 0, Standing(State.EXCLUDED, "Li", "poor image quality"))
    for name in ("003/1.png", "003/2.png", "004/1.png"):
        approve(study, name)
    study.enter({("lesion", "003", "1"): {"pathology": "<b>GIST</b>"}}, "Li")
    flow = inclusion_flow(study)
    assert (flow.excluded, flow.eligible) == ({"poor image quality": 3}, Tally(9, 9, 17))
    assert (flow.unfinished, flow.included) == ({"drawn": 14}, Tally(2, 2, 3))
    assert flow.pathology == {"": Tally(1, 1, 1), "<b>GIST</b>": Tally(1, 1, 2)}
    assert "<b>GIST</b>" in "".join(ElementTree.fromstring(flow_svg(flow)).itertext())


def test_the_next_frame_that_needs_me_depends_on_my_role_and_wraps(root):
    study = Study(root)
    study.mark("002/1.png", 0, Standing(State.RETURNED, "Wang"))

    def after(name, role, step=1):
        row = next_row(study.rows, name, 0, wanted_by(MINE, role), step)
        return row and row.name

    assert after("009/1.png", Role.ANNOTATOR) == "002/1.png"
    assert after("002/1.png", Role.ANNOTATOR) is None
    assert after("001/2.png", Role.REVIEWER) == "002/2.png"
    assert after("002/2.png", Role.REVIEWER, -1) == "001/2.png"


def test_a_spreadsheet_as_people_keep_it_fills_in_the_lesions(root, tmp_path):
    add_image(root, "011/lesion 1/a.png")
    add_image(root, "011/lesion 2/a.png")
    sheet = tmp_path / "病理.csv"
    lines = [
        "EUS 2024;;;;",
        "",
        "住院号;病灶;病理;Location;Age",
        "1;;间质瘤;fundus;61",
        "77;;GIST;;",
    ]
    lines += ["2;;GIST;;", "002;;leiomyoma;;", "11;2;schwannoma;body;"]
    sheet.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    study = Study(root)
    imported = import_table(study, sheet, "Li")
    expected = {"pathology": "间质瘤", "site": "fundus", "Age": "61"}
    assert Study(root).lesion_data(("lesion", "001", "1")) == expected
    assert study.lesion_data(("lesion", "011", "lesion 2"))["pathology"] == "schwannoma"
    assert not study.lesion_data(("lesion", "011", "lesion 1"))
    assert not study.lesion_data(("lesion", "002", "1"))
    assert "line 5" in imported.unused[0] and "GIST, leiomyoma" in imported.unused[1]
    before = everything(root)
    import_table(study, sheet, "Li")
    assert everything(root) == before
    sheet.write_text("patient,pathology\nnobody,GIST")
    with pytest.raises(InputError, match="none of its rows"):
        import_table(study, sheet, "Li")


def test_a_table_is_matched_by_the_column_that_the_folders_use_and_never_by_a_guess(tmp_path):
    add_image(tmp_path / "study", "张三/1.png")
    study, sheet = Study(tmp_path / "study"), tmp_path / "t.xlsx"
    write_table(sheet, ["住院号", "姓名", "病理"], [["0457", "张三", "GIST"]])
    import_table(study, sheet, "Li")
    assert study.lesion_data(("lesion", "张三", "1")) == {"pathology": "GIST", "住院号": "0457"}
    write_table(sheet, ["file", "pathology"], [["李四/1.png", "leiomyoma"]])
    with pytest.raises(InputError, match="no image is 李四"):
        import_table(study, sheet, "Li")


def test_a_table_gives_loose_images_their_patients_and_the_export_reads_back(tmp_path):
    for copy in ("one", "two"):
        for name in "abc":
            add_image(tmp_path / copy, f"{name}.png")
    rows = [["D:\\eus\\A.PNG", "P1", "GIST"], ["b", "P1", "GIST"], ["c.png", "P2", "=1+1"]]
    write_table(tmp_path / "t.xlsx", ["File name", "Patient ID", "Diagnosis"], rows)
    study, other = Study(tmp_path / "one"), Study(tmp_path / "two")
    import_table(study, tmp_path / "t.xlsx", "Li")
    assert [row.patient for row in study.rows] == ["P1", "P1", "P2"]
    write_table(tmp_path / "out.csv", *frames_table(study))
    import_table(other, tmp_path / "out.csv", "Li")
    assert frames_table(other) == frames_table(study)
    assert other.lesion_data(("lesion", "P2", "1")) == {"pathology": "=1+1"}


def test_the_split_is_stratified_and_survives_new_patients_and_renumbered_folders(root):
    study = Study(root)
    diagnoses = {f"{n:03}": "GIST" if n <= 6 else "leiomyoma" for n in range(1, 11)}
    study.enter({("lesion", p, "1"): {"pathology": d} for p, d in diagnoses.items()}, "Li")
    assert freeze_split(study, "Li") == 10
    sides = frozen_split(study)
    tested = sorted(diagnoses[p] for p, side in sides.items() if side == "test")
    assert tested == ["GIST", "GIST", "leiomyoma"]
    for number in range(10, 0, -1):
        (root / f"{number:03}").rename(root / f"{number + 1:03}")
    add_image(root, "001/new.png")
    study = Study(root)
    assert not study.lesion_data(("lesion", "001", "1"))
    assert study.lesion_data(("lesion", "007", "1")) == {"pathology": "GIST"}
    assert freeze_split(study, "Li", seed=5) == 1
    assert all(frozen_split(study)[f"{int(p) + 1:03}"] == side for p, side in sides.items())


def test_the_sample_takes_one_frame_a_patient_and_only_grows(root):
    study = Study(root)
    assert draw_sample(study, "Li", 6) == 6
    first = set(sampled_frames(study))
    assert draw_sample(study, "Li", 10, seed=3) == 10
    assert first < set(sampled_frames(study))
    assert len({name[:3] for name, _ in sampled_frames(study)}) == 10


def test_copies_and_frozen_frames_are_found_worst_first(root):
    study = Study(root)
    freeze_split(study, "Li")
    train, test = ([p for p, s in frozen_split(study).items() if s == n] for n in ("train", "test"))
    shutil.copy(root / train[0] / "1.png", root / train[1] / "copy.png")
    PIL.Image.open(root / train[2] / "1.png").save(root / test[0] / "resaved.jpg", quality=95)
    frozen = speckle(f"{train[3]}/1.png")
    cv2.putText(frozen, "12:01", (2, 10), cv2.FONT_HERSHEY_PLAIN, 0.7, 255)
    cv2.drawMarker(frozen, (40, 40), 255, markerSize=8)
    add_image(root, f"{train[3]}/calipers.png", frozen)
    groups, problems = find_duplicates(root)
    found = [(g.reach, g.identical, g.rows[1].name.split("/")[1]) for g in groups]
    assert not problems
    assert found == [
        (Reach.SPLITS, False, "resaved.jpg"),
        (Reach.PATIENTS, True, "copy.png"),
        (Reach.PATIENT, False, "calipers.png"),
    ]
    Study(root).mark(f"{test[0]}/resaved.jpg", 0, Standing(State.EXCLUDED, "Li", "other"))
    assert find_duplicates(root)[0] == groups[1:]


def test_real_scans_of_different_patients_differ_but_match_their_own_smaller_jpeg(data, tmp_path):
    files = sorted(
        p for p in (data / "breast").rglob("*") if p.suffix in (".webp", ".avif", ".jpg")
    )
    for number, file in enumerate(files[:40]):
        picture = PIL.Image.open(file).convert("L")
        picture.save(tmp_path / f"{number}.bmp")
        if number < 10:
            stream = io.BytesIO()
            picture.save(stream, "JPEG", quality=75)
            (tmp_path / f"{number} again.jpg").write_bytes(stream.getvalue())
    found = {frozenset(row.name for row in group.rows) for group in find_duplicates(tmp_path)[0]}
    assert found == {frozenset({f"{n}.bmp", f"{n} again.jpg"}) for n in range(10)}


def test_the_command_line_runs_a_study(root, tmp_path, capsys):
    (tmp_path / "t.csv").write_text("patient,pathology\n1,GIST\n99,GIST\n")
    package, chart = str(tmp_path / "work.mvpack"), tmp_path / "flow.svg"
    for arguments, status in (
        (["start", root, "--layout", "patient"], 0),
        (["start", root, "--layout", "nonsense"], 2),
        (["import", root, tmp_path / "t.csv"], 1),
        (["split", root], 0),
        (["sample", root, "--frames", "4"], 0),
        (["agreement", root], 1),
        (["duplicates", root], 0),
        (["pack", root, "--out", package, "--patients", "001", "002"], 0),
        (["merge", tmp_path / "new", package], 0),
        (["status", tmp_path / "absent"], 1),
        (["status", tmp_path / "new", "--json", "--chart", chart], 0),
    ):
        assert main(["study", *map(str, arguments)]) == status, arguments
    report = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert report["collected"] == {"patients": 2, "lesions": 2, "frames": 4}
    assert report["states"]["drawn"] == 4
    assert "frames: 4" in chart.read_text("utf-8")
