"""`Game`: the checked, public face of a game's rules, notation, rendering and wording."""

import copy
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image

from sparring.core import options
from sparring.core.errors import IllegalMoveError, PositionError, SparringError
from sparring.core.jit import kernel
from sparring.core.loading import file_of, from_portable, load_module, portable
from sparring.core.public import public, public_type
from sparring.core.validation import array, brief, one_of, whole_number
from sparring.games import rendering
from sparring.games.arrays import (
    OVER,
    RESIGN,
    WAIT,
    Actions,
    Position,
    Positions,
    any_true,
)
from sparring.games.custom.batched import BatchedRules
from sparring.games.custom.compiled import JittedRules
from sparring.games.custom.interface import CompiledRules, Rules
from sparring.games.custom.notation import CustomNotation, CustomWording
from sparring.games.custom.rendering import CustomRenderer
from sparring.games.custom.rules import CustomRules
from sparring.games.histories import History
from sparring.games.registry import (
    ALIASES,
    BUILT_IN,
    SPECS,
    forget_specs,
    register,
    spec_for,
)
from sparring.games.rendering import Renderer, shade
from sparring.games.spec import GameSpec
from sparring.games.state import State, stepped, unwrap, wrap
from sparring.games.text.prompts import PromptStyle, Wording
from sparring.games.text.replies import ReplyReader, reply_text

MAX_OBSERVATION_BYTES = 1 << 30


@public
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
        make_parts = spec.parts or functools.partial(_custom_parts, spec.name, spec.rules)
        self.renderer, self.wording = make_parts(**spec.fixed, **self.options)
        self.notation, self.rules = self.renderer.notation, self.renderer.rules
        if spec.for_options:
            self.spec = spec.for_options(self.rules)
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
            observations: `(n, *observation_shape)` numbers, of any type.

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
            is_batch = getattr(heat, "ndim", 1) == 2
            shape = (1, self.action_count) if is_batch else (self.action_count,)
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

    @property
    def _key(self) -> object:
        """A key for caches. The name is not enough, since rules may be edited or replaced."""
        return self.spec, self.name, self.rules.identity

    def __getstate__(self) -> dict[str, Any]:
        """Store a user's rules with the game, so that another process need not register it."""
        if self.spec.rules is None or self.spec in BUILT_IN:
            return {"name": self.name}
        return {"name": self.spec.name, "options": self.options, "rules": portable(self.spec.rules)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        name, given = state["name"], state.get("options", {})
        if "rules" in state:
            Game.__init__(self, spec_for(name, from_portable(state["rules"])), given)
        else:
            vars(self).update(vars(make_game(name)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Game {self.name}>"


@public_type
class Diagram:
    """A position that prints as text, and is a picture in a notebook. `Game.show` makes one.

    Attributes:
        picture: A function of no arguments that returns a Pillow image.
    """

    def __init__(self, text: str, picture: Callable[[], Image]) -> None:
        self._text, self.picture = text, picture

    def __repr__(self) -> str:
        return self._text

    def __reduce__(self) -> Any:
        return Diagram, (self._text, functools.partial(copy.copy, self.picture()))

    def _repr_png_(self) -> bytes:
        return rendering.png(self.picture())


def _custom_parts(name: str, kind: Any, /, **given: Any) -> tuple[Renderer, Wording]:
    rules = (JittedRules if issubclass(kind, CompiledRules) else BatchedRules)(name, kind, **given)
    rules.observe(rules.start())  # Faulty rules are refused now, and not in the middle of a run.
    notation = CustomNotation(rules)
    return CustomRenderer(notation), CustomWording(notation)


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
    """Set each finished game's action to `WAIT`, and make `WAIT` illegal in the other games."""
    for i in range(len(positions)):
        actions[i] = WAIT if positions[i, OVER] else RESIGN if actions[i] == WAIT else actions[i]


@public
def make_game(game: str | Game, /, **keywords: Any) -> Game:
    """Make a game from its name and options.

    Args:
        game: A name, such as "reversegam", with any options after a colon, as in
            "race-to-21:goal=30". "file.py:name" and "package.module:name" first import the code
            that registers `name`. A `Game` is returned as it is, or remade with `keywords`.
        **keywords: The game's options. They replace those written in the name.

    Returns:
        The game, which every function takes in place of a name.

    Raises:
        SparringError: If the game or an option is unknown, or an option's value is not allowed.

    Examples:
        >>> game = sparring.make_game("race-to-21", goal=30)
        >>> game.name, game.action_count
        ('race-to-21:goal=30', 2)
    """
    if isinstance(game, Game) and not keywords:
        return game
    if isinstance(game, Game):
        spec, written, module = game.spec, game.options, None
    elif isinstance(game, str):
        name, written = options.split(game)
        source, _, name = name.rpartition(":")
        if source.lower() in SPECS or source.lower() in ALIASES:
            raise SparringError(f"options are written name=value, as in goal=30, not {brief(game)}")
        module = load_module(source) if source else None
        spec = SPECS[one_of("game", ALIASES.get(name.lower(), name.lower()), SPECS)]
        written = {k if k in spec.options else k.lower(): value for k, value in written.items()}
    else:
        raise SparringError(f"a game is a name, or what make_game returns, not {brief(game)}")
    options.check(spec.name, written | keywords, spec.options)
    made = Game(spec, written | keywords)
    origin = file_of(type(made.rules.own)) if isinstance(made.rules, CustomRules) else None
    if module and origin and origin != module.__file__:
        raise SparringError(f"{spec.name} is now the game of {origin}: give each its own name")
    return made


@public
def register_game(name: str, rules: type[CompiledRules | Rules]) -> None:
    """Add a game of your own, for every function and command, with environment ids.

    Registering a name again replaces the game, so a notebook's cell can be run twice.

    Args:
        name: Words in lower case, joined by hyphens. "connect-four" gets the Gymnasium id
            "sparring/ConnectFour-v0" and the PettingZoo id "sparring/connect_four-v0".
        rules: A subclass of `CompiledRules` or `Rules`: the class itself, not an instance.

    Raises:
        SparringError: If the name is malformed or taken by another game, or if the rules lack a
            method, cannot be compiled, or fail on the first board.

    Examples:
        >>> class Pile(sparring.Rules):  # Take 1 or 2 of 4 stones. The last to take wins.
        ...     action_count = 2
        ...     def start(self): return [4]
        ...     def legal_actions(self, boards, players): return boards > [0, 1]
        ...     def play(self, boards, players, actions): return boards - 1 - actions[:, None]
        ...     def is_over(self, boards, players): return boards[:, 0] == 0
        ...     def result(self, boards, players): return np.full(len(boards), -1)
        ...     def observe(self, boards, players): return boards == np.arange(5)
        >>> sparring.register_game("pile", Pile)
        >>> sparring.make_game("pile").observation_shape
        (5,)
    """
    forget_specs()
    game = Game(spec_for(name, rules))
    register(game.spec, game)


def as_action(game: Game, action: Any) -> int:
    """Return a user's action as an int, or raise if it is outside the action space."""
    try:
        number = operator.index(action)
    except (TypeError, RuntimeError):
        number = -1
    is_plain = type(action) is int or isinstance(action, np.integer)
    if 0 <= number < game.action_count and (is_plain or not _is_boolean(action)):
        return number
    raise SparringError(
        f"an action must be an integer from 0 to {game.action_count - 1}, not {brief(action)}"
    )


def _is_boolean(value: object) -> bool:
    return isinstance(value, bool) or "bool" in str(getattr(value, "dtype", ""))
