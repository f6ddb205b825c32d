"""What `medviewer doctor` tries. Each check imports what it needs, since that is what may fail."""

import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.held import remove
from medviewer.base.storage import (
    cache_folder,
    font_path,
    resources_folder,
    user_folder,
    weights_folder,
    write_atomic,
)
from medviewer.base.text import tr
from medviewer.models.catalog import user_models_folder

# The analyses are incomplete without these.
SHIPPED_MODELS = (
    "chest-classifier",
    "input-check",
    "outliner",
    "stroke-finder",
    "text-detector",
    "thyroid-classifier",
    "thyroid-detector",
)
_FONT_SAMPLE = "Aé×²甲状腺结节"


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], str | None]
    """Raises if it fails. It may return a detail, such as a version."""
    required: bool = True


def codecs() -> Iterator[Check]:
    def decode(path: Path) -> None:
        from medviewer.formats.images.codec_check import check_sample

        check_sample(path)

    for path in sorted((resources_folder() / "codec-samples").iterdir()):
        yield Check(path.stem.replace("-", " ", 1), partial(decode, path))


def models() -> Iterator[Check]:
    def test(folder: Path) -> str:
        from medviewer.models.self_test import tested_model

        if not folder.exists():
            raise InputError(folder, tr("does not exist"))
        return tested_model(folder).version

    expected = {weights_folder() / name for name in SHIPPED_MODELS}
    present = {path.parent for path in weights_folder().glob("*/model.*")}
    theirs = {path.parent for path in user_models_folder().glob("*/model.json")}
    for folder in (*sorted(expected | present), *sorted(theirs)):
        yield Check(folder.name, partial(test, folder))


def libraries() -> Iterator[Check]:
    yield Check("scikit-learn", partial(_learns, "sklearn.svm", "SVC"))
    yield Check("XGBoost", partial(_learns, "xgboost", "XGBClassifier", n_jobs=1))
    yield Check("LightGBM", partial(_learns, "lightgbm", "LGBMClassifier", n_jobs=1, verbose=-1))
    yield Check("statsmodels", _regresses)
    yield Check("python-docx", _writes_a_document)
    yield Check("chardet", _reads_gbk)
    yield Check(tr("The window"), _can_open_window, required=False)
    yield Check(tr("Training networks"), _can_train, required=False)


def fonts() -> Iterator[Check]:
    yield Check(tr("Latin and Chinese letters"), _draws_letters)


def folders(more: Sequence[Path]) -> Iterator[Check]:
    for folder in (user_folder(), cache_folder(), Path(tempfile.gettempdir())):
        yield Check(str(folder), partial(_writes, folder, create=True))
    for folder in more:
        yield Check(str(folder), partial(_writes, folder, create=False))


def _learns(module: str, name: str, **settings: int) -> str:
    import numpy as np

    values = np.arange(100.0)[:, None]
    truth = values[:, 0] >= 50
    model = getattr(import_module(module), name)(**settings).fit(values, truth)
    if np.mean(model.predict(values) == truth) < 0.9:
        raise MedviewerError(tr("it gives wrong answers on this computer"))
    return import_module(module.partition(".")[0]).__version__


def _regresses() -> str:
    """The odds are two to one with the sign, and one to two without."""
    import numpy as np

    from medviewer.learning.statistics.comparison import fleiss_kappa
    from medviewer.learning.statistics.regression import fit_logistic

    sign, truth = np.repeat([1.0, 0.0], 3), np.array([1, 1, 0, 1, 0, 0], bool)
    slope = fit_logistic(sign[:, None], truth, np.arange(6) // 2).coefficients[1].value
    kappa = fleiss_kappa(np.c_[truth, truth])
    if not kappa or not np.allclose([np.exp(slope), kappa.value], [4, 1]):
        raise MedviewerError(tr("it gives wrong answers on this computer"))
    return import_module("statsmodels").__version__


def _writes_a_document() -> str:
    import docx

    from medviewer.learning.paper.document import document

    written = docx.Document(io.BytesIO(document(_FONT_SAMPLE, "2000-01-01T00:00Z", [], {})))
    if written.paragraphs[0].text != _FONT_SAMPLE:
        raise MedviewerError(tr("it gives wrong answers on this computer"))
    return docx.__version__


def _reads_gbk() -> None:
    from medviewer.formats.text import encoding_of

    if encoding_of("甲状腺结节".encode("gbk")) != "gb18030":
        raise MedviewerError(tr("it gives wrong answers on this computer"))


def _can_open_window() -> None:
    from medviewer.gui.shell.system import check_system

    check_system()
    import_module("medviewer.gui.shell.app")


def _can_train() -> None:
    from medviewer.learning.recipes import load_recipe

    load_recipe("detector")


def _draws_letters() -> None:
    """As the reports and the pictures with an overlay do."""
    import PIL.ImageFont
    from reportlab.pdfbase import pdfmetrics

    from medviewer.reports.layout import font_name

    drawn = PIL.ImageFont.truetype(io.BytesIO(font_path().read_bytes()), 16)
    glyphs = pdfmetrics.getFont(font_name()).face.charToGlyph
    for letter in _FONT_SAMPLE:
        if not glyphs.get(ord(letter)) or not drawn.getmask(letter).getbbox():
            raise InputError(font_path(), tr("cannot draw {letter}").format(letter=letter))


def _writes(folder: Path, create: bool) -> None:
    try:
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        # Not TemporaryDirectory, which on Windows retries without end where it is forbidden.
        probe = folder.resolve(strict=True) / ".medviewer-doctor"
        write_atomic(probe, b"medviewer")
        remove(probe)
    except OSError as error:
        cause = tr("cannot be written: {reason}").format(reason=error.strerror)
        raise MedviewerError(cause) from error
