"""The servers and the listener that the user set up, and where they are kept."""

import ipaddress
import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from medviewer.base.errors import InputError, MedviewerError, UsageError, writing
from medviewer.base.storage import user_folder, write_atomic
from medviewer.base.text import tr
from medviewer.formats.reading import decoding
from medviewer.formats.text import read_text

OWN_TITLE = "MEDVIEWER"
DEFAULT_PORT = 11112
THIS_COMPUTER, EVERY_ADDRESS = "127.0.0.1", "0.0.0.0"
FORMAT_VERSION = 1
_LAST_PORT = 65535


class PacsError(MedviewerError):
    """The other side could not be reached, or did not do what was asked."""


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. Without an `authority`, a server must be one that the system trusts."""

    authority: str = ""
    certificate: str = ""
    key: str = ""


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    called: str
    calling: str = OWN_TITLE
    name: str = ""
    move_port: int = 0
    """Where the server sends what C-MOVE asks for. With 0, C-GET is used."""
    senders: tuple[str, ...] = ()
    """Further titles under which it does so."""
    tls: Tls | None = None
    timeout_s: float = 30

    def __post_init__(self) -> None:
        _settle(
            self,
            host=plain(self.host).strip("[]"),
            called=ae_title(self.called),
            calling=ae_title(self.calling),
            senders=tuple(map(ae_title, self.senders)),
        )
        if not (_is_ip(self.host) or re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", self.host)):
            raise UsageError(tr("“{text}” is no host name or IP address.").format(text=self.host))
        _check_port(self.port, 1)
        _check_port(self.move_port, 0)
        if not 0 < self.timeout_s <= 86400:
            raise UsageError(tr("The time to wait must be between 0 and 86,400 seconds."))

    @property
    def label(self) -> str:
        return self.name or f"{self.called}@{self.host}:{self.port}"


@dataclass(frozen=True)
class Caller:
    title: str
    address: str = ""

    def __post_init__(self) -> None:
        _settle(self, title=ae_title(self.title), address=_ip(self.address))

    @classmethod
    def parse(cls, text: str) -> "Caller":
        """US1, or US1@192.168.1.20."""
        title, at, address = plain(text).rpartition("@")
        return cls(title, address) if at else cls(address)

    def __str__(self) -> str:
        return f"{self.title}@{self.address}" if self.address else self.title


@dataclass(frozen=True)
class Limits:
    image_bytes: int = 4 * 2**30
    free_bytes: int = 2**30
    """So much of the disk is left alone."""
    images_per_second: float = 50
    """Faster callers are slowed, not refused."""
    connections_per_minute: int = 600
    """From one address."""
    associations: int = 8
    silence_s: float = 300
    """Scanners keep their connection between the images of an exam."""


@dataclass(frozen=True)
class Listening:
    port: int
    callers: tuple[Caller, ...]
    folder: Path
    bind: str = ""
    tls: Tls | None = None
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        _settle(self, callers=tuple(self.callers), bind=_ip(self.bind))
        _check_port(self.port, 0)
        if not self.callers:
            raise UsageError(tr("Name at least one scanner that may send."))

    @property
    def address(self) -> str:
        """The network sees the port only once the user has named an address in it."""
        others = [one.address for one in self.callers if not _is_local(one.address)]
        if self.bind or not others:
            return self.bind or THIS_COMPUTER
        return "::" if any(":" in address for address in others) else EVERY_ADDRESS

    def admits(self, title: str, address: str) -> bool:
        """A title is no secret. Alone it counts from this computer, or where `bind` says so."""
        bare = bool(self.bind) or _is_local(address)
        return any(
            one.title.upper() == title.upper() and (one.address == address if one.address else bare)
            for one in self.callers
        )


def plain(text: str) -> str:
    """Without the wide digits and signs of a Chinese keyboard."""
    return unicodedata.normalize("NFKC", text).replace("。", ".").strip()


def ae_title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title := plain(text)):
        message = tr("“{text}” is no AE title, which has 1 to 16 Latin letters, digits or signs.")
        raise UsageError(message.format(text=text))
    return title


def host_and_port(text: str) -> tuple[str, int]:
    host, _, port = plain(text).rpartition(":")
    if not (host and port.strip().isdecimal()):
        message = tr("“{text}” is not HOST:PORT, such as 192.168.1.10:104.")
        raise UsageError(message.format(text=text))
    return host, int(port)


def read_servers() -> list[Server]:
    with decoding(_path()):
        return [server_from(stored) for stored in _stored().get("servers", ())]


def write_servers(servers: Iterable[Server]) -> None:
    _store(servers=[asdict(server) for server in servers])


def read_listening() -> Listening | None:
    with decoding(_path()):
        if not (stored := _stored().get("listening")):
            return None
        return Listening(
            stored["port"],
            tuple(Caller(**caller) for caller in stored["callers"]),
            Path(stored["folder"]),
            stored.get("bind", ""),
            _tls_from(stored),
            Limits(**stored.get("limits", {})),
        )


def write_listening(listening: Listening | None) -> None:
    _store(listening=listening and asdict(listening))


def server_from(stored: dict[str, Any]) -> Server:
    fields: dict[str, Any] = stored | {"tls": _tls_from(stored)}
    return Server(**fields)


def read_versioned(path: Path) -> dict[str, Any]:
    with decoding(path):
        stored: dict[str, Any] = json.loads(read_text(path))
        if stored["version"] != FORMAT_VERSION:
            raise InputError(path, tr("was written by a newer version of medviewer"))
    return stored


def write_versioned(path: Path, content: dict[str, Any]) -> None:
    stored = {"version": FORMAT_VERSION, **content}
    with writing(path):
        write_atomic(path, json.dumps(stored, indent=2, ensure_ascii=False, default=str))


def _path() -> Path:
    return user_folder() / "pacs.json"


def _stored() -> dict[str, Any]:
    return read_versioned(_path()) if _path().exists() else {}


def _store(**parts: object) -> None:
    write_versioned(_path(), _stored() | parts)


def _tls_from(stored: dict[str, Any]) -> Tls | None:
    return None if stored.get("tls") is None else Tls(**stored["tls"])


def _settle(frozen: object, **values: object) -> None:
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


def _check_port(port: int, first: int) -> None:
    if not first <= port <= _LAST_PORT:
        raise UsageError(tr("{port} is no port, which is from 1 to 65535.").format(port=port))


def _is_ip(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _ip(text: str) -> str:
    address = plain(text).strip("[]")
    if address and not _is_ip(address):
        raise UsageError(tr("“{text}” is no IP address, such as 192.168.1.20.").format(text=text))
    return address and str(ipaddress.ip_address(address))


def _is_local(address: str) -> bool:
    return not address or ipaddress.ip_address(address).is_loopback
