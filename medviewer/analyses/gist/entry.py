"""What the endoscopist records about a subepithelial lesion, and what pathology adds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import Any

from medviewer.base.text import tr_later
from medviewer.core.patient import Lesion
from medviewer.core.roi import Roi

ATTRIBUTE = "eus"
FORMAT_VERSION = 1


class Site(StrEnum):
    OESOPHAGUS = tr_later("oesophagus")
    CARDIA = tr_later("gastric cardia")
    FUNDUS = tr_later("gastric fundus")
    BODY = tr_later("gastric body")
    ANTRUM = tr_later("gastric antrum")
    STOMACH = tr_later("stomach")
    DUODENUM = tr_later("duodenum")
    SMALL_BOWEL = tr_later("jejunum or ileum")
    COLON = tr_later("colon")
    RECTUM = tr_later("rectum")

    @property
    def is_gastric(self) -> bool:
        return self in (Site.CARDIA, Site.FUNDUS, Site.BODY, Site.ANTRUM, Site.STOMACH)


class Layer(StrEnum):
    """In order from the lumen: the first to the fifth echo layer."""

    MUCOSA = tr_later("superficial mucosa")
    MUSCULARIS_MUCOSAE = tr_later("muscularis mucosae")
    SUBMUCOSA = tr_later("submucosa")
    MUSCULARIS_PROPRIA = tr_later("muscularis propria")
    SEROSA = tr_later("serosa or adventitia")

    @property
    def number(self) -> int:
        return list(Layer).index(self) + 1


class Echo(StrEnum):
    ANECHOIC = tr_later("anechoic")
    HYPOECHOIC = tr_later("hypoechoic")
    ISOECHOIC = tr_later("isoechoic")
    HYPERECHOIC = tr_later("hyperechoic")
    MIXED = tr_later("mixed echogenicity")


class Texture(StrEnum):
    HOMOGENEOUS = tr_later("homogeneous")
    HETEROGENEOUS = tr_later("heterogeneous")


class Border(StrEnum):
    REGULAR = tr_later("regular")
    IRREGULAR = tr_later("irregular")


class Sign(StrEnum):
    ABSENT = tr_later("absent")
    PRESENT = tr_later("present")


QUESTIONS: Mapping[str, tuple[str, type[StrEnum]]] = {
    "site": (tr_later("Site"), Site),
    "wall_layer": (tr_later("Wall layer"), Layer),
    "echo_pattern": (tr_later("Echo pattern"), Echo),
    "echo_texture": (tr_later("Echo texture"), Texture),
    "border": (tr_later("Border"), Border),
    "cystic_spaces": (tr_later("Cystic spaces"), Sign),
    "ulceration": (tr_later("Ulceration"), Sign),
    "calcification": (tr_later("Calcification"), Sign),
}
PATHOLOGY = {
    "proven_gist": tr_later("GIST proven by pathology"),
    "mitoses": tr_later("Mitoses per 50 HPF"),
    "specimen_mm": tr_later("Specimen size"),
    "rupture": tr_later("Tumour rupture"),
}


@dataclass(frozen=True)
class Entry:
    """None has not been answered yet."""

    site: Site | None = None
    wall_layer: Layer | None = None
    echo_pattern: Echo | None = None
    echo_texture: Texture | None = None
    border: Border | None = None
    cystic_spaces: Sign | None = None
    ulceration: Sign | None = None
    calcification: Sign | None = None
    proven_gist: bool | None = None
    mitoses: int | None = None
    """Per 50 high-power fields."""
    specimen_mm: float | None = None
    rupture: bool | None = None


def read_entry(roi: Roi) -> Entry:
    """A value that this version does not know counts as unanswered."""
    stored = _stored(roi)
    chosen: dict[str, Any] = {
        name: next((each for each in choices if each == stored.get(name)), None)
        for name, (_, choices) in QUESTIONS.items()
    }
    count, size = stored.get("mitoses"), stored.get("specimen_mm")
    return Entry(
        **chosen,
        proven_gist=stored.get("proven_gist") is True or None,
        mitoses=count if type(count) is int and count >= 0 else None,
        specimen_mm=size if isinstance(size, int | float) and 0 < size < math.inf else None,
        rupture=stored.get("rupture") is True or None,
    )


def with_entry(roi: Roi, entry: Entry) -> Roi:
    stored = {**_stored(roi), "version": FORMAT_VERSION, **vars(entry)}
    return replace(roi, attributes={**roi.attributes, ATTRIBUTE: stored})


def answers(roi: Roi) -> dict[str, str]:
    """What a model may take as inputs. Pathology would give the diagnosis away."""
    entry = read_entry(roi)
    return {name: str(answer) for name in QUESTIONS if (answer := getattr(entry, name))}


def lesion_entry(lesion: Lesion) -> tuple[Entry, list[str]]:
    """The answers of all its frames, and the fields left open because two frames disagree."""
    entries = [read_entry(view.roi) for view in lesion.views]
    said = {f.name: {getattr(each, f.name) for each in entries} - {None} for f in fields(Entry)}
    agreed = {name: min(values) for name, values in said.items() if len(values) == 1}
    return Entry(**agreed), [name for name, values in said.items() if len(values) > 1]


def _stored(roi: Roi) -> Mapping[str, Any]:
    stored = roi.attributes.get(ATTRIBUTE)
    return stored if isinstance(stored, Mapping) else {}
