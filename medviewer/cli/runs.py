"""medviewer runs"""

import argparse
import json

from medviewer.base.text import DISCLAIMER, tr
from medviewer.cli.console import print_message, print_result, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "runs", nargs="*", metavar="RUN", help=tr("folders or names of models to show side by side")
    )
    add("--json", action="store_true", help=tr("print one JSON object for each run"))


def run(args: argparse.Namespace) -> int:
    from medviewer.analyses.performance import figures_text
    from medviewer.learning.builder.runs import compare_runs, list_runs
    from medviewer.learning.builder.stored import load_run
    from medviewer.learning.builder.summary import set_summaries
    from medviewer.learning.outputs import jsonable
    from medviewer.models.catalog import find_model

    listed = [] if args.runs else list_runs()
    folders = [find_model(name).folder for name in args.runs] + [one.folder for one in listed]
    if args.json:
        for folder, one in zip(folders, map(load_run, folders), strict=True):
            sets = set_summaries(one)
            record = {"folder": folder, "name": one.name, "created": one.created}
            record |= {"classes": one.classes, "headline": one.headline}
            record["sets"] = {own.key: sets[own.key] | {"uses": own.uses} for own in one.sets}
            print_result(json.dumps(jsonable(record | {"disclaimer": DISCLAIMER})))
        return 0
    if args.runs:
        header, rows = compare_runs(list(map(load_run, folders)))
    else:
        header = [tr("Built"), tr("Model"), tr("Set"), "", tr("Folder")]
        rows = [
            [x.created[:10], x.name, x.set_title, figures_text(x.metrics), str(x.folder)]
            for x in listed
        ]
    print_table(header, rows)
    print_message(tr(DISCLAIMER))
    return 0
