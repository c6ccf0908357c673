"""A running engine: commands go in, and every wait for an answer has a time limit."""

import contextlib
import os
import queue
import subprocess
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from typing import IO

from sparring.core import children
from sparring.core.validation import brief

_LONGEST_LINE, _MOST_LINES = 4096, 1000


class EngineError(Exception):
    """What the engine did wrong."""


class Connection:
    def __init__(self, arguments: list[str], time_limit: float) -> None:
        try:
            pipe = subprocess.PIPE
            # In a session of its own, so that Ctrl-C reaches only us, and we end it in order.
            process = subprocess.Popen(
                arguments, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise EngineError(f"cannot be started ({getattr(error, 'strerror', error)})") from None
        self.parent = os.getpid()
        children.adopt(process)
        self._process, self._time_limit = process, time_limit
        self.close = weakref.finalize(self, children.end_if_ours, process)
        self._lines, self._errors = queue.SimpleQueue[str | None](), deque[str | None](maxlen=6)
        lines, self._has_answered = self._lines, False

        def hear(line: str | None) -> None:
            if line is None or lines.qsize() <= 2 * _MOST_LINES:  # A flood must not fill memory.
                lines.put(line)

        _listen(process.stdout, hear)
        self._listener = _listen(process.stderr, self._errors.append)

    def ask(self, command: str) -> str:
        """An answer runs from `=` to a blank line. A banner may come before the first."""
        assert self._process.stdin
        with contextlib.suppress(OSError):  # If it has died, reading says so.
            self._process.stdin.write(f"{command}\n".encode())
            self._process.stdin.flush()
        deadline, answer, noise = time.monotonic() + self._time_limit, list[str](), ""
        for _ in range(_MOST_LINES):
            try:
                line = self._lines.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                said = f", having said {brief(noise)}" if noise else ""
                raise EngineError(
                    f"did not answer {command!r} within {self._time_limit:g} s{said}"
                ) from None
            if line is None:
                self.close()
                raise EngineError(f"ended with status {self._process.returncode} at {command!r}")
            if answer and not line:
                if answer[0][0] == "?":
                    raise EngineError(f"refused {command!r}: {brief(' '.join(answer))}")
                self._has_answered = True
                return " ".join(answer)[1:].strip()
            if answer or line.startswith(("=", "?")):
                answer.append(line)
            elif line and self._has_answered:
                raise EngineError(f"answered {command!r} with {brief(line)}, which is not GTP")
            noise = line or noise
        raise EngineError(f"answered {command!r} with endless talk, such as {brief(noise)}")

    def last_words(self) -> str:
        """The end of its stderr, once it is closed."""
        self._listener.join(1)
        return " | ".join(filter(None, list(self._errors)))[-400:]


def _listen(pipe: IO[bytes] | None, hear: Callable[[str | None], object]) -> threading.Thread:
    def listen() -> None:
        assert pipe
        with pipe:
            while line := pipe.readline(_LONGEST_LINE):
                hear(line.decode(errors="replace").strip())
        hear(None)

    thread = threading.Thread(target=listen, daemon=True)
    thread.start()
    return thread
