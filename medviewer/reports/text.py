"""A report as plain text, for a hospital's own system."""

from collections.abc import Iterable

from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.finding import Fact
from medviewer.reports.content import Report, known


def report_text(report: Report) -> str:
    head = [report.letterhead.name, report.title, tr(DISCLAIMER)]
    blocks = [head + _lines(known(Fact(tr("Full name"), report.patient_name), *report.patient))]
    titled = [(title, [text]) for title, text in report.prose() if text]
    for section in report.sections:
        rows = ["\t".join(row) for row in section.table]
        titled.append((section.title, rows + _lines(section.facts)))
    titled.append((tr("Warnings"), list(report.warnings)))
    titled.append((tr("Models and their limits"), _lines(report.models)))
    blocks += [[title, *lines] for title, lines in titled if lines]
    signature = report.signature() if report.signed else (Fact(tr("Not signed"), ""),)
    blocks.append(_lines(signature))
    return "\n\n".join("\n".join(filter(None, block)) for block in blocks) + "\n"


def fact_text(fact: Fact) -> str:
    if fact.name and fact.text:
        return tr("{name}: {text}").format(name=fact.name, text=fact.text)
    return fact.name or fact.text


def _lines(facts: Iterable[Fact]) -> list[str]:
    return list(map(fact_text, facts))
