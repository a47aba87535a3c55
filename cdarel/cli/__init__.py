"""The `cdarel` command: it parses, calls and prints."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from cdarel.cli.parser import build_parser
from cdarel.support.errors import CdarelError, CdarelWarning

_MISTAKE, _INTERRUPTED, _READER_LEFT = 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            # Each command prints these among its notices.
            warnings.simplefilter("ignore", CdarelWarning)
            import_module(f"cdarel.cli.{options.command}").execute(options)
        sys.stdout.flush()
    except CdarelError as error:
        message = "".join(c if c.isprintable() else " " for c in str(error))
        print(f"cdarel: {message}", file=sys.stderr)
        return _MISTAKE
    except KeyboardInterrupt:
        return _interrupted()
    except BrokenPipeError:
        return _READER_LEFT
    return 0


def _interrupted() -> int:
    print("cdarel: interrupted.", file=sys.stderr, flush=True)
    return _INTERRUPTED


def _leave_on_interrupt(unraisable: Any) -> None:
    """Ctrl-C may land in a callback of the compiler, which would swallow it."""
    if unraisable.exc_type is KeyboardInterrupt:
        os._exit(_interrupted())
    sys.__unraisablehook__(unraisable)


def run() -> None:
    """The entry point of a process that ends with the command."""
    # Importing makes many objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(2_000_000, 10, 10)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.unraisablehook = _leave_on_interrupt
    status = main()
    if "joblib" in sys.modules and status != _READER_LEFT:
        sys.exit(status)  # its workers are stopped on an ordinary exit
    # This skips a slow teardown, and does not wait for refits that Ctrl-C left running.
    sys.stderr.flush()
    os._exit(status)
