"""The file of a language model's replies, so that none is paid for twice.

It is an SQLite database, which survives a kill in mid-write and which many processes can share.
"""

import contextlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from sparring.core import files
from sparring.core.errors import SparringError

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"Spar")
_LOCK_SECONDS = 60


class ReplyCache:
    """Replies by their requests' digests. No connection stays open, so threads can share it."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def checked(self) -> Self:
        """Create the file if it is missing, and refuse one that cannot be a cache."""
        files.check_writable(self.path)
        if files.is_stream(self.path):
            raise SparringError(f"cannot use {self.path} as a cache: it is not a regular file")
        with self._opened():
            return self

    def get(
        self, request: str, ask: Callable[[], object], is_void: Callable[[object], bool]
    ) -> Any:
        """The reply that is stored under this digest. If there is none, `ask` gives one to store.

        If two workers ask at once, both get the one that was stored first, as a later run will.
        A stored reply that `is_void` is replaced.
        """
        query = "SELECT reply FROM replies WHERE request = ?"
        with self._opened() as database:
            (found,) = database.execute(query, [request]).fetchone() or [None]
            if found and not is_void(stored := json.loads(found)):
                return stored
        reply = json.dumps(ask())
        with self._opened() as database:
            database.execute(
                "DELETE FROM replies WHERE request = ? AND reply = ?", [request, found]
            )
            database.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", [request, reply])
            return json.loads(database.execute(query, [request]).fetchone()[0])

    @classmethod
    def holding(cls, replies: Mapping[str, object]) -> "ReplyCache":
        """Write the replies to a new cache in the temporary folder, private to this user."""
        descriptor, name = tempfile.mkstemp(".db", "sparring-replies-")
        os.close(descriptor)
        with (cache := cls(Path(name)))._opened() as database:
            database.execute("BEGIN")
            rows = ((request, json.dumps(reply)) for request, reply in replies.items())
            database.executemany("INSERT INTO replies VALUES (?, ?)", rows)
            database.execute("COMMIT")
        return cache

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        import sqlite3  # Some Pythons are built without it, and only a cache needs it.

        try:
            connection = sqlite3.connect(self.path, timeout=_LOCK_SECONDS, isolation_level=None)
            with contextlib.closing(connection) as database:
                self._prepare(database)
                yield database
        except (sqlite3.Error, ValueError) as error:
            raise SparringError(f"cannot use {self.path} as a cache: {error}") from None

    def _prepare(self, database: Any) -> None:
        """Make the table in a new file, and refuse any file that is not such a cache."""
        mark, version, tables = database.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version, "
            "(SELECT count(*) FROM sqlite_master)"
        ).fetchone()
        if mark == _APPLICATION_ID:
            if version > FORMAT:
                raise ValueError(f"its format is newer than {FORMAT}: upgrade Sparring")
        elif mark or tables or self.path.stat().st_size == 1:  # SQLite ignores a lone byte.
            raise ValueError("it holds something else. Choose another name")
        else:
            database.executescript(f"""
                BEGIN IMMEDIATE;
                CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT NOT NULL);
                PRAGMA application_id = {_APPLICATION_ID};
                PRAGMA user_version = {FORMAT};
                COMMIT;
            """)
