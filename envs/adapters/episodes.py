"""A batch of games between a learner and its opponents: the heart of the Gymnasium adapters.

The single environment is a batch of one, which is why the two agree step for step. Methods return
a new `EnvState` and change nothing, so an error part-way leaves every game as it was.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sparring.core.errors import SparringError
from sparring.core.jit import kernel
from sparring.core.keys import Keys, Purpose, derive, mix, uniform
from sparring.core.validation import brief, one_of
from sparring.envs import playout
from sparring.envs.adapters.referee import Referee
from sparring.envs.arrays import (
    OVER,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Ints,
    Position,
    Positions,
    Step,
    move_keys,
    players,
)
from sparring.envs.encoding import Encoding
from sparring.envs.game import Game
from sparring.envs.playout import Player

SELF_PLAY = "self"
SEATS = ("first", "second", "random")


class EnvState(NamedTuple):
    """The games as the learner finds them."""

    step: Step  # Rewards are the learner's, and the observations are from its side.
    keys: Keys  # Each game's key.
    last_actions: Actions


class Episodes:
    def __init__(
        self,
        game: Game,
        find_agent: Callable[[Game, object], Player],
        *,
        opponent: object = None,
        seat: str | None = None,
        opening_moves: int = 0,
        dict_keys: tuple[str, str] | None = None,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        layout: str = "channels_last",
        dtype: Any = "int8",
    ) -> None:
        self.game, self.rules = game, game.rules
        self.referee = Referee(game, on_illegal, render_mode)
        self.encoding = Encoding(game.observation_shape, layout, dtype)
        self._start = game.rules.start()[0]
        self._find_agent = find_agent
        self.seat = None if seat is None else one_of("seat", seat, SEATS)
        self.opening_moves = playout.check_opening(game.rules, opening_moves)
        self.dict_keys = None if dict_keys is None else _two_names(dict_keys)
        self.opponents: list[Player] = []
        self.set_opponent(game.spec.default_opponent if opponent is None else opponent)

    def observation_space(self) -> spaces.Space[Any]:
        board = self.encoding.space()
        if self.dict_keys is None:
            return board
        mask = self.encoding.space((self.game.action_count,))
        return spaces.Dict(dict(zip(self.dict_keys, (board, mask), strict=True)))

    def package(self, observations: Bytes, masks: Bytes) -> Any:
        """What the learner is handed as its observation."""
        boards = self.encoding.encode(observations)
        if self.dict_keys is None:
            return boards
        return dict(zip(self.dict_keys, (boards, masks.astype(self.encoding.dtype)), strict=True))

    def set_opponent(self, opponent: object) -> None:
        listed = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        plays_itself = any(map(is_self_play, listed))
        if not listed:
            raise SparringError("the list of opponents is empty")
        if plays_itself and len(listed) > 1:
            raise SparringError(
                '"self" cannot be listed with other opponents, since the learner then plays both '
                "sides: list a snapshot of your policy instead"
            )
        opponents = [] if plays_itself else [self._find_agent(self.game, each) for each in listed]
        self._check_learner_gets_a_turn(opponents)
        self.opponents, self.opponent = opponents, opponent

    def snapshot(self, state: EnvState | None) -> dict[str, Any]:
        """The settings and the games, as plain data but for the game and the opponents."""
        settings = {
            "seat": self.seat,
            "opening_moves": self.opening_moves,
            "dict_keys": self.dict_keys,
        }
        return {
            "game": self.game,
            "opponents": self.opponents,
            "settings": settings | self.referee.settings() | self.encoding.settings(),
            "warned": self.referee.warned,
            "games": state
            and {
                "positions": state.step.positions,
                "forfeits": state.step.forfeits,
                "keys": state.keys,
                "last_actions": state.last_actions,
            },
        }

    def resume(self, snapshot: dict[str, Any]) -> EnvState | None:
        self.referee.warned = snapshot["warned"]
        if (games := snapshot["games"]) is None:
            return None
        step = self.rules.observe(games["positions"])._replace(forfeits=games["forfeits"])
        return EnvState(step, games["keys"], games["last_actions"])

    def begin(self, keys: Keys, position: object = None) -> EnvState:
        """New games, from the start or from a written position."""
        positions, keys, last_actions = self._deal(keys, position)
        return EnvState(self.rules.observe(positions), keys, last_actions)

    def restart(self, state: EnvState, rows: Ints, keys: Keys, position: object = None) -> EnvState:
        """New games in some rows; the others stand as they are."""
        positions, all_keys = state.step.positions.copy(), state.keys.copy()
        last_actions = np.where(state.step.forfeits, WAIT, state.last_actions)
        positions[rows], all_keys[rows], last_actions[rows] = self._deal(keys, position)
        return EnvState(self.rules.observe(positions), all_keys, last_actions)

    def advance(self, state: EnvState, given: NDArray[np.integer]) -> EnvState:
        """Play the learner's actions and the replies. Finished games begin anew instead."""
        positions, keys = state.step.positions.copy(), state.keys.copy()
        actions, count = given.astype(np.int64), self.game.action_count
        if (row := _renew(self._start, count, positions, keys, actions)) >= 0:
            raise SparringError(f"actions[{row}] is {given[row]}, outside 0 to {count - 1}")
        if not self.opponents and not self.opening_moves:
            return EnvState(self._play(positions, actions, "the learner", True), keys, actions)

        last_actions, renewed = actions.copy(), state.step.over.nonzero()[0]
        if len(renewed):
            positions[renewed], keys[renewed], last_actions[renewed] = self._deal(keys[renewed])
        step = self._play(positions, actions, "the learner", observe=not self.opponents)
        if self.opponents:
            # A game that has just ended ignores its action here, and hands the turn back.
            rows, own = (~(step.over | state.step.over)).nonzero()[0], step
            replies = _ask(self.opponents, own.positions.take(rows, axis=0), keys[rows])
            actions[rows] = last_actions[rows] = replies
            step = self._play(own.positions, actions, "the opponent", observe=True)
            np.subtract(own.rewards, step.rewards, out=step.rewards)
            np.logical_or(own.forfeits, step.forfeits, out=step.forfeits)
        return EnvState(step, keys, last_actions)

    def _play(self, positions: Positions, actions: Actions, who: str, observe: bool) -> Step:
        step = self.rules.step(positions, actions, observe=observe)
        if np.count_nonzero(step.forfeits):
            row = step.forfeits.argmax()
            self.referee.object_to(positions[row], int(actions[row]), who)
        return step

    def _deal(self, keys: Keys, position: object = None) -> tuple[Positions, Keys, Actions]:
        """Unfinished games with the learner to move. Any that end too soon are dealt again."""
        positions, last_actions = self._try_deal(self.opponents, keys, position)
        for _ in range(playout.MAX_DRAWS):
            again = positions[:, OVER].nonzero()[0]
            if not len(again):
                return positions, keys, last_actions
            keys = keys.copy()
            keys[again] = derive(keys[again], Purpose.REDRAW)
            positions[again], last_actions[again] = self._try_deal(
                self.opponents, keys[again], position
            )
        raise self._never_a_turn()

    def _try_deal(
        self, opponents: list[Player], keys: Keys, position: object
    ) -> tuple[Positions, Actions]:
        last_actions = np.full(len(keys), WAIT)
        seat = self.seat or self.game.spec.default_seat
        if position is not None:
            positions = self.game.notation.replay(self.game.notation.unfinished(position))[
                -1:
            ].repeat(len(keys), axis=0)
            seat = self.seat or SEATS[players(positions)[0]]
        elif self.opening_moves:
            positions, moves = playout.random_openings(self.rules, keys, self.opening_moves)
            last_actions = moves[:, -1].copy()
        else:
            positions = self.rules.start(len(keys))
        if opponents:
            rows = (players(positions) != seats_for(seat, keys)).nonzero()[0]
            last_actions[rows] = actions = _ask(opponents, positions[rows], keys[rows])
            positions[rows] = self._play(positions[rows], actions, "the opponent", False).positions
        return positions, last_actions

    def _check_learner_gets_a_turn(self, opponents: list[Player]) -> None:
        keys = playout.trial_keys()
        # Opponents are only troubled for a trial if a game can end that early at all.
        if playout.play_randomly(self.rules, keys, self.opening_moves + 1)[0][:, OVER].any():
            positions, _ = self._try_deal(opponents, keys, None)
            if (positions[:, OVER] == 0).sum() < playout.TRIAL_SURVIVORS:
                raise self._never_a_turn()

    def _never_a_turn(self) -> SparringError:
        return SparringError(
            "the opponent ends or forfeits the game before the learner's first turn: "
            "change the seat, the opening moves, the position or the opponent"
        )


@kernel
def _renew(
    start: Position, action_count: int, positions: Positions, keys: Keys, actions: Actions
) -> int:
    """Put finished games back at the start, to wait there with their next keys.

    Returns the first other game whose action is outside the action space, or -1.
    """
    for i in range(len(positions)):
        if positions[i, OVER]:
            for column in range(len(start)):
                positions[i, column] = start[column]
            keys[i], actions[i] = mix(keys[i], Purpose.NEXT_GAME.value), WAIT
        elif not 0 <= actions[i] < action_count:
            return i
    return -1


def is_self_play(opponent: object) -> bool:
    return isinstance(opponent, str) and opponent == SELF_PLAY


def seats_for(seat: str, keys: Keys) -> Flags:
    """Whether the learner is the second player, in each game."""
    return uniform(keys, Purpose.SEAT) < {"first": 0, "second": 1, "random": 0.5}[seat]


def next_keys(keys: Keys) -> Keys:
    return derive(keys, Purpose.NEXT_GAME)


def last_move(state: EnvState, row: int) -> int:
    """The move to mark in a picture: none after a forfeit."""
    return WAIT if state.step.forfeits[row] else int(state.last_actions[row])


def _ask(opponents: list[Player], positions: Positions, keys: Keys) -> Actions:
    """Each game's opponent's move. A game's key says which opponent is its own."""
    ply_keys = move_keys(keys, positions)
    if len(opponents) == 1 and len(keys):
        return opponents[0].act(positions, ply_keys)
    actions = np.empty(len(keys), np.int64)
    drawn = (uniform(keys, Purpose.OPPONENT) * len(opponents)).astype(np.int64)
    for number in np.unique(drawn):
        rows = drawn == number
        actions[rows] = opponents[number].act(positions[rows], ply_keys[rows])
    return actions


def _two_names(keys: object) -> tuple[str, str]:
    match keys:
        case (str(board), str(mask)) if board != mask:
            return board, mask
    raise SparringError(f'dict_keys must be two names, such as ("obs", "mask"), not {brief(keys)}')
