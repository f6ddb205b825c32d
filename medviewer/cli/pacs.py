"""medviewer pacs"""

import argparse
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from medviewer.base.errors import UsageError
from medviewer.base.text import iso_date, tr
from medviewer.cli.console import (
    print_json,
    print_message,
    print_result,
    print_table,
    show_progress,
)
from medviewer.exchange.pacs.settings import (
    OWN_TITLE,
    Caller,
    Limits,
    Listening,
    Server,
    Tls,
    host_and_port,
)
from medviewer.exchange.pacs.status import printable


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        own = actions.add_parser(name, help=summary, description=summary)
        own.set_defaults(act=_ACTIONS[name], move=0, sender=[])
        return own

    _add_server(action("echo", tr("test the connection to a server")))
    add = _add_server(action("find", tr("list the exams that a server holds"))).add_argument
    add("--patient-id", default="", metavar="ID")
    add("--name", default="", metavar="N", help=tr("the start of the name, family name first"))
    add("--date", default="", metavar="D", help=tr("a day, a month, a year, or FIRST..LAST"))
    add("--modality", default="", metavar="M", help=tr("such as US, or CR,DX"))
    add("--accession", default="", metavar="NUMBER")
    add("--json", action="store_true", help=tr("print one JSON object for each exam"))
    add = _add_server(action("get", tr("fetch exams into a folder"))).add_argument
    add("--study", required=True, nargs="+", action="extend", metavar="UID")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--move", type=int, default=0, metavar="PORT", help=tr("use C-MOVE, to this port of ours"))
    add(
        "--sender",
        action="append",
        default=[],
        metavar="AE",
        help=tr("another title under which the server sends for C-MOVE"),
    )
    add = _add_server(action("send", tr("send DICOM files to a server"))).add_argument
    add("paths", nargs="+", type=Path, metavar="PATH")
    add("--outbox", action="store_true", help=tr("keep what could not be sent in the outbox"))
    add("--json", action="store_true", help=tr("print one JSON object for each file"))
    add = action("outbox", tr("list what waits to be sent")).add_argument
    add("--send", action="store_true", help=tr("try to send it all now"))
    add("--remove", metavar="ID", help=tr("give up sending this one"))
    add = _add_tls(action("listen", tr("receive images from named scanners"))).add_argument
    add("--port", type=int, required=True, metavar="N")
    add(
        "--allow",
        required=True,
        nargs="+",
        action="extend",
        metavar="AE",
        help=tr("who may send: AE@ADDRESS, or a bare AE for a program on this computer"),
    )
    add("--out", type=Path, required=True, metavar="DIR")
    add(
        "--bind",
        default="",
        metavar="ADDRESS",
        help=tr("listen on this address (0.0.0.0 for all), and take a bare AE from anywhere"),
    )
    add(
        "--max-size",
        type=float,
        default=Limits.image_bytes / 2**20,
        metavar="MB",
        help=tr("the largest image to take (default: 4096)"),
    )


def run(args: argparse.Namespace) -> int:
    return args.act(args)


def _add_server(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add("address", metavar="HOST:PORT")
    add("--called", required=True, metavar="AE", help=tr("the server's AE title"))
    add("--calling", default=OWN_TITLE, metavar="AE", help=tr("ours (default: MEDVIEWER)"))
    add(
        "--timeout",
        type=float,
        default=Server.timeout_s,
        metavar="SECONDS",
        help=tr("how long the server may stay silent (default: 30)"),
    )
    return _add_tls(parser)


def _add_tls(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add("--tls", action="store_true", help=tr("encrypt; each of the next three implies it"))
    add("--ca", default="", metavar="FILE", help=tr("who vouches for the other side's certificate"))
    add("--cert", default="", metavar="FILE", help=tr("this computer's certificate"))
    add("--key", default="", metavar="FILE", help=tr("its private key"))
    return parser


def _tls(args: argparse.Namespace) -> Tls | None:
    paths = [name and str(Path(name).absolute()) for name in (args.ca, args.cert, args.key)]
    return Tls(*paths) if args.tls or any(paths) else None


def _server(args: argparse.Namespace) -> Server:
    return Server(
        *host_and_port(args.address),
        args.called,
        args.calling,
        move_port=args.move,
        senders=tuple(args.sender),
        tls=_tls(args),
        timeout_s=args.timeout,
    )


def _echo(args: argparse.Namespace) -> int:
    from medviewer.exchange.pacs.find import echo

    echo(server := _server(args))
    print_result(tr("{server} answers.").format(server=server.label))
    return 0


def _find(args: argparse.Namespace) -> int:
    from medviewer.exchange.pacs.find import find_studies
    from medviewer.exchange.pacs.query import Query

    query = Query(args.patient_id, args.name, args.date, args.modality, args.accession)
    found = find_studies(_server(args), query)
    rows = []
    for study in found.studies:
        if args.json:
            print_json(
                {
                    "patient_id": study.patient_id,
                    "patient_name": study.patient_name,
                    "study_uid": study.uid,
                    "date": iso_date(study.date) or None,
                    "modalities": study.modalities,
                    "accession": study.accession,
                    "description": study.description,
                    "images": study.images,
                }
            )
        else:
            who = iso_date(study.date), study.patient_id, study.subject.display_name
            what = " ".join(study.modalities), study.accession, str(study.images or ""), study.uid
            rows.append(list(map(printable, who + what)))
    if rows:
        header = tr("Date"), tr("Patient ID"), tr("Patient"), tr("Modality"), tr("Accession number")
        print_table([*header, tr("Images"), "Study Instance UID"], rows)
    for warning in (*found.warnings, *([] if found.studies else [tr("No exam was found.")])):
        print_message(warning)
    return 0


def _get(args: argparse.Namespace) -> int:
    from medviewer.exchange.pacs.fetch import fetch_study
    from medviewer.exchange.pacs.settings import PacsError

    server, failed = _server(args), False
    for study_uid in args.study:
        try:
            fetched = fetch_study(server, study_uid, args.out, show_progress)
        except (PacsError, UsageError) as error:
            print_message(f"{study_uid}: {error}")
            failed = True
            continue
        for warning in fetched.warnings:
            print_message(warning)
        text = tr("Images fetched: {count}, of which new: {new}")
        print_message(text.format(count=len(fetched.files), new=fetched.new))
        print_result(str(fetched.folder))
    return int(failed)


def _send(args: argparse.Namespace) -> int:
    from medviewer.cli.archives import run_on_archives
    from medviewer.cli.pacs_send import send

    server = _server(args)
    return run_on_archives(lambda given: send(server, given), args)


def _outbox(args: argparse.Namespace) -> int:
    from medviewer.cli.pacs_send import outbox

    return outbox(args)


def _listen(args: argparse.Namespace) -> int:
    from medviewer.exchange.pacs.listener import Listener
    from medviewer.exchange.pacs.shelf import Arrived, twin_warning

    if not 0 < args.max_size < 2**20:
        raise UsageError(tr("--max-size must be a number of megabytes above 0"))
    callers = tuple(Caller.parse(one) for text in args.allow for one in text.split(","))
    limits = Limits(image_bytes=int(args.max_size * 2**20))
    listening = Listening(args.port, callers, args.out, args.bind, _tls(args), limits)
    # A sender must not wait for a console, which on Windows a click is enough to hold up.
    lines: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def show(arrived: Arrived) -> None:
        if arrived.is_new:
            lines.put(partial(print_result, str(arrived.path)))
        if arrived.is_twin:
            log(twin_warning(arrived))

    def log(text: str) -> None:
        lines.put(partial(print_message, f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}"))

    if threading.current_thread() is threading.main_thread():
        # A script's background job starts with SIGINT ignored.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Listener(listening, show, log) as listener:
        text = tr("Listening on {address}, port {port}, for {callers}. Ctrl+C stops.")
        names = ", ".join(map(str, callers))
        print_message(text.format(address=listening.address, port=listener.port, callers=names))
        if not args.bind and (bare := next((x for x in callers if not x.address), None)):
            text = tr(
                "{title} can send only from this computer. For a scanner, add its address, as in "
                "--allow {title}@192.168.1.20"
            )
            print_message(text.format(title=bare.title))
        while True:
            with suppress(Empty):
                lines.get(timeout=0.2)()  # On Windows, Ctrl+C does not end an endless wait.
    while not lines.empty():
        lines.get()()
    return 0


_ACTIONS = {
    "echo": _echo,
    "find": _find,
    "get": _get,
    "send": _send,
    "outbox": _outbox,
    "listen": _listen,
}
