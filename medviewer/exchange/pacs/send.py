"""Sending DICOM files as they are."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import SEEK_END, BytesIO
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.exchange.pacs import status
from medviewer.exchange.pacs.instance import Uids, is_implicit, read_uids
from medviewer.exchange.pacs.link import BrokenError, Link, UnreachableError, linked
from medviewer.exchange.pacs.settings import Server
from medviewer.exchange.pacs.syntaxes import (
    BIG_ENDIAN,
    DEFLATED,
    EXPLICIT,
    IMPLICIT,
    MOST_CONTEXTS,
    Offer,
    is_storage,
    name_of,
)
from medviewer.formats.dicom.header import Dataset, parse_dataset
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.kinds import HEAD_BYTES, sniff
from medviewer.formats.reading import decoding, open_input

# isort: split
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.dsutils import encode

_META_AT = 132
_LONGEST_UID = 64
_MOST_BREAKS_IN_A_ROW = 3
_TEXTS = pydicom.valuerep.CUSTOMIZABLE_CHARSET_VR


@dataclass(frozen=True)
class Sent:
    """A file is stored if there is no `error`."""

    file: Path
    error: str = ""
    warning: str = ""
    is_unfit: bool = False
    """Whether the fault is the file's, so that no retry can help."""


@dataclass(frozen=True)
class _File:
    path: Path
    uids: Uids
    syntax: str
    start: int
    is_odd: bool
    """Some scanners leave a value unpadded. A file gets away with that, but no message does."""
    is_mislabelled: bool
    """Its tags are not written as its syntax says, on which a server hangs or hangs up."""

    @property
    def syntaxes(self) -> tuple[str, ...]:
        """Its own, then those that leave its pixels' bytes as they are."""
        others = (EXPLICIT, IMPLICIT) if self.syntax in (EXPLICIT, IMPLICIT, DEFLATED) else ()
        return tuple(dict.fromkeys((self.syntax, *others)))


def send_files(
    server: Server,
    files: Iterable[Path],
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
    on_sent: Callable[[Sent], None] = lambda _: None,
) -> list[Sent]:
    """One outcome for each file, in their order. `on_sent` learns each as soon as it is known."""
    paths = list(dict.fromkeys(files))
    outcomes: dict[Path, Sent] = {}

    def note(sent: Sent) -> None:
        outcomes[sent.file] = sent
        on_sent(sent)
        progress(len(outcomes), len(paths), tr("Sending"))

    waiting: deque[_File] = deque()
    for path in paths:
        stop_if(cancel)
        try:
            waiting.append(_read(path))
        except InputError as error:
            note(Sent(path, error.cause, is_unfit=True))
    breaks = 0
    while waiting:
        (offers, count), link = _offers(waiting), None
        try:
            with linked(server, offers, cancel) as link:
                for _ in range(count):
                    note(_store(link, waiting[0], server))
                    waiting.popleft()
                    breaks = 0
        except (BrokenError, UnreachableError) as error:
            # Some servers hang, or hang up, on a file that they dislike. The others get their turn.
            breaks += 1
            is_over = not link or breaks == _MOST_BREAKS_IN_A_ROW
            for _ in range(len(waiting) if is_over else 1):
                note(Sent(waiting.popleft().path, str(error)))
        except InputError as error:  # A file went away, or a certificate is at fault.
            if error.path != waiting[0].path:
                raise
            note(Sent(waiting.popleft().path, error.cause, is_unfit=True))
    return [outcomes[path] for path in paths]


def _read(path: Path) -> _File:
    with open_input(path) as stream, decoding(path):
        if sniff(head := stream.read(HEAD_BYTES)) != "DICOM":
            raise InputError(path, tr("is not DICOM, and a PACS takes nothing else"))
        stream.seek(_META_AT * (head[_META_AT - 4 : _META_AT] == b"DICM"))
        meta = pydicom.filereader.read_dataset(
            stream, False, True, stop_when=lambda tag, *_: tag.group != 2
        )
        start = stream.tell()
        syntax = meta.get("TransferSyntaxUID")
        syntax = syntax or parse_dataset(path, stream).file_meta.TransferSyntaxUID
        stream.seek(start)
        is_mislabelled = syntax != DEFLATED and is_implicit(stream) != (syntax == IMPLICIT)
        uids = read_uids(path, stream, syntax)
        size = stream.seek(0, SEEK_END) - start
    named = (uids.sop_class, uids.instance, syntax)
    if not all(x.isascii() and 0 < len(x) <= _LONGEST_UID for x in named):
        raise InputError(path, tr("has no valid SOP Class UID or SOP Instance UID"))
    if not is_storage(uids.sop_class):
        raise InputError(path, tr("is not a kind of object that a PACS stores"))
    return _File(path, uids, syntax, start, bool(size % 2), is_mislabelled)


def _offers(files: Iterable[_File]) -> tuple[list[Offer], int]:
    """For as many of the first files as one association has room for, and their number."""
    offers: dict[Offer, None] = {}
    count = 0
    for file in files:
        more = offers | {(file.uids.sop_class, (syntax,)): None for syntax in file.syntaxes}
        if len(more) > MOST_CONTEXTS:
            break
        offers, count = more, count + 1
    return list(offers), count


def _store(link: Link, file: _File, server: Server) -> Sent:
    contexts = ((link.context(file.uids.sop_class, one), one) for one in file.syntaxes)
    context, syntax = next((pair for pair in contexts if pair[0]), (None, ""))
    if not context:
        text = tr("{server} does not take “{kind}” in the encoding “{syntax}”.")
        names = {"kind": name_of(file.uids.sop_class), "syntax": name_of(file.syntax)}
        return Sent(file.path, text.format(server=server.label, **names))
    request = C_STORE()
    request.AffectedSOPClassUID = pydicom.uid.UID(file.uids.sop_class)
    request.AffectedSOPInstanceUID = pydicom.uid.UID(file.uids.instance)
    with decoding(file.path):
        if syntax == file.syntax and not (file.is_odd or file.is_mislabelled):
            request._dataset_path = file.path, file.start
        else:
            request.DataSet = BytesIO(_encoded(file, syntax))
        *_, answer = link.ask(request, context)
    if answer.Status == status.SUCCESS:
        return Sent(file.path)
    names = {"server": server.label, "reason": status.explain(answer.Status, answer.ErrorComment)}
    if status.is_warning(answer.Status):
        return Sent(file.path, warning=tr("{server} stored it, but {reason}.").format(**names))
    return Sent(file.path, tr("{server} refused it: {reason}.").format(**names))


def _encoded(file: _File, syntax: str) -> bytes:
    if syntax == DEFLATED:
        return file.path.read_bytes()[file.start :] + b"\0"
    dataset = pydicom.dcmread(file.path, force=True)
    if file.is_mislabelled:
        dataset.set_original_encoding(file.syntax != IMPLICIT, file.syntax != BIG_ENDIAN)
    _settle(dataset)
    if (content := encode(dataset, syntax == IMPLICIT, syntax != BIG_ENDIAN)) is None:
        text = tr("cannot be put into the encoding “{syntax}”, which the server asks for")
        raise InputError(file.path, text.format(syntax=name_of(syntax)))
    return content


def _settle(dataset: Dataset) -> None:
    """Pad each value, and keep each text's bytes: a file may name the wrong character set."""
    for raw in list(dataset.values()):
        value = raw.value if raw.is_raw and raw.value else b""
        if not value.isascii() and (vr := dataset[raw.tag].VR) in _TEXTS:
            dataset[raw.tag] = pydicom.DataElement(raw.tag, vr, value)
        elif len(value) % 2:
            element = dataset[raw.tag]  # Once it is decoded, pydicom pads a text.
            if isinstance(element.value, bytes):
                element.value += b"\0" * (len(element.value) % 2)
        if not (element := dataset.get_item(raw.tag)).is_raw and element.VR == "SQ":
            for item in element.value:
                _settle(item)
