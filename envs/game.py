"""`Game`: the checked, public face of a game's rules, notation, rendering and wording."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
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
from sparring.envs.histories import History
from sparring.envs.messages import reply_text
from sparring.envs.notation import Notation
from sparring.envs.prompts import PromptStyle, Wording
from sparring.envs.rendering import Renderer, shade
from sparring.envs.replies import ReplyReader
from sparring.envs.rules import PackedRules
from sparring.envs.spec import GameSpec, resolve
from sparring.envs.state import State, stepped, unwrap, wrap

__all__ = ["Diagram", "Game"]

MAX_OBSERVATION_BYTES = 1 << 30


class Game:
    """A game's rules, as pure functions over a `State`. `sparring.make_game` makes one.

    Its `rules`, `notation`, `renderer`, `wording`, `reply_reader` and `spec` are Sparring's own:
    they check nothing, and may change in any release.

    Attributes:
        name: Its name, with any options that are not at their defaults.
        action_count: How many actions there are. They are numbered from 0.
        action_names: A name for each action, such as "d3", as prompts and replies write it.
        observation_shape: The shape of one observation.

    Examples:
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
        self.wording: Wording = resolve(spec.wording)(self.notation)
        self.name: str = self.rules.name
        self.action_count = self.rules.action_count
        self.action_names = tuple(map(self.notation.action_name, range(self.action_count)))
        self.reply_reader = ReplyReader(self.action_names)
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
            A state of `n` games. It is player 0's turn, unless the game's observations tell.

        Raises:
            PositionError: If no position has one of the observations.
            SparringError: If a game of your own cannot be played on from its observations.
        """
        given = array("observations", observations, (None, *self.observation_shape), "biuf")
        self.rules.check_invertible()
        seen = self.rules.recognise(given)
        return wrap(self, seen.positions, seen=seen)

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

    def prompt(
        self,
        state: State,
        *,
        board: str = "grid",
        legal_moves: bool = True,
        history: bool | Sequence[object] = False,
        template: str | None = None,
    ) -> list[str]:
        """Ask a language model for its move: the rules, the board, the turn and how to answer.

        The default wording never changes. A finished game's prompt says so, and asks for nothing.

        Args:
            state: A state of `n` games.
            board: "grid", or "lists" for the places that each side holds.
            legal_moves: Whether to list the legal moves.
            history: Whether to list the moves so far, from `state.histories`. For a state that
                keeps none, give them: `n` lists of actions, transcripts or records.
            template: Your own prompt, in which {rules}, {board}, {position}, {turn}, {side},
                {history}, {legal_moves} and {how_to_answer} are filled in. Other braces, as in
                JSON, need no doubling.

        Returns:
            `n` prompts.

        Raises:
            SparringError: If a history is missing or does not lead to its position, or if the
                template has an unknown field or does not show the position.

        Examples:
            >>> game = sparring.make_game("race-to-21")
            >>> game.prompt(game.parse([17]), template="{board} Add one of {legal_moves}.")
            ['The sum is 17. Add one of 1, 2.']
        """
        positions, is_given = unwrap(self, state), not isinstance(history, bool | np.bool_ | None)
        style = PromptStyle(
            board=board,
            legal_moves=legal_moves,
            history=is_given or bool(history),
            template=template,
        )
        histories = _histories(self, positions, history) if is_given else state.histories
        if style.needs_history and not is_given and state._histories is None:
            raise SparringError(
                "this state keeps no history: give history= each position's actions or transcript"
            )
        return style.write(self.wording, positions, histories)

    def read_replies(
        self, state: State, replies: Iterable[str | Mapping[str, Any] | None]
    ) -> Actions:
        r"""Find the move that is each reply's final answer.

        It reads `<answer>` tags, `\boxed{}`, JSON, tool calls, "Final answer: D3.", "I play d3"
        and a bare move, and skips thinking. It never chooses a move for being legal, so an action
        that it returns may be illegal: look it up in `state.legal_action_mask`.

        Args:
            state: The state of `n` games that the replies answer.
            replies: `n` texts, or messages with "content" and "tool_calls". None, which servers
                give for no text, is an empty reply.

        Returns:
            `(n,)` int64 actions, with -1 where a reply is cut off or names no single move.

        Examples:
            >>> game = sparring.make_game("reversegam")
            >>> game.read_replies(game.init(2), ["Not c4. Final answer: D3.", "c4 or d3"])
            array([19, -1])
        """
        texts = one_for_each("replies", replies, len(unwrap(self, state)))
        for row, text in enumerate(texts):
            if not isinstance(text, str | Mapping | None):
                raise SparringError(f"row {row}: a reply must be text, not {brief(text)}")
        return np.array([self.reply_reader.read(reply_text(each)) for each in texts], np.int64)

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


def one_for_each(name: str, given: object, count: int, row: str = "position") -> list[Any]:
    if isinstance(given, Iterable) and np.iterable(given) and not isinstance(given, str | Mapping):
        listed = list(itertools.islice(given, count + 1))
        if len(listed) == count:
            return listed
    raise SparringError(
        f"{name} must be a list of {count:,}, one for each {row}, not {brief(given)}"
    )


def _histories(game: Game, positions: Positions, given: object) -> list[History]:
    listed = one_for_each("history", given, len(positions))
    known = np.array([each is not None for each in listed], np.bool_)
    records, ends = game.notation.check(
        [() if each is None else each for each in listed], "history, row {}: "
    )
    differs = game.rules.observe(ends).observations != game.rules.observe(positions).observations
    if len(rows := np.flatnonzero(known & differs.any(axis=tuple(range(1, differs.ndim))))):
        raise PositionError(f"history, row {rows[0]}: it does not lead to the state's position")
    return [
        record.played_actions if is_known and record.start is None else None
        for record, is_known in zip(records, known, strict=True)
    ]


@kernel
def _hold_finished(positions: Positions, actions: Actions) -> None:
    """Make finished games wait, and let no other."""
    for i in range(len(positions)):
        actions[i] = WAIT if positions[i, OVER] else RESIGN if actions[i] == WAIT else actions[i]


if not TYPE_CHECKING:
    __getattr__ = old_names(__name__, Agent="sparring.agents.agent", Step="sparring.envs.arrays")
