"""The command line: one module a command, imported only when it runs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from medviewer.base.errors import CancelledError, MedviewerError, UsageError
from medviewer.base.text import DISCLAIMER, tr, tr_later
from medviewer.base.version import __version__
from medviewer.cli.console import print_message, show_progress
from medviewer.cli.language import start_language
from medviewer.cli.wildcards import expand_wildcards

# The command NAME is medviewer/cli/NAME.py, with configure(parser) and run(args).
COMMANDS = {
    "demo": tr_later("open the window on generated sample cases"),
    "inspect": tr_later("print the size, scale and patient of images"),
    "render": tr_later("save a frame as the viewer first shows it"),
    "analyze": tr_later("run an analysis on images or Pentacam exams"),
    "frames": tr_later("save the best different frames of clips"),
    "features": tr_later("write the radiomics features of each ROI to a table"),
    "convert": tr_later("convert annotations to another format"),
    "train": tr_later("train a model from a manifest"),
    "evaluate": tr_later("measure a model on a manifest"),
    "runs": tr_later("list and compare the model builder's runs"),
    "readers": tr_later("run a reader study: doctors without and with a built model"),
    "report": tr_later("write a PDF report"),
    "limits": tr_later("show or derive the clinic's own limits for small corneas"),
    "study": tr_later("run a study: progress, split, packages, agreement"),
    "pacs": tr_later("search a PACS, fetch and send exams, or receive from a scanner"),
    "deidentify": tr_later("write a de-identified copy for sharing"),
    "doctor": tr_later("check codecs, models, fonts and write access"),
}
_OPEN_ARCHIVES = ("inspect", "analyze", "frames", "features", "convert", "report", "deidentify")
_GROUPS = ("study", "readers", "pacs")
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if getattr(sys, "frozen", False):
        _serve_parent_process(arguments)
    _prepare_streams()
    try:
        with warnings.catch_warnings():
            # These libraries warn of every vendor's quirk, and quote patient data as they do.
            warnings.filterwarnings("ignore", module=r"(pydicom|highdicom|PIL)\b")
            return _run(arguments)
    except SystemExit as stop:  # argparse has printed the help or the mistake.
        return int(stop.code or 0)
    except UsageError as error:
        print_message(f"medviewer: {error}")
        return 2
    except (KeyboardInterrupt, CancelledError):
        print_message(tr("Cancelled"))
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader has seen enough. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except MedviewerError as error:
        print_message(f"medviewer: {error}")
        return 1
    except OSError as error:
        place = error.filename2 or error.filename
        print_message(f"medviewer: {place}: {error.strerror}" if place else f"medviewer: {error}")
        return 1
    finally:
        show_progress.clear()


def _run(arguments: list[str]) -> int:
    if arguments[:1] in (["--version"], ["-V"]):
        print(f"medviewer {__version__}")
        return 0
    start_language()
    if arguments and arguments[0] in COMMANDS:
        name = arguments.pop(0)
        parser = argparse.ArgumentParser(f"medviewer {name}", description=tr(COMMANDS[name]))
    else:
        name, parser = "window", _window_parser()
        _refuse_misspelt_command(arguments)
    command = import_module(f"medviewer.cli.{name}")
    command.configure(parser)
    # Options may stand between a command's other arguments; a group of commands has its own rules.
    parse = parser.parse_args if name in _GROUPS else parser.parse_intermixed_args
    args = parse(arguments)
    expand_wildcards(args)
    if name in _OPEN_ARCHIVES:
        from medviewer.cli.archives import run_on_archives

        return run_on_archives(command.run, args)
    return command.run(args)


def _window_parser() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<12}{tr(text)}" for name, text in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "medviewer",
        description=tr("With no command, open the window."),
        epilog=f"{tr('commands (each has its own --help):')}\n{commands}\n\n{tr(DISCLAIMER)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        conflict_handler="resolve",
    )
    parser.add_argument("--version", "-V", action="version", version=f"medviewer {__version__}")
    return parser


def _refuse_misspelt_command(arguments: list[str]) -> None:
    if arguments and arguments[0].isalpha() and not os.path.exists(arguments[0]):  # noqa: PTH110
        message = tr("{word} is neither a command nor a path. The commands are: {commands}")
        raise UsageError(message.format(word=arguments[0], commands=", ".join(COMMANDS)))


def _prepare_streams() -> None:
    """Pipes on Windows default to a code page that cannot spell every patient's name."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _serve_parent_process(arguments: list[str]) -> None:
    """A packaged program has no Python to start, so its child processes enter here too."""
    import multiprocessing

    from medviewer.formats.dicom.gdcm_child import CHILD_FLAG, serve

    multiprocessing.freeze_support()
    if arguments == [CHILD_FLAG]:
        serve()
        sys.exit()
