"""The paper from its first line to its checklists."""

from collections.abc import Sequence
from dataclasses import replace

from medviewer.base.text import tr
from medviewer.learning.builder.record import Run
from medviewer.learning.paper.checklists.answers import checklists
from medviewer.learning.paper.content import (
    Aside,
    Block,
    Chapter,
    Figure,
    Place,
    Section,
    Table,
    blocks_of,
    numbered,
    prose,
)
from medviewer.learning.paper.features import features
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.methods import methods
from medviewer.learning.paper.models import models
from medviewer.learning.paper.odds import odds
from medviewer.learning.paper.patients import patients
from medviewer.learning.paper.performance import performance, result_sentence, set_notes
from medviewer.learning.paper.probabilities import probabilities
from medviewer.learning.paper.subgroups import subgroups


def outline(run: Run, added: Sequence[Section] = ()) -> list[Chapter]:
    """The opening, the methods, the results, and what follows them."""
    found = Findings(run)
    topics = {
        tr("Patients"): patients,
        tr("Diagnostic performance"): performance,
        tr("Comparison of models"): models,
        tr("Calibration and clinical usefulness"): probabilities,
        tr("Features and their contributions"): features,
        tr("Odds ratios and nomogram"): odds,
        tr("Subgroups"): subgroups,
    }
    results = [*(Section(title, [*write(found)]) for title, write in topics.items()), *added]
    if not run.options["figures"]:
        results = [_without(one, Figure) for one in results]
    blocks = [*blocks_of([Chapter("", results)])]
    made = {block.name for block in blocks if isinstance(block, Table)}
    more = [Section(one.title, [one.methods]) for one in added if one.methods]
    extra = Section("", [block for block in blocks if _is_extra(block)])
    results = [replace(one, blocks=[b for b in one.blocks if not _is_extra(b)]) for one in results]
    draft = tr(
        "This draft states what was run on {date}. Marked passages are for the author to write. "
        "Each table is also in the folder tables."
    ).format(date=run.created[:10])
    opening: list[Block] = [prose(*(result_sentence(found, one) for one in found.tests))]
    opening += [Aside("warning", warning) for warning in run.warnings]
    opening += [*set_notes(run), Aside("author", draft)]
    chapters = [
        Chapter(tr("Main result"), [Section("", opening)]),
        Chapter(tr("Methods"), [*methods(found, made), *more]),
        Chapter(tr("Results"), [one for one in results if one.blocks]),
        Chapter(tr("Supplementary figures"), [_without(extra, Table)]),
        Chapter(tr("Supplementary tables"), [_without(extra, Figure)], wide=True),
        Chapter(tr("Checklists"), checklists(found, made), wide=True),
    ]
    return numbered([one for one in chapters if any(blocks_of([one]))])


def _is_extra(block: Block) -> bool:
    return isinstance(block, Table | Figure) and block.place is Place.SUPPLEMENT


def _without(section: Section, kind: type) -> Section:
    return replace(section, blocks=[one for one in section.blocks if not isinstance(one, kind)])
