"""`file.py:name` and `package.module:name`, and loaders: `file.py:load:path=a.pt,width=64`."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparring.agents.agent import Agent, Wrapper, renamed
from sparring.core.errors import PolicyError, SparringError
from sparring.core.loading import load_attribute
from sparring.core.validation import brief
from sparring.envs.game import Game


class Imported(Wrapper):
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
        if source.endswith(".py"):
            source = str(Path(source).expanduser().resolve())
        self.origin, self._adopt = (source, attribute, options), adopt
        found = load_attribute(source, attribute)
        if options is not None:
            if not callable(found):
                raise SparringError(f"{name} gives options to {brief(found)}, which is no function")
            found = _load(found, tuple(options.items()), tuple(map(_stamp, options.values())))
        elif _takes_under_two_arguments(found):
            raise PolicyError(
                f"{name} does not take an observation and a mask. If it is a loader, give its "
                f"options, as in {name}:path=FILE, or end its name with a colon if it has none"
            )
        try:
            super().__init__(renamed(adopt(game, found), name))
        except SparringError as error:
            raise SparringError(f"{name}: {error}") from None

    def __reduce__(self) -> Any:
        return (
            Imported,
            (self.game, self._adopt, self.name, *self.origin),
            {"spec": self.spec},
        )


def _takes_under_two_arguments(found: object) -> bool:
    try:
        if inspect.isfunction(found) or inspect.isclass(found):
            inspect.signature(found, follow_wrapped=False).bind_partial(None, None)
    except (TypeError, ValueError):
        return True
    return False


@functools.lru_cache(maxsize=16, typed=True)
def _load(loader: Callable[..., Any], options: tuple[tuple[str, Any], ...], _: object) -> Any:
    """Once in each process, unless a file that it is given has changed."""
    try:
        return loader(**dict(options))
    except (Exception, SystemExit) as error:
        name = getattr(loader, "__name__", "the loader")
        raise SparringError(f"{name} raised {brief(error)}") from error


def _stamp(written: Any) -> object:
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        path = Path(str(written)).expanduser().resolve()
        parts = [path, *path.rglob("*")]
        return path, *((part.stat().st_mtime_ns, part.stat().st_size) for part in parts)
    return repr(written)
