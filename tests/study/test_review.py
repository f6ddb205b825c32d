import json
import shutil
import tempfile
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from medviewer.base.errors import InputError, MedviewerError
from medviewer.core.roi import Roi, Shape
from medviewer.library.states import Standing, State, outline_digest
from medviewer.study.ledger import RESTORED, history_folder, open_ledger, recording
from medviewer.study.package import merge_package, write_package
from medviewer.study.study import Study
from tests.links import CAN_LINK, needs_links
from tests.study.studies import (
    add_image,
    approve,
    as_labelme,
    draw,
    everything,
    on_disk,
    revisions,
    speckle,
    square,
)

NAME = "P1/a.png"
LESION = ("lesion", "P1", "1")


@pytest.fixture
def mine(tmp_path):
    as_labelme(add_image(tmp_path / "mine", NAME))
    add_image(tmp_path / "mine", "P2/b.png")
    return tmp_path / "mine"


def send(source, target, with_images=True):
    package = source.parent / "stick.mvpack"
    assert write_package(source, package, "someone", with_images)[1] == []
    return merge_package(target, package)


@pytest.fixture
def theirs(mine):
    assert send(mine, mine.parent / "theirs").images == 2
    return mine.parent / "theirs"


@pytest.mark.parametrize("change", ["point", "label", "another shape", "stripped keys"])
def test_an_edit_in_labelme_withdraws_the_approval_and_a_mere_resave_does_not(mine, change):
    approve(Study(mine), NAME)
    path = mine / "P1/a.json"
    content = json.loads(path.read_text("utf-8")) | {"version": "7.9.1"}
    path.write_text(json.dumps(content))
    assert Study(mine).rows[0].state is State.APPROVED
    shape = content["shapes"][0]
    if change == "label":
        shape["label"] = "other"
    elif change == "another shape":
        content["shapes"].append({"label": "x", "points": square(30)})
    else:
        shape["points"][0][0] += 0.5
        if change == "stripped keys":
            del shape["medviewer"]["digest"]
    path.write_text(json.dumps(content))
    assert Study(mine).rows[0].state is State.DRAWN


def test_an_outline_that_changed_after_it_was_shown_is_not_approved(mine):
    study, seen = Study(mine), outline_digest(on_disk(mine / NAME).rois)
    draw(Study(mine), NAME, "Li", square(30))
    with pytest.raises(MedviewerError, match="changed"):
        study.mark(NAME, 0, Standing(State.APPROVED, "Wang"), seen)


def test_who_did_what_is_kept_and_any_revision_comes_back_whole(mine):
    study = Study(mine)
    draw(study, NAME, "Li", square(22))
    draw(study, NAME, "Wang", square(25))
    approve(study, NAME)
    approved = on_disk(mine / NAME)
    assert study.rows[0].corrected
    correction = revisions(mine, NAME).corrections()[0]
    assert (correction.author, correction.before[0].points) == ("Li", square(22))
    (mine / "P1/a.json").unlink()
    (mine / "P1").rename(mine / "renamed")
    ledger = revisions(mine, "renamed/a.png")
    assert [(r.author, r.action) for r in ledger.history] == [
        ("", "found on disk"),
        ("Li", "edited"),
        ("Wang", "edited"),
        ("Wang", "approved"),
        ("", "found on disk"),
    ]
    earlier = ledger.annotation(list(ledger.history)[3].id)
    Study(mine).change("renamed/a.png", lambda _: earlier, "Li", RESTORED)
    assert on_disk(mine / "renamed/a.png") == approved
    assert Study(mine).rows_of("renamed/a.png")[0].state is State.APPROVED


def test_work_merges_back_after_folders_and_files_were_renamed(mine, theirs):
    (theirs / "P1").rename(theirs / "张三")
    (mine / "P1").rename(mine / "case 1")
    for suffix in ("png", "json"):
        (mine / f"case 1/a.{suffix}").rename(mine / f"case 1/first.{suffix}")
    study = Study(theirs)
    draw(study, "张三/a.png", "Wang", square(25))
    approve(study, "张三/a.png")
    study.enter({("lesion", "张三", "1"): {"site": "fundus"}}, "Wang")
    add_image(theirs, "张三/later.png")
    merged = send(theirs, mine)
    assert (merged.images, merged.conflicts, merged.problems) == (1, 0, [])
    study = Study(mine)
    assert [row.name for row in study.rows] == ["case 1/first.png", "case 1/later.png", "P2/b.png"]
    assert study.rows[0].state is State.APPROVED and study.rows[0].corrected
    assert study.lesion_data(("lesion", "case 1", "1")) == {"site": "fundus"}
    assert json.loads((mine / "case 1/first.json").read_text("utf-8"))["imagePath"] == "first.png"


def test_copies_of_one_image_keep_their_own_work_when_their_folders_swap_names(mine):
    for folder in ("P1", "P2"):
        add_image(mine, f"{folder}/twin.png", speckle(0))
    theirs = mine.parent / "theirs"
    send(mine, theirs)
    draw(Study(theirs), "P1/twin.png", "Wang")
    for old, new in (("P1", "x"), ("P2", "P1"), ("x", "P2")):
        (mine / old).rename(mine / new)
    send(theirs, mine, with_images=False)
    assert on_disk(mine / "P2/twin.png").rois and not on_disk(mine / "P1/twin.png").rois


def test_two_plain_copies_of_a_labelme_folder_merge_without_conflict(mine):
    theirs = Path(shutil.copytree(mine, mine.parent / "copy"))
    approve(Study(theirs), NAME)
    assert send(theirs, mine, with_images=False).conflicts == 0
    assert Study(mine).rows[0].state is State.APPROVED


def test_a_conflict_overwrites_nothing_and_its_resolution_travels(mine, theirs):
    for root, author, left in ((mine, "Li", 22), (theirs, "Wang", 28)):
        draw(Study(root), NAME, author, square(left))
        Study(root).enter({LESION: {"pathology": author, "probe": "12 MHz"}}, author)
    assert send(theirs, mine).conflicts == 2
    study = Study(mine)
    assert on_disk(mine / NAME).rois[0].points == square(22) and study.rows[0].conflict
    assert study.lesion_data(LESION) == {"probe": "12 MHz"}
    with open_ledger(mine, mine / NAME) as ledger:
        (rival,) = ledger.rivals()
        ledger.resolve(ledger.annotation(rival.id), "Li", [rival.id])
    study.enter({LESION: {"pathology": "GIST"}}, "Li")
    assert send(mine, theirs).conflicts == 0
    assert on_disk(mine / NAME).rois[0].points == square(28)
    assert Study(theirs).lesion_data(LESION)["pathology"] == "GIST"


def test_work_on_different_frames_of_one_file_combines(mine, theirs):
    draw(Study(mine), NAME, "Li", frame=3)
    approve(Study(theirs), NAME)
    assert send(theirs, mine).conflicts == send(mine, theirs).conflicts == 0
    for root in (mine, theirs):
        states = {row.frame: row.state for row in Study(root).rows_of(NAME)}
        assert states == {0: State.APPROVED, 3: State.DRAWN}


COPY = st.integers(0, 2)
STEPS = st.one_of(
    st.tuples(st.sampled_from(["draw", "labelme", "approve", "enter"]), COPY, st.integers(0, 3)),
    st.tuples(st.sampled_from(["rename", "resolve", "restore", "pack"]), COPY, st.integers(0, 3)),
    st.tuples(st.just("merge"), COPY, st.integers(0, 9)),
    st.tuples(st.just("send"), COPY, COPY),
)


class Copy:
    """One person's copy of a one-image study."""

    def __init__(self, root):
        self.root, self.name = root, NAME
        as_labelme(add_image(root, NAME))

    def kept(self):
        ledger = revisions(self.root, self.name)
        entered = {r.id: r.content for record in Study(self.root).records for r in record.history}
        return {r.id: ledger.annotation(r.id) for r in ledger.history} | entered

    def act(self, verb, number):
        study, author = Study(self.root), self.root.name
        if verb == "draw":
            draw(study, self.name, author, square(21 + number), frame=number % 2)
        elif verb == "labelme":
            as_labelme(self.root / self.name, square(30 + number))
        elif verb == "approve":
            approve(study, self.name, author)
        elif verb == "enter":
            study.enter({study.rows[0].lesion_key: {"site": str(number)}}, author)
        elif verb == "rename":
            folder = (self.root / self.name).parent
            self.name = f"{folder.rename(f'{folder}{number}').name}/a.png"
        else:
            with open_ledger(self.root, self.root / self.name) as ledger:
                chosen = ledger.annotation(list(ledger.history)[number % len(ledger.history)].id)
                if verb == "restore":
                    ledger.commit(chosen, author, RESTORED)
                else:
                    ledger.resolve(chosen, author, [rival.id for rival in ledger.rivals()])

    def pack(self, path):
        write_package(self.root, path, self.root.name, with_images=False)
        return path, self.kept()

    def merge(self, path, packed):
        shown, before = on_disk(self.root / self.name), self.kept()
        assert not merge_package(self.root, path).problems
        after, files = self.kept(), everything(self.root)
        assert all(after[name] == content for name, content in (before | packed).items())
        assert shown in after.values()
        assert merge_package(self.root, path).revisions == 0
        assert everything(self.root) == files


# Shrinking a failure would take minutes of file work.
@settings(phases=[Phase.generate], max_examples=25)
@given(st.lists(STEPS, min_size=4, max_size=14))
def test_no_interleaving_of_edits_and_merges_loses_a_revision_and_merging_twice_changes_nothing(
    steps,
):
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Copy(Path(scratch, person)) for person in ("Li", "Wang", "Zhao")]
        packages, made = [], {}
        for at, (verb, who, number) in enumerate(steps):
            if verb in ("pack", "send"):
                packages.append(copies[who].pack(Path(scratch, f"{at}.mvpack")))
            if verb == "send":
                copies[number].merge(*packages[-1])
            elif verb == "merge" and packages:
                copies[who].merge(*packages[number % len(packages)])
            elif verb not in ("pack", "merge"):
                copies[who].act(verb, number)
            made |= copies[who].kept()
        for source, target in ((1, 0), (2, 0), (0, 1), (0, 2)):
            copies[target].merge(*copies[source].pack(Path(scratch, "last.mvpack")))
        for copy in copies:
            kept = copy.kept()
            assert all(kept[name] == content for name, content in made.items())
        shown = [on_disk(copy.root / copy.name) for copy in copies]
        conflicts = [Study(copy.root).rows[0].conflict for copy in copies]
        assert all(conflicts) or shown[0] == shown[1] == shown[2]


def test_people_on_one_shared_drive_keep_each_others_work(mine):
    def work(author):
        study = Study(mine)
        for number in range(8):
            roi = Roi(f"{author}{number}", Shape.POLYGON, square(number))
            study.change(NAME, lambda a, roi=roi: replace(a, rois=(*a.rois, roi)), author)
            study.enter({LESION: {f"{author}{number}": "x"}}, author)

    threads = [threading.Thread(target=work, args=[author]) for author in ("Li", "Wang")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(on_disk(mine / NAME).rois) == len(revisions(mine, NAME).history) == 17
    assert len(Study(mine).lesion_data(LESION)) == 16


def test_a_value_entered_unseen_by_someone_else_becomes_a_conflict(mine):
    first, second = Study(mine), Study(mine)
    first.enter({LESION: {"site": "body"}}, "Li")
    second.enter({LESION: {"site": "antrum"}}, "Wang")
    assert second.data_conflicts() == [(LESION, "site")]


def test_a_damaged_history_is_reported_and_kept_and_does_not_stop_a_save(mine):
    approve(Study(mine), NAME)
    (history,) = history_folder(mine).glob("*/*.json")
    history.write_text("{")
    with recording(mine, mine / NAME, "Li"):
        as_labelme(mine / NAME, square(9))
    assert history.read_text("utf-8") == "{"
    assert [problem.path for problem in Study(mine).problems] == [history]


def repacked(package, member, change):
    with zipfile.ZipFile(package) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(package, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return package


@pytest.mark.parametrize(
    "name",
    [
        "../out.png",
        "P1/../../out.png",
        "{tmp}/out.png",
        "..\\out.png",
        "C:out.png",
        ".medviewer/x.png",
        "NUL.png",
        "start.bat",
        pytest.param("link/out.png", marks=needs_links),
    ],
)
def test_a_package_writes_only_images_and_only_inside_the_study(mine, tmp_path, name):
    target, outside = tmp_path / "deep/study", tmp_path / "outside"
    target.mkdir(parents=True)
    outside.mkdir()
    if CAN_LINK:
        (target / "link").symlink_to(outside, target_is_directory=True)
    package = tmp_path / "p.mvpack"
    write_package(mine, package, "Li")
    spelled = json.dumps(name.format(tmp=outside)).encode()
    repacked(package, "package.json", lambda text: text.replace(b'"P1/a.png"', spelled))
    before = set(tmp_path.rglob("*"))
    merged = merge_package(target, package)
    assert (merged.images, len(merged.problems)) == (1, 1)
    assert all(path.is_relative_to(target) for path in set(tmp_path.rglob("*")) - before)
    assert [row.name for row in Study(target).rows] == ["P2/b.png"]


def test_another_image_of_the_same_name_is_not_overwritten(mine, tmp_path):
    other = add_image(tmp_path / "other", NAME, speckle("other"))
    before = other.read_bytes()
    send(mine, tmp_path / "other")
    assert other.read_bytes() == before and not on_disk(other).rois
    assert on_disk(other.with_name("a (2).png")).rois


def test_a_bad_package_is_refused_with_its_cause(mine, tmp_path):
    package, other = tmp_path / "p.mvpack", add_image(tmp_path / "other", "z.png").parent
    write_package(mine, package, "Li", with_images=False)
    with pytest.raises(InputError, match="another study"):
        merge_package(other, package)
    repacked(package, "package.json", lambda text: text.replace(b'"version": 1', b'"version": 9'))
    with pytest.raises(InputError, match="later medviewer"):
        merge_package(other, package)
    package.write_bytes(package.read_bytes()[:-40])
    with pytest.raises(InputError, match="not copied to its end"):
        merge_package(other, package)
    assert list(everything(other)) == ["z.png"]
