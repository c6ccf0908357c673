"""The `sparring` command."""

import atexit
import contextlib
import errno
import gc
import inspect
import io
import os
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from numba.core import event

import sparring
from sparring.benchmarks.report.display import printable
from sparring.cli import compiling, listing, matches, perfect_play, play, serve, train
from sparring.cli.arguments import with_groups
from sparring.core import subprocesses
from sparring.core.errors import PolicyError, SparringError
from sparring.core.interrupts import guarded

USER_ERROR, CLOSED_PIPE = 2, 141
_TRACEBACK = "--traceback"
STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_DIAGRAM = re.compile(r"-[-.*xobw]{3}(?:[-.*xobw]|\s|$)", re.IGNORECASE)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in (
    matches.bench,
    matches.match,
    matches.rate,
    matches.compare,
    matches.tournament,
    perfect_play.grade,
    perfect_play.exploit,
    perfect_play.review,
    perfect_play.solve,
    train.train,
    play.play,
    play.watch,
    play.gtp,
    serve.serve,
    listing.list_all,
    compiling.compile_all,
):
    # Left to itself, Typer would cut a long summary short.
    _summary = (inspect.getdoc(_command) or "").partition("\n\n")[0]
    app.command(_command.__name__.removesuffix("_all"), short_help=_summary)(with_groups(_command))


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    _: Annotated[
        bool, typer.Option(_TRACEBACK, help="With any command: show where an error arose.")
    ] = False,
) -> None:
    """Train, benchmark and grade agents for Race to 21 and Reversegam (Othello)."""
    if version or context.invoked_subcommand is None:
        print(f"sparring {sparring.__version__}" if version else context.get_help())
        raise typer.Exit


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            print("Compiling for this machine; later runs will use the cache.", file=sys.stderr)

    def on_end(self, _: Any) -> None: ...


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # A space keeps an OBF line that begins with empty squares from being read as an option.
    arguments = [
        f" {word}" if _DIAGRAM.match(word) else word
        for word in (sys.argv[1:] if arguments is None else arguments)
    ]
    if sys.stdout is None:
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # Collecting Numba's objects at exit would take 0.3 s.
    with guarded(*STOPS) as guard:
        status = _run(arguments)
        subprocesses.end_all()
        status = 128 + guard.signal if guard.signal and status else status
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    """Run a command and return its exit status.

    Typer's own `main` is not used, because it takes any EOFError for the user's wish to leave.
    """
    command, shows_traceback = typer.main.get_command(app), _TRACEBACK in arguments
    arguments = [word for word in arguments if word != _TRACEBACK]
    try:
        with (
            event.install_listener("numba:compile", _CompileNotice()),
            command.make_context("sparring", arguments) as context,
        ):
            status = command.invoke(context)
        sys.stdout.flush()
        return int(status or 0)
    except typer.Exit as leaving:
        return leaving.exit_code
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except typer.TyperException as error:
        return _report_error(error.format_message(), error)
    except SparringError as error:
        if shows_traceback:
            traceback.print_exception(error)
        elif isinstance(error, PolicyError) and error.__cause__:
            error.add_note(f"Add {_TRACEBACK} to see where.")
        return _report_error(str(error), error)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EIO, errno.EBADF):
            raise
        if isinstance(error, BrokenPipeError):  # As in `... | head`.
            return CLOSED_PIPE
        return _report_error(f"cannot print: {error.strerror}", error)
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _report_error(message: str, error: BaseException) -> int:
    notes = getattr(error, "__notes__", [])
    line = " ".join([message.rstrip(".") + "." if notes else message, *notes])
    with contextlib.suppress(OSError):
        print(f"error: {printable(' '.join(line.splitlines()))}", file=sys.stderr)
    return USER_ERROR
