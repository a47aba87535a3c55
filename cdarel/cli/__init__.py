"""The `cdarel` command: it parses, calls and prints."""

import signal
import sys
import threading
import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from cdarel.cli.arguments.parser import build_parser
from cdarel.cli.outlets import Outlet
from cdarel.support.errors import CdarelError, CdarelWarning

_FAILURE, _MISTAKE, _INTERRUPTED, _READER_LEFT = 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command inside another program, and return its status."""
    return _execute(build_parser().parse_args(arguments))


def run() -> None:
    """The entry point of a process that ends with the command."""
    results, notices = Outlet(sys.stdout), Outlet(sys.stderr)
    wants_notices = sys.stderr is not None
    sys.stdout, sys.stderr = results.text(), notices.text()
    sys.unraisablehook = _repeat_interrupt
    try:
        options = build_parser().parse_args()
        # Files that were asked for are written even if nobody reads along.
        results.raises = not getattr(options, "out", None)
        status = _execute(options, results)
    except SystemExit as request:  # after --help, or a mistake in the arguments
        status = int(request.code or 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # from here on, Ctrl-C prints no traceback
    failure = results.failure or (notices.failure if wants_notices else None)
    if isinstance(failure, BrokenPipeError):
        status = status or _READER_LEFT
    elif failure:
        status = status or _stop(f"The output is incomplete: {failure.strerror}.", _FAILURE)
    sys.exit(status)


def _execute(options: Namespace, results: Outlet | None = None) -> int:
    """A failure of `results` is left to the caller."""
    try:
        with warnings.catch_warnings():
            # Each command prints these among its notices.
            warnings.simplefilter("ignore", CdarelWarning)
            import_module(f"cdarel.cli.commands.{options.command}").execute(options)
    except CdarelError as error:
        return _stop(str(error), _MISTAKE)
    except KeyboardInterrupt:
        return _stop("interrupted.", _INTERRUPTED)
    except MemoryError:
        return _stop("Out of memory. Free some, or make the job smaller.", _FAILURE)
    except OSError as error:
        if not (results and error is results.failure):
            return _stop(f"The system refused: {error}.", _FAILURE)
    return 0


def _stop(message: str, status: int) -> int:
    print("cdarel:", "".join(c if c.isprintable() else " " for c in message), file=sys.stderr)
    return status


def _repeat_interrupt(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, so it is sent again a moment later."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(unraisable)
