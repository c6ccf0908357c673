"""Beginning games for a learner: the opening, the seat, and any move that comes before its own."""

from typing import Any

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.keys import Keys, Purpose, derive, uniform
from sparring.core.validation import one_of
from sparring.envs.adapters.opponents import Opponents
from sparring.envs.adapters.referee import Referee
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
    ListedOpenings,
    OpenedGames,
    Openings,
    make_openings,
    plain_settings,
    trial_keys,
)

SEATS, TO_MOVE = ("first", "second", "random"), "to_move"


class Dealer:
    def __init__(
        self,
        game: Game,
        referee: Referee,
        seat: str | None,
        opening_moves: object,
        openings: object,
    ) -> None:
        self._game, self._referee = game, referee
        self._seat = None if seat is None else one_of("seat", seat, (*SEATS, TO_MOVE))
        self._openings = make_openings(game, opening_moves, openings)
        self.has_openings = self._openings.plies > 0 or openings is not None

    def settings(self) -> dict[str, Any]:
        return {"seat": self._seat} | plain_settings(self._game, self._openings)

    def deal(
        self, opponents: Opponents, keys: Keys, position: object = None
    ) -> tuple[OpenedGames, Keys]:
        """Unfinished games with the learner to move. Any that end too soon are dealt again."""
        openings, seat = self._openings, self._seat or self._game.spec.default_seat
        if position is not None:
            notation = self._game.notation
            openings = ListedOpenings(notation, [notation.unfinished(position)])
            seat = self._seat or TO_MOVE
        opened = self._try(opponents, openings, seat, keys)
        for _ in range(MAX_DRAWS):
            again = opened.positions[:, OVER].nonzero()[0]
            if not len(again):
                return opened, keys
            keys = keys.copy()
            keys[again] = derive(keys[again], Purpose.REDRAW)
            redrawn = self._try(opponents, openings, seat, keys[again])
            for whole, part in zip(opened, redrawn, strict=True):
                if whole is not None and part is not None:
                    whole[again] = part
        raise _never_a_turn()

    def check_learner_gets_a_turn(self, opponents: Opponents) -> None:
        rules, keys = self._game.rules, trial_keys()
        # Opponents are only troubled for a trial if a game can end that early at all.
        opened = self._openings.draw(keys).positions
        if rules.step(opened, rules.random_actions(opened, keys), observe=False).over.any():
            dealt = self._try(
                opponents, self._openings, self._seat or self._game.spec.default_seat, keys
            )
            if (dealt.positions[:, OVER] == 0).sum() < TRIAL_SURVIVORS:
                raise _never_a_turn()

    def _try(self, opponents: Opponents, openings: Openings, seat: str, keys: Keys) -> OpenedGames:
        opened = openings.draw(keys)
        if not opponents.agents or seat == TO_MOVE:
            return opened
        positions = opened.positions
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
    return uniform(keys, Purpose.SEAT) < {"first": 0, "second": 1, "random": 0.5}[seat]


def _never_a_turn() -> SparringError:
    return SparringError(
        "the opponent ends or forfeits the game before the learner's first turn: "
        "change the seat, the opening moves, the position or the opponent"
    )
