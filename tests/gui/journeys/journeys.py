"""One patient of each job, from opening their folder to a signed PDF."""

from medviewer.analyses.gist import entry as eus
from medviewer.analyses.thyroid.entry import read_entry
from medviewer.base.text import tr
from medviewer.core.geometry import bounds
from medviewer.demo.cornea import write_demo
from medviewer.demo.patients import write_chest_patient, write_gist_patient, write_thyroid_patient
from tests.reports.patients import shapes


def write_cornea_patient(folder):
    write_demo(folder)
    for path in folder.rglob("*.CSV"):
        if "Cone" not in path.name:
            path.unlink()


def open_folder(hands, folder):
    hands.press("Ctrl+U", path=folder)
    assert hands.window.folder.path == folder


def thyroid(hands, folder, pdf):
    """Nothing is outlined yet. Last year's outlines tell the test where the nodules lie."""
    open_folder(hands, folder)
    hands.press("Ctrl+L")
    hands.press("S")
    panel = hands.window.shell.layout.panel("lesions")
    for at, earlier in enumerate(sorted(folder.glob("2023-*/*.dcm"))):
        if at:
            hands.press("D")
        (roi,) = shapes(earlier)
        entry, (x0, y0, x1, y1) = read_entry(roi), bounds(roi.points)
        grown = 0.25 if at < 2 else 0
        dx, dy = grown * (x1 - x0), grown * (y1 - y0)
        hands.drag((x0 - dx, y0 - dy), (x1 + dx, y1 + dy))
        form = panel.form.form
        with hands.answering():
            hands.pick(form.choices["plane"], entry.plane)
            if at % 2 == 0:
                part = form.neck.parts[entry.side, entry.level]
                hands.click(form.neck, part.boundingRect().center().toPoint())
                for name in ("composition", "echogenicity", "margin"):
                    hands.pick(form.choices[name], getattr(entry, name))
                hands.tick(form.foci[entry.foci[0]])
        hands.click(panel.links.join_button if at % 2 else panel.links.tie_button)
    hands.press("Ctrl+Shift+R")
    sign_and_save(hands, pdf, "Discussed with the patient.")


def gist(hands, folder, pdf):
    """The mass is outlined on its three frames."""
    open_folder(hands, folder)
    hands.press("Shift+Q")
    panel = hands.window.shell.layout.panel("lesions")
    with hands.answering():
        hands.pick(panel.form.form.choices["site"], eus.Site.BODY)
        hands.pick(panel.form.form.choices["border"], eus.Border.IRREGULAR)
    hands.click(panel.links.tie_button)
    hands.press("Ctrl+Shift+R")
    sign_and_save(hands, pdf, "Tissue sampling is planned.")


def chest(hands, folder, pdf):
    """The doctor boxes the opacity, so that it does not depend on what a model proposes."""
    open_folder(hands, folder)
    hands.press("Q")
    if hands.window.viewport.document.proposals(0):
        hands.press("Ctrl+A")
        hands.press("Delete")
    hands.press("R")
    image = hands.window.viewport.image
    hands.drag((0.18 * image.columns, 0.52 * image.rows), (0.36 * image.columns, 0.7 * image.rows))
    hands.press("Shift+N")
    hands.press("Ctrl+Shift+R")
    sign_and_save(hands, pdf, "New opacity in the right lower zone.")


def cornea(hands, folder, pdf):
    open_folder(hands, folder)
    findings = hands.window.shell.layout.show_page(hands.window.shell.layout.page).findings
    bar = findings.tabs.tabBar()
    laser = next(at for at in range(bar.count()) if bar.tabText(at) == tr("Laser"))
    hands.click(bar, bar.tabRect(laser).center())
    with hands.answering():
        for name, depth in (("flap_um", "110"), ("ablation_um", "80")):
            hands.click(findings.plan.depths[name])
            hands.type(depth)
    hands.press("Ctrl+Shift+R")
    sign_and_save(hands, pdf, "No laser surgery.")


def sign_and_save(hands, pdf, conclusion):
    hands.click(hands.report.editor.parts["conclusion"].text.viewport())
    hands.type(conclusion)
    hands.click(hands.report.doctor)
    hands.type("Li Wei")
    hands.press("Ctrl+Return", confirm=True)
    hands.press("Ctrl+S", path=pdf)


JOURNEYS = {
    "thyroid": (write_thyroid_patient, thyroid),
    "gist": (write_gist_patient, gist),
    "chest": (write_chest_patient, chest),
    "cornea": (write_cornea_patient, cornea),
}


def entered(hands):
    """All that the window shows of the doctor's work, without ids and times."""
    window, seen = hands.window, {}
    if window.chart.exam and window.chart.exam.maps:
        plan = window.shell.layout.show_page("cornea").findings.plan
        seen["plan"] = [box.text() for box in plan.depths.values()]
    elif window.viewport.document:
        seen["lesions"] = sorted(
            (
                sorted((view.file.name, view.roi.points) for view in answer.lesion.views),
                answer.description.findings,
                answer.description.impression,
                [view.plane or "" for view in sorted(answer.lesion.views, key=lambda v: v.file)],
            )
            for answer in hands.lesions.all
            if answer.lesion.reviewed
        )
        if len(window.chart.exam.files) == 1:
            seen["boxes"] = [roi.points for roi in window.viewport.document.rois if roi.is_lesion]
    if report := hands.report:
        seen["texts"] = [part.text.toPlainText() for part in report.editor.parts.values()]
        seen["signed"] = [(one.signer, one.fault) for one in report.opened.signed]
    return seen


def reopened(hands, folder, with_report):
    if hands.report:
        hands.press("Esc")
    hands.window.browser.open_path(folder)
    hands.wait()
    if with_report:
        hands.press("Ctrl+Shift+R")
    return entered(hands)
