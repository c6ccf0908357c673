"""How an episode begins: its opening, the learner's seat, and any move before the learner's own."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.agents.search.position_sampling import SampledOpenings
from sparring.core.errors import PositionError, SparringError
from sparring.core.random_keys import Keys, Purpose, derive, uniform
from sparring.core.validation import one_of, whole_number
from sparring.envs.opponents import Opponents
from sparring.envs.refereeing import Referee
from sparring.games.arrays import OVER, WAIT, Flags, Ints, any_true, players
from sparring.games.game import Game
from sparring.games.openings import (
    MAX_DRAWS,
    TRIAL_SURVIVORS,
    ListedOpenings,
    OpenedGames,
    as_written,
    make_openings,
    padded,
    plain_settings,
    trial_keys,
)
from sparring.games.records.record import GameRecord
from sparring.games.state import State, unwrap

CHANGEABLE = ("empties", "openings")


SEATS, TO_MOVE = ("first", "second", "random"), "to_move"
_CHANCES_TO_BE_SECOND = {"first": 0.0, "second": 1.0, "random": 0.5, TO_MOVE: 0.0}


class Starts:
    """The checked keywords `opening_moves`, `openings` and `empties`. It is immutable."""

    def __init__(
        self, game: Game, opening_moves: object, openings: object, empties: object
    ) -> None:
        if empties is not None and openings is not None:
            raise SparringError("give empties or openings, not both")
        self._game, self.empties = game, None
        self.openings = make_openings(game, opening_moves, openings)
        self._opening_moves = whole_number("opening_moves", opening_moves or 0, 0)
        if empties is not None:
            if self._opening_moves:
                raise SparringError("give empties or opening_moves, not both")
            self.openings = sampled = SampledOpenings(game, empties)
            self.empties = sampled.empties if np.iterable(empties) else sampled.empties[0]
        self.has_openings = bool(self.openings.plies or self.openings.label or self.empties)

    def changed(self, name: str, value: object) -> "Starts":
        """A copy with new `empties` or `openings`, which replace each other. None clears one."""
        if value is None and (self.empties if name == "empties" else self.openings.label) is None:
            return self
        if name == "empties" and value is not None:
            return Starts(self._game, 0, None, value).resumed(self.snapshot())
        return Starts(self._game, self._opening_moves, value, None)

    def settings(self) -> dict[str, Any]:
        return plain_settings(self._game, self.openings) | {"empties": self.empties}

    def snapshot(self) -> dict[str, Any]:
        """The `opening_moves` as it was given, which applies again if the openings are cleared."""
        return {"opening_moves": self._opening_moves}

    def resumed(self, snapshot: Mapping[str, Any]) -> "Starts":
        twin = copy.copy(self)
        twin._opening_moves = snapshot["opening_moves"]
        return twin


def given_positions(
    game: Game, options: Mapping[str, Any], count: int = 1, rows: Ints | None = None
) -> OpenedGames | None:
    """The positions in the options of a reset of `count` games, or of only some `rows` of them."""
    one, batch = options.get("position"), options.get("positions")
    if one is None and batch is None:
        return None
    if one is not None and batch is not None:
        raise SparringError('give a "position" or "positions", not both')
    rows = np.arange(count) if rows is None else rows
    given: Any = batch if one is None else one
    given = given.tolist() if isinstance(given, np.ndarray) else given
    is_listed = isinstance(given, list | tuple)
    if not isinstance(given, State) and not (is_listed and (one is None or _is_batch(given))):
        opened = ListedOpenings(game.notation, [game.notation.unfinished(given)]).all
        return opened.take(np.zeros(len(rows), np.int64))
    if is_listed:
        given = as_written(game, given)
    if len(given) not in (1, count, len(rows)):
        raise SparringError(
            f"give one position, or one for each of the {count:,} games, not {len(given):,}"
            if count > 1
            else f"this takes one position, such as state[0], not {len(given):,}"
        )
    opened = _from_state(game, given) if isinstance(given, State) else _from_list(game, given)
    opened = opened.take(rows if len(given) == count else np.arange(len(rows)) % len(given))
    if (over := opened.positions[:, OVER]).any():
        raise PositionError(f"game {rows[over.argmax()]}: cannot reset to a finished game")
    return opened


def _is_batch(listed: list[object] | tuple[object, ...]) -> bool:
    """Whether it lists positions. A list of numbers is instead one game's actions."""
    return any(isinstance(each, str | list | tuple | State | GameRecord) for each in listed)


def _from_state(game: Game, state: State) -> OpenedGames:
    positions, histories = unwrap(game, state, "the State"), state.histories
    pairs = zip(positions, histories, strict=True)
    starts = [game.notation.format(each) if moves is None else None for each, moves in pairs]
    moves = padded([each or () for each in histories])
    return OpenedGames(positions, moves, np.array(starts, object))


def _from_list(game: Game, listed: list[object]) -> OpenedGames:
    records, positions = game.notation.check(listed, "positions[{}]: ")
    positions[:, OVER] = [record.finished for record in records]  # A forfeit ends a game too.
    starts = np.array([record.start for record in records], object)
    return OpenedGames(positions, padded([record.actions for record in records]), starts)


class Dealer:
    def __init__(self, game: Game, referee: Referee, seat: str | None, starts: Starts) -> None:
        self._game, self._referee, self.starts = game, referee, starts
        self.seat = None if seat is None else one_of("seat", seat, (*SEATS, TO_MOVE))
        self.chance_to_open = _CHANCES_TO_BE_SECOND[self.seat or game.spec.default_seat]
        """The chance that the opponent moves first in a game that begins at the usual start."""
        if starts.has_openings:
            self.chance_to_open = 0.0  # `deal` then plays that move itself.

    def settings(self) -> dict[str, Any]:
        return {"seat": self.seat} | self.starts.settings()

    def deal(
        self, opponents: Opponents, keys: Keys, given: OpenedGames | None = None
    ) -> tuple[OpenedGames, Keys]:
        """Begin games with the learner to move, and return them with their keys.

        A game that ends before the learner's turn is dealt again, with a new key.
        """
        opened = self._deal_once(opponents, keys, given)
        for _ in range(MAX_DRAWS):
            again = opened.positions[:, OVER].nonzero()[0]
            if not len(again):
                return opened, keys
            keys = keys.copy()
            keys[again] = derive(keys[again], Purpose.REDRAW)
            redrawn = self._deal_once(opponents, keys[again], given and given.take(again))
            opened = opened.replaced(again, redrawn)
        raise _no_turn_error()

    def check_learner_gets_a_turn(self, opponents: Opponents) -> None:
        rules, keys = self._game.rules, trial_keys()
        if any(agent.traits.is_language_model for agent in opponents.agents):
            # Its moves cost money, so a random mover stands in.
            opponents = Opponents(self._game, "random")

        def is_seldom_dealt() -> bool:
            dealt = self._deal_once(opponents, keys).positions
            return bool((dealt[:, OVER] == 0).sum() < TRIAL_SURVIVORS)

        if self.starts.empties:
            if self.seat in ("first", "second") and is_seldom_dealt():
                raise SparringError(
                    f"the {self.seat} player is hardly ever to move at empties="
                    f"{self.starts.empties}: leave out the seat, or give a wider range"
                )
            return
        # The opponents are asked for trial moves only if a game can end that early at all.
        opened = self.starts.openings.draw(keys).positions
        can_end = rules.step(opened, rules.random_actions(opened, keys), observe=False).over.any()
        if can_end and is_seldom_dealt():
            raise _no_turn_error()

    def _deal_once(
        self, opponents: Opponents, keys: Keys, given: OpenedGames | None = None
    ) -> OpenedGames:
        opened = given or self.starts.openings.draw(keys)
        seat = self.seat or (TO_MOVE if given else self._game.spec.default_seat)
        if not opponents.agents or seat == TO_MOVE:
            return opened
        positions = opened.positions.copy()
        if self.starts.empties and not given:
            # The learner moves first, so a position with the wrong side to move is dealt again.
            if self.seat in ("first", "second"):
                positions[:, OVER] = players(positions) != seats_for(seat, keys)
            return opened._replace(positions=positions)
        seats = seats_for(seat, keys)
        rows = (players(positions) != seats).nonzero()[0]
        while len(rows):
            histories = opened.take(rows).histories() if opponents.need_history else None
            facing, column = positions[rows], np.full((len(keys), 1), WAIT)
            column[rows, 0] = actions = opponents.act(facing, keys[rows], histories)
            step = self._referee.play(facing, actions, "the opponent", False)
            positions[rows] = step.positions
            opened = OpenedGames(positions, np.hstack([opened.moves, column]), opened.starts)
            rows = rows[~step.over & (players(step.positions) != seats[rows])]
        return opened


def seats_for(seat: str, keys: Keys) -> Flags:
    """Whether the learner is the second player, in each game."""
    return uniform(keys, Purpose.SEAT) < _CHANCES_TO_BE_SECOND[seat]


def _no_turn_error() -> SparringError:
    return SparringError(
        "the opponent ends or forfeits the game before the learner's first turn: "
        "change the seat, the opening moves, the position or the opponent"
    )


class NextGames:
    """Each row's next game, dealt ahead in one batch.

    Few games end in any one step, and to deal those few costs nearly as much as to deal all, since
    each opponent must be called. A game depends only on its key, so it is the same either way.
    """

    def __init__(self, dealer: Dealer, opponents: Opponents, keys: Keys) -> None:
        self._dealer, self._opponents, self._asked = dealer, opponents, keys
        self._opened, self._keys = dealer.deal(opponents, keys.copy())

    def take(self, rows: Ints, keys: Keys) -> tuple[OpenedGames, Keys]:
        """As `Dealer.deal` for these rows. `keys` has the key of every row's next game."""
        if any_true((is_used := keys != self._asked)[rows]):
            used = is_used.nonzero()[0]
            opened, self._keys[used] = self._dealer.deal(self._opponents, keys[used])
            self._opened, self._asked = self._opened.replaced(used, opened), keys
        return self._opened.take(rows), self._keys[rows]
