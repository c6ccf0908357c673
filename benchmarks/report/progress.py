"""The progress bar of a long run."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_SHOWN_AFTER_SECONDS = 1.0


@contextlib.contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[float, str], None]]:
    """Yields `update(share done, label)`. Shows only on a terminal, once the run proves long."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda share, label: None
        return
    bar = Progress(
        BarColumn(20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task("", total=1)
    timer = threading.Timer(_SHOWN_AFTER_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda share, label: bar.update(task, completed=share, description=label)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
