"""How often a set of cases has tested a model on this computer.

A set that is tried again and again starts to choose the model, and its figures then flatter. A set
is known by its pictures, whatever their names and wherever the results were written.
"""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress

from medviewer.base.storage import user_folder, write_atomic
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.learning.memory import among_pictures, picture_digests

_VERSION = 1
_MOST_COMPARED = 200


def count_use(cases: Sequence[Case], cross_validated: bool = False) -> int:
    """Note this use, and count it with each earlier one that held over half of these pictures.

    Cross-validations are counted apart: each holds the test split of its own run.
    """
    folder = user_folder() / "test-uses"
    sample, count = cases[:: len(cases) // _MOST_COMPARED + 1], 1
    for path in folder.glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            earlier = json.loads(path.read_bytes())
            if earlier["cross_validated"] == cross_validated:
                count += 2 * sum(among_pictures(sample, set(earlier["pictures"]))) > len(sample)
    content = {"format_version": _VERSION, "cross_validated": cross_validated}
    with suppress(OSError):  # A finished result is worth more than its tally.
        text = json.dumps(content | {"pictures": sorted(picture_digests(cases))})
        write_atomic(folder / f"{uuid.uuid4().hex}.json", text)
    return count


def reuse_note(uses: int) -> list[str]:
    message = tr(
        "These cases have now tested a model {count} times. If their figures guided any choice, "
        "they are too good."
    )
    return [message.format(count=uses)] if uses > 1 else []
