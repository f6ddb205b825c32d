"""What is to be sent waits here, as copies, until the server has said that it holds it."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path

from medviewer.base.errors import CancelledError, InputError, MedviewerError, UsageError, writing
from medviewer.base.held import remove, wait_until_free
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress
from medviewer.base.storage import atomic_file, digest_of, user_folder, write_atomic
from medviewer.base.text import tr
from medviewer.exchange.pacs.settings import (
    PacsError,
    Server,
    read_servers,
    read_versioned,
    server_from,
    write_versioned,
)
from medviewer.formats.reading import decoding, open_input

_RECORD = "parcel.json"
_DIGITS = 16


@dataclass(frozen=True)
class Parcel:
    id: str
    server: Server
    label: str
    key: str
    posted: str
    files: tuple[Path, ...]
    """Those that the server has not yet accepted."""
    error: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def done(self) -> bool:
        return not self.files and not self.error


def post(server: Server, files: Sequence[Path | bytes], label: str, key: str = "") -> Parcel:
    """Opens no connection. The same files for the same server are one parcel."""
    if not files:
        raise UsageError(tr("There is nothing to send."))
    contents = {_content_digest(file): file for file in files}
    parcel_id = _digest("\n".join([server.label, key, *sorted(contents)]))
    folder = _outbox() / parcel_id
    copies = {folder / f"{name}.dcm": file for name, file in contents.items()}
    parcel = Parcel(parcel_id, server, label, key, _now(), tuple(copies))
    with _holding(parcel), writing(folder):
        for copy, file in copies.items():
            if isinstance(file, bytes):
                write_atomic(copy, file)
            else:
                with open_input(file) as source, atomic_file(copy) as stream:
                    shutil.copyfileobj(source, stream)
        _write(parcel)
    return parcel


def waiting() -> list[Parcel]:
    """Oldest first. A record that cannot be read is listed too, with that as its error."""
    parcels = []
    for record in _outbox().glob(f"*/{_RECORD}"):
        try:
            parcels.append(_read(record.parent.name))
        except MedviewerError as error:
            if record.exists():
                name, nowhere = record.parent.name, Server("unknown.invalid", 1, "?", name="?")
                parcels.append(Parcel(name, nowhere, name, "", "", (), str(error)))
    return sorted(parcels, key=lambda parcel: parcel.posted)


def deliver(
    parcel: Parcel, progress: Progress = no_progress, cancel: Cancel = never_cancel
) -> Parcel:
    """Try to send what is left of it. A failure is in the `error` of what is returned."""
    try:
        with _holding(parcel):
            if not (_outbox() / parcel.id / _RECORD).exists():
                if _receipt(parcel.id).exists():
                    return replace(parcel, files=(), error="")
                return replace(parcel, error=tr("It was taken out of the outbox."))
            return _deliver(_read(parcel.id), progress, cancel)
    except CancelledError:
        raise
    except MedviewerError as error:
        return replace(parcel, error=str(error))


def discard(parcel: Parcel) -> None:
    folder = _outbox() / parcel.id
    with _holding(parcel), writing(folder):
        _remove(folder)


def sent_at(key: str) -> str:
    """When a parcel with this key was last accepted whole, in ISO form; else empty."""
    with suppress(InputError):
        return str(read_versioned(_receipt(_digest(key))).get("sent", ""))
    return ""


def _deliver(parcel: Parcel, progress: Progress, cancel: Cancel) -> Parcel:
    from medviewer.exchange.pacs.send import Sent, send_files

    label = parcel.server.label
    server = next((one for one in read_servers() if one.label == label), parcel.server)
    outcomes: list[Sent] = []
    try:
        send_files(server, parcel.files, progress, cancel, outcomes.append)
    except (InputError, UsageError) as error:
        outcomes.append(Sent(Path(), str(error)))
    finally:
        stored = {one.file for one in outcomes if not one.error}
        warnings = [*parcel.warnings, *(one.warning for one in outcomes if one.warning)]
        parcel = replace(
            parcel,
            server=server,
            files=tuple(file for file in parcel.files if file not in stored),
            error=next((one.error for one in outcomes if one.error), ""),
            warnings=tuple(dict.fromkeys(warnings)),
        )
        _write(parcel)
    if parcel.done:
        for name in (parcel.id, *([_digest(parcel.key)] if parcel.key else [])):
            write_versioned(_receipt(name), {"server": label, "sent": _now()})
        with suppress(OSError):
            _remove(_outbox() / parcel.id)
    return parcel


@contextmanager
def _holding(parcel: Parcel) -> Iterator[None]:
    """Another window, or the command line, may be at the same parcel."""
    from filelock import FileLock, Timeout

    try:
        with writing(_outbox()):
            (locks := _outbox() / "locks").mkdir(parents=True, exist_ok=True)
        held = FileLock(locks / f"{parcel.id}.lock").acquire(timeout=0)
    except Timeout as error:
        raise PacsError(tr("It is being sent just now.")) from error
    with held:
        yield


def _read(parcel_id: str) -> Parcel:
    folder = _outbox() / parcel_id
    stored = read_versioned(folder / _RECORD)
    with decoding(folder / _RECORD):
        return Parcel(
            parcel_id,
            server_from(stored["server"]),
            str(stored["label"]),
            str(stored["key"]),
            str(stored["posted"]),
            tuple(folder / Path(name).name for name in stored["files"]),
            str(stored["error"]),
            tuple(stored["warnings"]),
        )


def _write(parcel: Parcel) -> None:
    stored = asdict(parcel) | {"files": [file.name for file in parcel.files]}
    del stored["id"]
    write_versioned(_outbox() / parcel.id / _RECORD, stored)


def _remove(folder: Path) -> None:
    remove(folder / _RECORD)
    with suppress(OSError):
        wait_until_free(*folder.iterdir())
    shutil.rmtree(folder, ignore_errors=True)


def _outbox() -> Path:
    return user_folder() / "outbox"


def _receipt(name: str) -> Path:
    return _outbox() / "sent" / f"{name}.json"


def _content_digest(file: Path | bytes) -> str:
    if isinstance(file, bytes):
        return hashlib.sha256(file).hexdigest()[:_DIGITS]
    with open_input(file), decoding(file):
        return (digest_of(file) or "")[:_DIGITS]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
