"""`file.py:name` and `package.module:name`, and loaders: `file.py:load:path=a.pt,width=64`."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparring.agents.agent import Agent, renamed
from sparring.core.errors import SparringError
from sparring.core.keys import Keys
from sparring.core.loading import load_attribute
from sparring.core.validation import brief
from sparring.envs.arrays import Actions, Floats, Positions
from sparring.envs.game import Game
from sparring.envs.histories import Histories


class Imported(Agent):
    """Workers import it again for themselves. `adopt` makes an agent of what is found."""

    def __init__(
        self,
        game: Game,
        adopt: Callable[[Game, object], Agent],
        name: str,
        source: str,
        attribute: str,
        options: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(game)
        if source.endswith(".py"):
            source = str(Path(source).expanduser().resolve())
        self.name, self.origin, self._adopt = name, (source, attribute, options), adopt
        found = load_attribute(source, attribute)
        if options is not None:
            if not callable(found):
                raise SparringError(f"{name} gives options to {brief(found)}, which is no function")
            found = _load(found, tuple(options.items()), tuple(map(_stamp, options.values())))
        try:
            self._agent = renamed(adopt(game, found), name)
        except SparringError as error:
            raise SparringError(f"{name}: {error}") from None
        self.batch_size, self.usual_games = self._agent.batch_size, self._agent.usual_games
        self.needs_history = self._agent.needs_history

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self._agent.act(positions, keys, histories)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        return self._agent.action_probabilities(positions)

    def close(self) -> None:
        self._agent.close()

    def __reduce__(self) -> Any:
        return (
            Imported,
            (self.game, self._adopt, self.name, *self.origin),
            {"identity": self.identity},
        )


@functools.lru_cache(maxsize=16, typed=True)
def _load(loader: Callable[..., Any], options: tuple[tuple[str, Any], ...], _: object) -> Any:
    """Once in each process, unless a file that it is given has changed."""
    try:
        return loader(**{name: _unquoted(value) for name, value in options})
    except (Exception, SystemExit) as error:
        name = getattr(loader, "__name__", "the loader")
        raise SparringError(f"{name} raised {brief(error)}") from error


def _unquoted(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    is_quoted = len(written) > 1 and written[0] == written[-1] in "'\""
    return written[1:-1] if is_quoted else written


def _stamp(written: Any) -> object:
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        path = Path(str(_unquoted(written))).expanduser().resolve()
        parts = [path, *(path.iterdir() if path.is_dir() else [])]
        return path, *((part.stat().st_mtime_ns, part.stat().st_size) for part in parts)
    return repr(written)
