"""medviewer readers"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from medviewer.base.errors import InputError, UsageError
from medviewer.base.text import DISCLAIMER, tr
from medviewer.cli.console import print_message, print_result, print_table, show_progress


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        own = actions.add_parser(name, help=summary, description=summary)
        own.add_argument("subject", metavar="RUN", help=tr("the folder or name of a built model"))
        own.set_defaults(act=_ACTIONS[name])
        return own

    add = action("pack", tr("write each reader the package of the round that is due")).add_argument
    add("--out", type=Path, required=True, metavar="DIR")
    add("--readers", nargs="+", default=[], metavar="NAME", help=tr("default: those named before"))
    add("--from", dest="set_key", default="", metavar="SET", help=tr("test, nested, external-1, …"))
    add("--cases", type=int, default=0, metavar="N", help=tr("draw only so many patients"))
    add("--seed", type=int, default=0)
    add = action("merge", tr("take in readers' answers, and renew the paper")).add_argument
    add("paths", nargs="+", type=Path, metavar="X.mvanswers")
    add = action("results", tr("print the readers' figures")).add_argument
    add("--json", action="store_true", help=tr("print one JSON object for each reader study"))


def run(args: argparse.Namespace) -> int:
    from medviewer.models.catalog import find_model

    return args.act(find_model(args.subject).folder, args)


def _pack(folder: Path, args: argparse.Namespace) -> int:
    from medviewer.learning.readers.travel import pack_readings

    if min(args.cases, args.seed) < 0:
        raise UsageError(tr("--cases and --seed cannot be negative"))
    design = args.readers, args.set_key, args.cases, args.seed
    packages = pack_readings(folder, args.out, *design, show_progress)
    for path in packages:
        print_result(str(path))
    if not packages:
        print_message(tr("Both rounds of these readers are in."))
    return 0


def _merge(folder: Path, args: argparse.Namespace) -> int:
    from medviewer.learning.readers.travel import merge_answers

    merged = merge_answers(folder, args.paths, show_progress)
    for line in merged.lines:
        print_result(line)
    for problem in merged.problems:
        print_message(str(problem))
    return int(bool(merged.problems))


def _results(folder: Path, args: argparse.Namespace) -> int:
    from medviewer.learning.builder.stored import load_run
    from medviewer.learning.outputs import jsonable
    from medviewer.learning.paper.readers import reader_sentences, reader_tables
    from medviewer.learning.readers.figures import figures_of
    from medviewer.learning.readers.stored import reader_studies
    from medviewer.study.reading import ROUNDS

    if not (studies := reader_studies(load_run(folder), folder)):
        raise InputError(folder, tr("has no reader study"))
    for study, found in zip(studies, map(figures_of, studies), strict=True):
        due = {reader: one for reader in study.readers if (one := study.due(reader))}
        if args.json:
            record = {"set": study.set_key, "classes": study.classes, "n": len(study.cases)}
            record |= {"model": found.model, "readers": found.readers, "mean": found.means}
            record["kappa"] = {key: one and one._asdict() for key, one in found.kappas.items()}
            record |= {"tests": list(map(asdict, found.tests)), "due": due}
            print_result(json.dumps(jsonable(record | {"disclaimer": DISCLAIMER})))
            continue
        print_result("\n".join([study.set_title, *reader_sentences(found)]))
        for table in reader_tables(study, found):
            print_result(f"\n{table.title}")
            print_table(table.header, table.printed)
        for reader, round_ in due.items():
            text = tr("{reader}: the round “{round}” is due.")
            print_result(text.format(reader=reader, round=tr(ROUNDS[round_])))
        print_message(tr(DISCLAIMER))
    return 0


_ACTIONS = {"pack": _pack, "merge": _merge, "results": _results}
