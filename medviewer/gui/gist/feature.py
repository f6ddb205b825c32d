"""Adds the findings form, feature extraction and texture maps to the window."""

from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QWidget

from medviewer.base.text import tr, tr_later
from medviewer.core.calibration import Calibration
from medviewer.core.image import Image
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.canvas.tools.known_length import KnownLength
from medviewer.gui.gist.texture import TextureOverlay
from medviewer.gui.lesions.feature import add_form
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.choices import Choices
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_MEASURES = {
    "": tr_later("No texture map"),
    "entropy": tr_later("Entropy"),
    "contrast": tr_later("Contrast"),
    "homogeneity": tr_later("Homogeneity"),
    "deviation": tr_later("Standard deviation"),
}


def install(
    shell: Shell,
    folder: Folder,
    viewport: Viewport,
    browser: Browser,
    choices: Choices,
    reader: Reader,
    chart: Chart,
) -> None:
    def form() -> QWidget:
        from medviewer.gui.gist.panel import EusPanel
        from medviewer.gui.lesions.model import shared_lesions

        return EusPanel(reader, shared_lesions(shell, folder, viewport, choices))

    def offer_scale(image: Image, calibration: Calibration) -> None:
        from medviewer.gui.gist import same_depth

        if chart.exam and image.path in chart.exam.files and image.frame_count == 1:
            files = list(chart.exam.files)
            same_depth.offer_scale(shell, folder, browser, reader, (image, calibration), files)

    def extract() -> None:
        from medviewer.gui.gist.features_dialog import FeaturesDialog

        FeaturesDialog(shell, folder).open()

    shell.actions.add(
        "extract_features",
        tr("Extract radiomics features…"),
        extract,
        menu="analysis",
        section="radiomics",
        page=None,
        revealing=True,
    )
    _add_texture_maps(shell, viewport)
    add_form(shell, "gist", form)
    if known_length := viewport.findChild(KnownLength):
        known_length.marked_without_ruler.connect(offer_scale)


def _add_texture_maps(shell: Shell, viewport: Viewport) -> None:
    overlay = TextureOverlay(shell, viewport)
    menu = shell.actions.submenu("analysis", tr("Texture map"), "radiomics")
    group = QActionGroup(viewport)
    for measure, title in _MEASURES.items():
        choose = partial(overlay.choose, measure, tr(title))
        action = shell.actions.add(
            f"texture_{measure or 'off'}",
            tr(title),
            lambda _, choose=choose: choose(),
            menu=menu,
            checked=not measure,
        )
        group.addAction(action)
