"""From opening a patient to a signed PDF, and what a crash on the way would leave."""

import shutil

import pytest

from medviewer.base.storage import digest_of
from tests.gui.journeys.hands import Hands
from tests.gui.journeys.journeys import JOURNEYS, entered, reopened
from tests.reports.pdf_reading import page_texts

MOST_ACTIONS = 30
SAVED_WITHIN_S = 0.5
"""Only work that has begun by then is waited for."""
SAID = {
    "thyroid": ("Nodule 2", "right lobe", "TR5", "left lobe", "TR2", "2023-04-10", "mL"),
    "gist": ("gastric body", "Irregular border", "2023-03-28", "Tissue sampling is planned."),
    "chest": ("Opacity 1", "probability of pneumonia", "right lower zone"),
    "cornea": ("Right eye (OD)", "Left eye (OS)", "2023-03-18", "110", "No laser surgery."),
}


@pytest.mark.parametrize("job", JOURNEYS)
def test_from_opening_to_a_signed_pdf(job, new_window, tmp_path, record_property):
    write, journey = JOURNEYS[job]
    write(folder := tmp_path / "patient")
    crashes = []

    def copy_the_disk():
        """A step that changes neither the window nor the disk needs no copy of its own."""
        seen = entered(hands)
        if not crashes or seen != crashes[-1][1]:
            hands.wait(SAVED_WITHIN_S)
        files = {path: digest_of(path) for path in folder.rglob("*.json")}
        if not crashes or (seen, files) != crashes[-1][1:]:
            copy = shutil.copytree(folder, tmp_path / f"crash-{len(crashes)}/patient")
            crashes.append((copy, seen, files))

    hands = Hands(new_window(), settled=copy_the_disk)
    journey(hands, folder, tmp_path / "signed.pdf")

    record_property("counts", dict(hands.counts))
    print(job, dict(hands.counts), len(crashes), "copies")
    assert hands.counts["actions"] <= MOST_ACTIONS
    (signed,) = hands.report.opened.signed
    assert (tmp_path / "signed.pdf").read_bytes() == signed.pdf
    (page,) = page_texts(tmp_path / "signed.pdf")
    assert [text for text in (*SAID[job], "Signed by Li Wei") if text not in page] == []
    assert not any(text in page for text in ("Nodule 3", "Lesion 2", "Opacity 2"))

    hands.report.close()
    after = Hands(new_window())
    assert len(crashes) > 3
    for copy, seen, _ in crashes:
        assert reopened(after, copy, "texts" in seen) == seen
    assert after.report.opened.signed == [signed]
