"""medviewer train"""

import argparse
from dataclasses import fields, replace
from pathlib import Path

from medviewer.analyses.performance import figures_text
from medviewer.analyses.registry import TASKS
from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.cli.console import print_message, print_result, show_progress
from medviewer.cli.evaluate import add_classes, add_settings, count, print_metrics, reclaim_sources
from medviewer.learning.recipes import BUILDER_RECIPES, RECIPES, Training, command_line, run_recipe

_OF_A_REQUEST = {"recipe", *(item.name for item in fields(Training))} - {"out", "jobs", "command"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", nargs="?", metavar="RECIPE", help=tr("what to train; see --list"))
    add(
        "sources",
        nargs="*",
        type=Path,
        metavar="MANIFEST",
        help=tr("a CSV or xlsx manifest, a COCO file, or a folder of outlined images"),
    )
    add("--list", action="store_true", help=tr("show the recipes"))
    add("--out", type=Path, metavar="DIR", help=tr("the folder for the model and its figures"))
    add("--task", choices=TASKS, default="", help=tr("the analysis that the model is for"))
    add("--name", default="", help=tr("the model's name"))
    add_classes(parser)
    for flag, metavar, text in (
        ("--classes", "LABEL", tr("more than two classes, the disease first; A+B joins labels")),
        ("--subgroups", "COLUMN", tr("columns to report by, or size; age=40,60 gives the cuts")),
    ):
        add(flag, nargs="+", action="extend", default=[], metavar=metavar, help=text)
    add(
        "--hold-out",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help=tr("test on these patients only: hospital=B, date=2023-01..2023-12, source=NAME"),
    )
    add("--repeat", type=Path, metavar="RUN", help=tr("build again as an earlier run was built"))
    add(
        "--clinical",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help=tr("columns of the manifest to use as inputs"),
    )
    add("--seed", type=_seed, default=0, help=tr("the same seed gives the same split and numbers"))
    add("--epochs", type=count, metavar="N", help=tr("passes over the data, for a network"))
    add("--jobs", type=count, metavar="N", help=tr("processes to use (default: all cores)"))
    add("--from", dest="start_from", metavar="MODEL", help=tr("a model to fine-tune"))
    add_settings(parser, tr("a setting of the recipe; may be repeated"))


def run(args: argparse.Namespace) -> int:
    if args.list:
        width = max(map(len, RECIPES)) + 2
        for name, recipe in RECIPES.items():
            print_result(f"{name:<{width}}{tr(recipe.summary)}")
        return 0
    if args.repeat:
        return _repeat(args)
    reclaim_sources(args)
    needs_cases = args.recipe not in RECIPES or RECIPES[args.recipe].needs_cases
    if not (args.recipe and args.out) or (needs_cases and not args.sources):
        raise UsageError(tr("Use: medviewer train RECIPE MANIFEST --out DIR, or --list"))
    training = Training(
        sources=tuple(args.sources),
        out=args.out,
        task=args.task,
        name=args.name,
        positive=tuple(args.positive),
        negative=tuple(args.negative),
        leave_out=tuple(args.leave_out),
        clinical=tuple(args.clinical),
        seed=args.seed,
        epochs=args.epochs,
        jobs=args.jobs,
        start_from=args.start_from,
        settings=dict(args.settings),
        classes=tuple(args.classes),
        hold_out=tuple(args.hold_out),
        subgroups=tuple(args.subgroups),
    )
    training = replace(training, command=command_line(args.recipe, training))
    return _train(args.recipe, training)


def _train(recipe: str, training: Training) -> int:
    from medviewer.learning.outputs import read_metrics

    bundle = run_recipe(recipe, training, show_progress)
    print_message(tr("The model is in {folder}").format(folder=bundle.folder))
    if recipe in BUILDER_RECIPES:
        from medviewer.learning.builder.stored import load_run

        run = load_run(training.out)
        for one in (run.internal, *run.elsewhere):
            figures = figures_text(one.levels["patient"], intervals=True)
            line = tr("{title}: {figures}; patients: {patients}; uses as a test: {uses}")
            counts = {"patients": len(one.patients), "uses": one.uses}
            print_message(line.format(title=one.title, figures=figures, **counts))
    return print_metrics(read_metrics(training.out))


def _repeat(args: argparse.Namespace) -> int:
    from medviewer.learning.builder.runs import repeat_training
    from medviewer.learning.builder.stored import load_run

    given = {name for name, value in vars(args).items() if value and name in _OF_A_REQUEST}
    if given or not args.out:
        raise UsageError(tr("Use: medviewer train --repeat RUN --out DIR"))
    earlier = load_run(args.repeat)
    training = replace(repeat_training(earlier, args.out), jobs=args.jobs)
    status = _train(earlier.recipe, training)
    same = tr("It is the same model as before.")
    other = tr("This model differs from the earlier one: its cases or the program have changed.")
    print_message(same if load_run(args.out).model_version == earlier.model_version else other)
    return status


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(tr("give a whole number from 0 to 2147483647"))
    return int(text)
