"""The `sparring` command."""

import re
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer
from numba.core import event

import sparring
from sparring.benchmarks.reports.display import printable
from sparring.cli import bench, grade, listing, match, play, solve, train, watch
from sparring.cli.common import INTERRUPTED, USER_ERROR
from sparring.core.errors import SparringError

_DIAGRAM = re.compile(r"-[-.*xobw]{3}(?:[-.*xobw]|\s|$)", re.IGNORECASE)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in (
    bench.bench,
    match.match,
    grade.grade,
    solve.solve,
    train.train,
    play.play,
    watch.watch,
):
    app.command()(_command)
app.command("list")(listing.list_all)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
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
    try:
        with event.install_listener("numba:compile", _CompileNotice()):
            status = app(arguments, prog_name="sparring", standalone_mode=False)
    except (SparringError, typer.TyperException) as error:
        message = str(error) if isinstance(error, SparringError) else error.format_message()
        print(f"error: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
        status = USER_ERROR
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    sys.exit(status or 0)
