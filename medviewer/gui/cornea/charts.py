"""Line charts: a meridian, the thickness profiles, and trends over visits."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from medviewer.analyses.cornea.indices import (
    INDICES,
    NORMAL_INCREASE_PERCENT,
    PROFILE_DIAMETERS_MM,
    thickness_profile_um,
)
from medviewer.analyses.cornea.maps import Map
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.base.text import tr
from medviewer.core.cornea import Eye
from medviewer.gui.look.theme import ACCENT, CANVAS, MUTED, TEXT, WARNING

_NORMAL_THINNEST_UM, _NORMAL_DEVIATION_UM = 539, 30.7
_EYE_COLOURS = {Eye.RIGHT: ACCENT, Eye.LEFT: WARNING}


class Chart(pg.PlotWidget):
    def __init__(self, title: str = "", bottom: str = "", *, dates: bool = False) -> None:
        axes = {"bottom": pg.DateAxisItem()} if dates else None
        super().__init__(background=CANVAS, axisItems=axes, enableMenu=False)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.showGrid(x=True, y=True, alpha=0.15)
        self.setMinimumHeight(80)
        self.plotItem.layout.setContentsMargins(2, 4, 10, 5)
        for side in ("left", "bottom"):
            self.getAxis(side).setTextPen(MUTED)
            self.getAxis(side).enableAutoSIPrefix(False)
        self.getAxis("left").setWidth(38 if title else 52)
        if title:
            self.setTitle(title, color=TEXT, size="9pt")
        if bottom:
            self.setLabel("bottom", bottom, color=MUTED)

    def line(self, x: Sequence[float], y: Sequence[float], colour: str = ACCENT) -> pg.PlotDataItem:
        return self.plot(x, y, pen=pg.mkPen(colour, width=2), connect="finite", antialias=True)

    def reference(self, x: Sequence[float], y: Sequence[float]) -> None:
        self.plot(x, y, pen=pg.mkPen(MUTED, style=Qt.PenStyle.DashLine), antialias=True)


class ThicknessCharts:
    """Both run downwards, as the device draws them. Dashes are a normal eye."""

    def __init__(self) -> None:
        rings = tr("Ring, mm (dashes: normal)")
        self.profile = Chart(tr("Thickness profile, µm"), rings)
        self.increase = Chart(tr("Thickness increase, %"), rings)
        for chart in (self.profile, self.increase):
            chart.invertY()
            chart.setXRange(0, PROFILE_DIAMETERS_MM[-1])

    def show_result(self, result: CorneaResult | None) -> None:
        self.profile.clear()
        self.increase.clear()
        if result is None or result.maps.thinnest_mm is None:
            return
        diameters = [0, *NORMAL_INCREASE_PERCENT]
        normal = np.array([0, *NORMAL_INCREASE_PERCENT.values()])
        for deviations in (-2, 0, 2):
            thinnest = _NORMAL_THINNEST_UM + deviations * _NORMAL_DEVIATION_UM
            self.profile.reference(diameters, (thinnest * (1 + normal / 100)).tolist())
        self.increase.reference(diameters, normal.tolist())
        profile = thickness_profile_um(result.maps.values[Map.THICKNESS], result.maps.thinnest_mm)
        self.profile.line(PROFILE_DIAMETERS_MM.tolist(), profile.tolist())
        self.increase.line(
            PROFILE_DIAMETERS_MM.tolist(), ((profile / profile[0] - 1) * 100).tolist()
        )


class TrendChart(Chart):
    def __init__(self, key: str, least_span: float) -> None:
        index = INDICES[key]
        super().__init__(f"{index.name()}, {index.unit}", dates=True)
        self._key = key
        # Stretched to fill the chart, the noise between two scans would look like progression.
        self.setLimits(minYRange=least_span)
        self.addLegend(offset=(4, 1), colCount=2, labelTextColor=MUTED)

    def show_visits(self, visits: Sequence[CorneaResult]) -> None:
        self.clear()
        for eye, colour in _EYE_COLOURS.items():
            points = sorted(
                (visit.exam.taken.timestamp(), value)
                for visit in visits
                if visit.exam.eye is eye and visit.exam.taken
                if (value := visit.indices[self._key]) is not None
            )
            if points:
                pen = pg.mkPen(colour, width=2)
                style = {"symbol": "o", "symbolSize": 7, "symbolBrush": colour, "symbolPen": None}
                self.plot(np.array(points), pen=pen, name=eye.value, antialias=True, **style)
        self.getViewBox().autoRange(padding=0.2)
