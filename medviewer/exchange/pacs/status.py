"""The standard's status codes (PS3.4 B.2.3 and C.4, PS3.7 annex C), and what they tell a user."""

from medviewer.base.text import tr, tr_later

SUCCESS = 0x0000
CANCELLED = 0xFE00
PENDING = (0xFF00, 0xFF01)
NOT_AUTHORISED = 0x0124
OUT_OF_RESOURCES = 0xA700
MOVE_DESTINATION_UNKNOWN = 0xA801
MISMATCH = 0xA900
NOT_UNDERSTOOD = 0xC000

_MEANINGS = (
    (0x0111, 0x0111, tr_later("it already holds an object with this UID")),
    (0x0122, 0x0122, tr_later("it does not take this kind of object")),
    (0x0124, 0x0124, tr_later("this computer has no permission")),
    (0xA702, 0xA702, tr_later("it could not send the images")),
    (0xA700, 0xA7FF, tr_later("it is full or too busy")),
    (0xA801, 0xA801, tr_later("it does not know this computer's AE title as a destination")),
    (0xA900, 0xA9FF, tr_later("it finds the data invalid")),
    (0xB000, 0xB000, tr_later("it changed some tags")),
    (0xB006, 0xB006, tr_later("it dropped some tags")),
    (0xB007, 0xB007, tr_later("it finds the data invalid")),
    (0xC000, 0xCFFF, tr_later("it could not process the request")),
    (0xFE00, 0xFE00, tr_later("it cancelled the request")),
)


def is_warning(code: int) -> bool:
    return code in (0x0001, 0x0107, 0x0116) or 0xB000 <= code <= 0xBFFF


def explain(code: int, comment: str | None = None) -> str:
    """With the code and the server's own words, which its administrator will ask for."""
    meaning = next((tr(text) for low, high, text in _MEANINGS if low <= code <= high), "")
    details = ", ".join(filter(None, (f"0x{code:04X}", printable(comment or ""))))
    return f"{meaning or tr('it gave no known reason')} ({details})"


def printable(text: str) -> str:
    """What the other side says must not steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()
