"""Translation of visible strings, usable without Qt."""

import re
import unicodedata
from gettext import GNUTranslations

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "zh_CN": "简体中文"}

_language = ENGLISH
_catalogue: GNUTranslations | None = None


def tr(text: str) -> str:
    """Translate a literal. Fill in values afterwards: ``tr("{n} files").format(n=3)``."""
    # gettext answers the empty string with the catalogue's header.
    return _catalogue.gettext(text) if _catalogue and text else text


def tr_later(text: str) -> str:
    """Mark a constant for translation; pass it through `tr` where it is shown."""
    return text


def text_width(text: str) -> int:
    """In Latin letters."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def percent(probability: float) -> str:
    """No model is certain, so rounding must not say 0% or 100%."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def rate_text(rate: float) -> str:
    """A rate of disease: whole from 10%, and to two figures below."""
    return f"{rate:.0%}" if 0.1 <= rate < 0.995 else f"{100 * rate:.{2 if rate < 0.1 else 4}g}%"


def short_probability(probability: float, prevalence: float | None) -> str:
    if prevalence is None:
        return percent(probability)
    text = tr("{probability} (assumed rate {rate})")
    return text.format(probability=percent(probability), rate=rate_text(prevalence))


def iso_date(text: str) -> str:
    """DICOM's YYYYMMDD with hyphens. Any other text stays as it is."""
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)


def current_language() -> str:
    return _language


def use_language(code: str) -> None:
    """Switch this process to one of LANGUAGES."""
    global _language, _catalogue
    if code == ENGLISH:
        _catalogue = None
    elif code != _language:
        from importlib.resources import files

        with (files("medviewer.resources") / "translations" / f"{code}.mo").open("rb") as stream:
            _catalogue = GNUTranslations(stream)
    _language = code


DISCLAIMER = tr_later("For research use; not a medical device")
