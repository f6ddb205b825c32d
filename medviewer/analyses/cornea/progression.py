"""Whether an eye has changed by more than the device's measurement noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from medviewer.analyses.cornea.fellow import Scan, of_the_day
from medviewer.analyses.cornea.indices import INDICES
from medviewer.analyses.description import paragraph, sentence
from medviewer.base.text import tr, tr_later

NOISE = {"thinnest_um": 7.88, "zone_radius_front_mm": 0.024, "zone_radius_back_mm": 0.083}
"""One-sided 95% limits (Duncan, Belin and Borgstrom, Eye Vis 2016;3:6). A fall is for the worse."""
COMPARED = {
    key: INDICES[key] if key == "thinnest_um" else replace(INDICES[key], decimals=3)
    for key in NOISE
}
_SIGNS_NEEDED = 2
_WORSE = {
    "thinnest_um": tr_later("thinnest point {change}"),
    "zone_radius_front_mm": tr_later("front radius {change}"),
    "zone_radius_back_mm": tr_later("back radius {change}"),
}


class Trend(StrEnum):
    PROGRESSION = tr_later("Progression since {date}, beyond measurement noise.")
    ONE_SIGN = tr_later("One of three values has worsened beyond measurement noise since {date}.")
    STABLE = tr_later("No worsening beyond measurement noise since {date}.")
    FAILED_SCAN = tr_later("Progression since {date} cannot be told: a scan failed its check.")
    INCOMPLETE = tr_later("Progression since {date} cannot be told: a map is incomplete.")


@dataclass(frozen=True)
class Progression:
    since: date
    trend: Trend
    changes: Mapping[str, float]
    """Later minus earlier, for those keys of NOISE that both scans have."""

    @property
    def beyond_noise(self) -> list[str]:
        return _beyond_noise(self.changes)

    def verdict(self) -> str:
        return tr(self.trend).format(date=self.since)

    def figures(self) -> str:
        parts = []
        for key, change in self.changes.items():
            text = tr(_WORSE[key]).format(change=COMPARED[key].text(change, signed=True))
            is_beyond = key in self.beyond_noise
            parts.append(tr("{change} (beyond noise)").format(change=text) if is_beyond else text)
        since = tr("since {date}").format(date=self.since)
        return sentence((since, *parts)) if parts else self.verdict()


def compare(later: Scan, earlier: Scan) -> Progression | None:
    """Of one eye. None unless both have a date and `earlier` is of an earlier day."""
    if not (later.taken and earlier.taken and earlier.day < later.day):
        return None
    if later.failed_quality or earlier.failed_quality:
        return Progression(earlier.day, Trend.FAILED_SCAN, {})
    pairs = {key: (later.indices[key], earlier.indices[key]) for key in NOISE}
    changes = {k: round(a - b, 6) for k, (a, b) in pairs.items() if a is not None and b is not None}
    signs = len(_beyond_noise(changes))
    trend = Trend.ONE_SIGN if signs else Trend.STABLE
    trend = trend if len(changes) == len(NOISE) else Trend.INCOMPLETE
    return Progression(earlier.day, Trend.PROGRESSION if signs >= _SIGNS_NEEDED else trend, changes)


def progressions(scan: Scan, others: Sequence[Scan]) -> list[Progression]:
    """Against the eye's last earlier visit, and its first: slow change hides between two visits.

    A failed scan is compared with only if there is no other.
    """
    earlier = [other for other in others if other.taken and other.day < scan.day]
    earlier = [other for other in earlier if not other.failed_quality] or earlier
    earlier.sort(key=lambda other: other.day)
    ends = (of_the_day(earlier, other.taken) for other in (*earlier[-1:], *earlier[:1]))
    found = filter(None, (compare(scan, other) for other in ends if other))
    return list({each.since: each for each in found}.values())


def progression_text(found: Sequence[Progression]) -> str:
    """The verdict since the last visit, and since the first where only that shows progression."""
    if not found:
        return ""
    slow = found[-1].trend is Trend.PROGRESSION and found[0].trend is not Trend.PROGRESSION
    return paragraph(found[0].verdict(), found[-1].verdict() if slow else "")


def noise_text() -> str:
    return tr(
        "Progression is two of: 7.88 µm thinner, front radius 0.024 mm steeper, back radius "
        "0.083 mm steeper. These noise limits come from five normal subjects (Duncan 2016), and "
        "our radii are estimates of the device's."
    )


def _beyond_noise(changes: Mapping[str, float]) -> list[str]:
    return [key for key, change in changes.items() if -change > NOISE[key]]
