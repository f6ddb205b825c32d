"""medviewer evaluate"""

import argparse
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from medviewer.base.errors import UsageError
from medviewer.base.text import DISCLAIMER, tr
from medviewer.cli.console import print_message, print_result, show_progress

_HEADLINES = (
    "auc",
    "auc_given_boxes",
    "accuracy",
    "sensitivity",
    "specificity",
    "ap50",
    "first_box_hits",
    "false_boxes_per_frame",
    "false_boxes_per_normal_frame",
    "dice",
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="MODEL", help=tr("a model's folder or name, or a task's whole pipeline"))
    add("sources", nargs="*", type=Path, metavar="MANIFEST", help=tr("the labelled cases"))
    add("--out", type=Path, required=True, metavar="DIR", help=tr("the folder for the figures"))
    add(
        "--split",
        choices=("train", "val", "test", "all"),
        help=tr("the rows to use (default: test if there is such a split, else all)"),
    )
    add_classes(parser)
    add(
        "--other-hospital",
        action="store_true",
        help=tr("the patients are others than the model's, even where their ids are the same"),
    )
    add(
        "--model",
        dest="parts",
        action="append",
        default=[],
        metavar="DIR",
        help=tr("with a task: use this model in place of the part of its kind"),
    )
    add_settings(
        parser, tr("table=FILE for a folder's spreadsheet, or a column's name, as in train")
    )
    add("--jobs", type=count, metavar="N", help=tr("processes to use (default: all cores)"))


def run(args: argparse.Namespace) -> int:
    from medviewer.learning.evaluation.run import evaluate
    from medviewer.learning.uses import reuse_note
    from medviewer.library.classes import Choice

    reclaim_sources(args)
    if not args.sources:
        raise UsageError(tr("Use: medviewer evaluate MODEL MANIFEST --out DIR"))
    metrics = evaluate(
        args.subject,
        args.sources,
        args.out,
        split=args.split,
        choice=Choice(tuple(args.positive), tuple(args.negative), tuple(args.leave_out)),
        other_hospital=args.other_hospital,
        parts=args.parts,
        settings=dict(args.settings),
        jobs=args.jobs,
        progress=show_progress,
    )
    for note in reuse_note(metrics.get("uses", 0)):
        print_message(note)
    if "joined_run_as" in metrics:
        print_message(tr("These cases have joined the model's run and its paper."))
    return print_metrics(metrics)


def add_classes(parser: argparse.ArgumentParser) -> None:
    for flag, text in (
        ("--positive", tr("the labels that mean disease, with their synonyms and grades")),
        ("--negative", tr("the labels that mean its absence (default: every other diagnosis)")),
        ("--leave-out", tr("labels to leave out, besides those such as pending")),
    ):
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="LABEL", help=text
        )


def add_settings(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument(
        "--set",
        dest="settings",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=text,
    )


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(tr("write it as NAME=VALUE"))
    return name.strip(), value.strip()


def reclaim_sources(args: argparse.Namespace) -> None:
    """In ``--positive GIST manifest.csv``, the manifest is no label."""
    for option in ("positive", "negative", "leave_out", "clinical", "classes", "subgroups"):
        words = getattr(args, option, [])
        while len(words) > 1 and (
            os.path.isfile(words[-1]) or (not args.sources and os.path.isdir(words[-1]))  # noqa: PTH112, PTH113
        ):
            args.sources.insert(0, Path(words.pop()))


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(tr("give a whole number from 1"))
    return int(text)


def print_metrics(metrics: Mapping[str, Any]) -> int:
    """Show the main figures and what failed, and return the exit status."""
    for one in metrics.get("labels", ()):
        line = tr("{label}: {side}; patients: {patients}")
        print_message(line.format(side=tr(one["class"]), **one))
    for failure in metrics.get("failed", ()):
        print_message(f"{failure['file']}: {failure['error']}")
    for warning in metrics.get("warnings", ()):
        print_message(warning)
    for name in _HEADLINES:
        if metrics.get(name) is not None:
            interval = metrics.get(f"{name}_ci")
            spread = "  (95% CI {:.3f} to {:.3f})".format(*interval) if interval else ""
            print_result(f"{name:<22} {metrics[name]:.3f}{spread}")
    for name, figures in metrics.get("per_class", {}).items():
        if figures.get("auc_ci"):
            spread = "{:.3f}  (95% CI {:.3f} to {:.3f})".format(figures["auc"], *figures["auc_ci"])
            print_result(f"{'auc ' + name:<22} {spread}")
    print_message(tr(DISCLAIMER))
    return 1 if metrics.get("failed") else 0
