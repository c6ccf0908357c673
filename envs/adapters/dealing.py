"""Beginning games for a learner: the opening, the seat, and any move that comes before its own."""

from typing import Any

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.keys import Keys, Purpose, derive, uniform
from sparring.core.validation import one_of
from sparring.envs.adapters.opponents import Opponents
from sparring.envs.adapters.referee import Referee
from sparring.envs.adapters.starts import Starts
from sparring.envs.arrays import (
    OVER,
    WAIT,
    Flags,
    players,
)
from sparring.envs.game import Game
from sparring.envs.openings import (
    MAX_DRAWS,
    TRIAL_SURVIVORS,
    OpenedGames,
    trial_keys,
)
from sparring.envs.spec import resolve

SEATS, TO_MOVE = ("first", "second", "random"), "to_move"
_CHANCES_TO_BE_SECOND = {"first": 0.0, "second": 1.0, "random": 0.5, TO_MOVE: 0.0}


class Dealer:
    def __init__(self, game: Game, referee: Referee, seat: str | None, starts: Starts) -> None:
        self._game, self._referee, self.starts = game, referee, starts
        self.seat = None if seat is None else one_of("seat", seat, (*SEATS, TO_MOVE))
        self.chance_to_open = _CHANCES_TO_BE_SECOND[self.seat or game.spec.default_seat]
        """That an opponent has yet to move in a new game. After an opening, `deal` sees to that."""
        if starts.has_openings:
            self.chance_to_open = 0.0

    def settings(self) -> dict[str, Any]:
        return {"seat": self.seat} | self.starts.settings()

    def deal(
        self, opponents: Opponents, keys: Keys, given: OpenedGames | None = None
    ) -> tuple[OpenedGames, Keys]:
        """Unfinished games with the learner to move. Any that end too soon are dealt again."""
        opened = self._try(opponents, keys, given)
        for _ in range(MAX_DRAWS):
            again = opened.positions[:, OVER].nonzero()[0]
            if not len(again):
                return opened, keys
            keys = keys.copy()
            keys[again] = derive(keys[again], Purpose.REDRAW)
            redrawn = self._try(opponents, keys[again], given and given.take(again))
            opened = opened.replaced(again, redrawn)
        raise _never_a_turn()

    def check_learner_gets_a_turn(self, opponents: Opponents) -> None:
        rules, keys = self._game.rules, trial_keys()
        if any(agent.traits.is_language_model for agent in opponents.agents):
            # Its moves cost money, so a random mover stands in.
            random = resolve("sparring.agents.basic:Random")(self._game)
            opponents = Opponents("random", lambda _: random)

        def is_seldom_dealt() -> bool:
            dealt = self._try(opponents, keys).positions
            return bool((dealt[:, OVER] == 0).sum() < TRIAL_SURVIVORS)

        if self.starts.empties:
            if self.seat in ("first", "second") and is_seldom_dealt():
                raise SparringError(
                    f"the {self.seat} player is hardly ever to move at empties="
                    f"{self.starts.empties}: leave out the seat, or give a wider range"
                )
            return
        # Opponents are only troubled for a trial if a game can end that early at all.
        opened = self.starts.openings.draw(keys).positions
        can_end = rules.step(opened, rules.random_actions(opened, keys), observe=False).over.any()
        if can_end and is_seldom_dealt():
            raise _never_a_turn()

    def _try(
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
        moves = np.empty((len(keys), opened.moves.shape[1] + 1), np.int64)
        moves[:, :-1], moves[:, -1] = opened.moves, WAIT
        if len(rows := (players(positions) != seats_for(seat, keys)).nonzero()[0]):
            histories = opened.take(rows).histories() if opponents.need_history else None
            facing = positions[rows]
            moves[rows, -1] = actions = opponents.act(facing, keys[rows], histories)
            positions[rows] = self._referee.play(facing, actions, "the opponent", False).positions
        return OpenedGames(positions, moves, opened.starts)


def seats_for(seat: str, keys: Keys) -> Flags:
    """Whether the learner is the second player, in each game."""
    return uniform(keys, Purpose.SEAT) < _CHANCES_TO_BE_SECOND[seat]


def _never_a_turn() -> SparringError:
    return SparringError(
        "the opponent ends or forfeits the game before the learner's first turn: "
        "change the seat, the opening moves, the position or the opponent"
    )
