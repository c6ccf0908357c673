"""`Game`: the checked, public face of a game's rules, notation and rendering."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image

from sparring.core.errors import IllegalMoveError, PositionError, SparringError
from sparring.core.jit import kernel
from sparring.core.old_paths import old_names
from sparring.core.validation import array, brief, whole_number
from sparring.envs import rendering
from sparring.envs.arrays import OVER, RESIGN, WAIT, Actions, Position, Positions, any_true
from sparring.envs.custom.interface import Rules
from sparring.envs.custom.rules import CustomRules
from sparring.envs.notation import Notation
from sparring.envs.rendering import Renderer, shade
from sparring.envs.rules import PackedRules
from sparring.envs.spec import GameSpec, resolve
from sparring.envs.state import State, stepped, unwrap, wrap

__all__ = ["Diagram", "Game"]

MAX_OBSERVATION_BYTES = 1 << 30


class Game:
    """A game's rules, as pure functions over a `State`. `sparring.make_game` makes one.

    Its `rules`, `notation`, `renderer` and `spec` are Sparring's own: they check nothing, and may
    change in any release.

    Attributes:
        name: Its name, with any options that are not at their defaults.
        action_count: How many actions there are. They are numbered from 0.
        observation_shape: The shape of one observation.

    Example:
        >>> game = sparring.make_game("reversegam")
        >>> game.action_count, game.observation_shape
        (65, (8, 8, 2))
        >>> game.step(game.init(), [37]) == game.parse("f5")
        True
    """

    def __init__(self, spec: GameSpec, options: Mapping[str, Any] | None = None) -> None:
        if not isinstance(spec, GameSpec):
            raise SparringError("a Game comes from sparring.make_game")
        self.spec, self.options = spec, dict(options or {})
        kind: Any = resolve(spec.rules)
        make_rules: Any = (
            functools.partial(CustomRules, spec.name, kind) if issubclass(kind, Rules) else kind
        )
        self.rules: PackedRules = make_rules(**spec.fixed, **self.options)
        self.notation: Notation = resolve(spec.notation)(self.rules)
        self.renderer: Renderer = resolve(spec.renderer)(self.notation)
        self.name: str = self.rules.name
        self.action_count = self.rules.action_count
        self.observation_shape = self.rules.observation_shape

    def init(self, count: int = 1) -> State:
        """Begin games.

        Args:
            count: How many. More than 1 GiB of observations is refused.

        Returns:
            A state of `count` games at the start.
        """
        return wrap(self, self.rules.start(check_count(self, "count", count, 0)))

    def step(self, state: State, actions: ArrayLike) -> State:
        """Play one action in each game.

        Args:
            state: A state of `n` games.
            actions: `(n,)` integers. A finished game ignores its own.

        Returns:
            The next state.

        Raises:
            IllegalMoveError: If an action is illegal. It names the first such row.
        """
        positions = unwrap(self, state)
        given = array("actions", actions, (len(positions),), "iu")
        checked = given.astype(np.int64)
        _hold_finished(positions, checked)
        step = self.rules.step(positions, checked)
        if any_true(step.forfeits):
            row, last = int(step.forfeits.argmax()), self.action_count - 1
            if not 0 <= given[row] <= last:
                raise SparringError(f"row {row}: action {given[row]} is outside 0 to {last}")
            complaint = self.notation.explain_illegal(positions[row], int(given[row]))
            raise IllegalMoveError(f"row {row}: {complaint}")
        return stepped(self, state, checked, step)

    def parse(self, positions: object) -> State:
        """Read positions.

        Args:
            positions: One text, or a list of `n` positions. Each is a transcript, a line from
                `format`, a list of actions from the start, or a `GameRecord`.

        Returns:
            A state of `n` games.

        Raises:
            PositionError: If one cannot be read, or has an illegal move.
        """
        if isinstance(positions, np.ndarray):
            positions = positions.tolist()
        listed = positions if isinstance(positions, list | tuple | range) else [positions]
        check_count(self, "the count of positions", len(listed), 0)
        records, parsed = self.notation.check(listed, "row {}: ")
        for row, record in enumerate(records):
            if record.forfeit:
                raise PositionError(f"row {row}: a forfeit ends a game, but is not a position")
        return wrap(self, parsed)

    def format(self, state: State) -> list[str]:
        """Write positions.

        Args:
            state: A state of `n` games.

        Returns:
            `n` lines, which `parse` reads.
        """
        return list(map(self.notation.format, unwrap(self, state)))

    def from_observations(self, observations: ArrayLike) -> State:
        """Find the positions that were observed.

        Args:
            observations: `(n, *observation_shape)` zeros and ones, of any type.

        Returns:
            A state of `n` games. An observation does not say whose turn it is, so it is player 0's.

        Raises:
            PositionError: If no position has one of the observations.
        """
        given = array("observations", observations, (None, *self.observation_shape), "biuf")
        positions = self.rules.from_observations((given != 0).view(np.int8))
        seen = self.rules.observe(positions)
        if any_true(wrong := seen.observations != given):
            row = wrong.nonzero()[0][0]
            raise PositionError(f"row {row}: no position of {self.name} has this observation")
        return wrap(self, positions, seen=seen)

    def augment(
        self, observations: ArrayLike, policies: ArrayLike
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Copy training examples under each of the board's `k` symmetries.

        Args:
            observations: `(n, *observation_shape)`.
            policies: `(n, action_count)` probabilities, values or masks.

        Returns:
            The observations and the policies, each with `k * n` rows: all `n` as they were, and
            then all `n` under each other symmetry.
        """
        boards = array("observations", observations, (None, *self.observation_shape), "biuf")
        rows = array("policies", policies, (len(boards), self.action_count), "biuf")
        board_copies, row_copies = zip(*self.rules.symmetric_copies(boards, rows), strict=True)
        return np.concatenate(board_copies), np.concatenate(row_copies)

    def show(self, state: State, *, heat: ArrayLike | None = None) -> "Diagram":
        """Draw one position.

        Args:
            state: A state of one game, such as `state[0]`.
            heat: `(action_count,)` probabilities or values, to write on the legal moves.

        Returns:
            A diagram, which prints as text and is a picture in a notebook.
        """
        position = only_position(self, state)
        text, shades = self.renderer.text(position), None
        if heat is not None:
            shape = (
                (1, self.action_count) if getattr(heat, "ndim", 1) == 2 else (self.action_count,)
            )
            figures = array("heat", heat, shape, "biuf").ravel().astype(float)
            shades = shade(figures, self.rules.legal(position[None])[0])
            text = f"{text}\n{self.renderer.caption(shades)}".rstrip()
        return Diagram(text, functools.partial(self.renderer.picture, position, WAIT, shades))

    def __reduce__(self) -> Any:
        return resolve("sparring.registry.games:restore_game"), self.rules.recipe()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Game {self.name}>"


class Diagram:
    """A position that prints as text, and is a picture in a notebook. `Game.show` makes one.

    Attributes:
        picture: A function of no arguments that returns a Pillow image.
    """

    def __init__(self, text: str, picture: Callable[[], Image]) -> None:
        self._text, self.picture = text, picture

    def __repr__(self) -> str:
        return self._text

    def _repr_png_(self) -> bytes:
        return rendering.png(self.picture())


def check_count(game: Game, name: str, count: object, fewest: int) -> int:
    number = whole_number(name, count, fewest)
    most = MAX_OBSERVATION_BYTES // math.prod(game.observation_shape)
    if number > most:
        raise SparringError(
            f"{name}={brief(number)} is over 1 GiB of observations a step: the most is {most:,}"
        )
    return number


def only_position(game: Game, state: object) -> Position:
    positions = unwrap(game, state)
    if len(positions) != 1:
        raise SparringError(f"this takes one position, such as state[0], not {len(positions):,}")
    position: Position = positions[0]
    return position


@kernel
def _hold_finished(positions: Positions, actions: Actions) -> None:
    """Make finished games wait, and let no other."""
    for i in range(len(positions)):
        actions[i] = WAIT if positions[i, OVER] else RESIGN if actions[i] == WAIT else actions[i]


if not TYPE_CHECKING:
    __getattr__ = old_names(__name__, Agent="sparring.agents.agent", Step="sparring.envs.arrays")
