"""medviewer pacs send, and medviewer pacs outbox"""

import argparse
from pathlib import Path

from medviewer.base.errors import InputError, MedviewerError, UsageError
from medviewer.base.text import tr
from medviewer.cli.console import (
    print_failure,
    print_json,
    print_message,
    print_table,
    show_progress,
)
from medviewer.exchange.pacs.outbox import deliver, discard, post, waiting
from medviewer.exchange.pacs.send import Sent, send_files
from medviewer.exchange.pacs.settings import Server
from medviewer.formats.images.opening import file_kind
from medviewer.formats.images.scan import image_files


def send(server: Server, args: argparse.Namespace) -> int:
    found, named = list(image_files(args.paths)), set(args.paths)
    files = [path for path in found if path in named or not _is_other_image(path)]
    if len(files) < len(found):
        text = tr("Pictures and videos left out, since they are not DICOM: {count}")
        print_message(text.format(count=len(found) - len(files)))
    if not files:
        raise MedviewerError(tr("There is nothing to send."))

    def show(sent: Sent) -> None:
        if sent.error:
            print_failure(sent.file, InputError(sent.file, sent.error), args.json)
        elif args.json:
            print_json({"file": str(sent.file), "warnings": [sent.warning] * bool(sent.warning)})
        if sent.warning:
            print_message(f"{sent.file}: {sent.warning}")

    outcomes = send_files(server, files, show_progress, on_sent=show)
    stored = sum(not one.error for one in outcomes)
    text = tr("{server} stored {count} of {total} files.")
    print_message(text.format(server=server.label, count=stored, total=len(outcomes)))
    if args.outbox and (left := [x.file for x in outcomes if x.error and not x.is_unfit]):
        post(server, left, left[0].name)
        print_message(tr("The rest waits in the outbox. Retry with: medviewer pacs outbox --send"))
    return int(stored < len(outcomes))


def outbox(args: argparse.Namespace) -> int:
    if args.remove:
        if not (parcel := next((one for one in waiting() if one.id == args.remove), None)):
            raise UsageError(tr("Nothing in the outbox has the id {id}.").format(id=args.remove))
        discard(parcel)
    parcels = waiting()
    if args.send:
        parcels = [deliver(parcel, show_progress) for parcel in parcels]
    for parcel in parcels:
        for warning in parcel.warnings:
            print_message(f"{parcel.label}: {warning}")
    rows = [
        (x.id, x.posted[:16].replace("T", " "), x.server.label, x.label, str(len(x.files)), x.error)
        for x in parcels
        if not x.done
    ]
    if rows:
        print_table(("ID", tr("Date"), tr("Server"), tr("Name"), tr("Files"), tr("Error")), rows)
    else:
        print_message(tr("The outbox is empty."))
    return int(args.send and bool(rows))


def _is_other_image(path: Path) -> bool:
    """By its content. What cannot be told is tried, so that its fault is named."""
    try:
        return file_kind(path) != "DICOM"
    except InputError:
        return False
