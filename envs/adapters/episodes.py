"""A batch of games between a learner and its opponents: the heart of the Gymnasium adapters.

The single environment is a batch of one, which is why the two agree step for step. Methods return
a new `Tables` and change nothing, so an error part-way leaves every game as it was.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from sparring.core.errors import SparringError, brief, one_of
from sparring.core.jit import kernel
from sparring.core.keys import Keys, Purpose, derive, mix, uniform
from sparring.envs import playout
from sparring.envs.adapters.referee import Referee, binary_box
from sparring.envs.rules import (
    OVER,
    WAIT,
    Actions,
    Agent,
    Bytes,
    Flags,
    Game,
    Ints,
    Position,
    Positions,
    Step,
    move_keys,
    players,
)

SELF_PLAY = "self"
SEATS = ("first", "second", "random")


class Tables(NamedTuple):
    """The games as the learner finds them."""

    step: Step  # Rewards are the learner's, and the observations are from its side.
    keys: Keys  # Each game's key.
    last_actions: Actions


class Episodes:
    def __init__(
        self,
        game: Game,
        find_agent: Callable[[Game, object], Agent],
        *,
        opponent: object = None,
        seat: str | None = None,
        opening_moves: int = 0,
        dict_keys: tuple[str, str] | None = None,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        self.game = game
        self.referee = Referee(game, on_illegal, render_mode)
        self._start = game.start()[0]
        self._find_agent = find_agent
        self._seat = None if seat is None else one_of("seat", seat, SEATS)
        self._opening_moves = playout.check_opening(game, opening_moves)
        self._dict_keys = None if dict_keys is None else _two_names(dict_keys)
        self._opponents: list[Agent] = []
        self.set_opponent(game.default_opponent if opponent is None else opponent)

    def observation_space(self) -> spaces.Space[Any]:
        board = binary_box(*self.game.observation_shape)
        if self._dict_keys is None:
            return board
        mask = binary_box(self.game.action_count)
        return spaces.Dict(dict(zip(self._dict_keys, (board, mask), strict=True)))

    def package(self, observations: Bytes, masks: Bytes) -> Any:
        """What the learner is handed as its observation."""
        if self._dict_keys is None:
            return observations
        return dict(zip(self._dict_keys, (observations, masks.copy()), strict=True))

    def set_opponent(self, opponent: object) -> None:
        listed = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        plays_itself = SELF_PLAY in listed
        if not listed:
            raise SparringError("the list of opponents is empty")
        if plays_itself and len(listed) > 1:
            raise SparringError(
                '"self" cannot be listed with other opponents, since the learner then plays both '
                "sides: list a snapshot of your policy instead"
            )
        opponents = [] if plays_itself else [self._find_agent(self.game, each) for each in listed]
        self._check_learner_gets_a_turn(opponents)
        self._opponents = opponents

    def copyable(self, spec: EnvSpec | None) -> EnvSpec | None:
        """A spec holds the opponent as it was given, and a trained model cannot be copied."""
        if spec is None or isinstance(spec.kwargs.get("opponent"), str | None):
            return spec
        spec = copy.copy(spec)
        spec.kwargs = spec.kwargs | {"opponent": self._opponents or SELF_PLAY}
        return spec

    def begin(self, keys: Keys, position: object = None) -> Tables:
        """New games, from the start or from a written position."""
        positions, keys, last_actions = self._deal(keys, position)
        return Tables(self.game.observe(positions), keys, last_actions)

    def restart(self, tables: Tables, rows: Ints, keys: Keys, position: object = None) -> Tables:
        """New games in some rows; the others stand as they are."""
        positions, all_keys = tables.step.positions.copy(), tables.keys.copy()
        last_actions = np.where(tables.step.forfeits, WAIT, tables.last_actions)
        positions[rows], all_keys[rows], last_actions[rows] = self._deal(keys, position)
        return Tables(self.game.observe(positions), all_keys, last_actions)

    def advance(self, tables: Tables, given: NDArray[np.integer]) -> Tables:
        """Play the learner's actions and the replies. Finished games begin anew instead."""
        positions, keys = tables.step.positions.copy(), tables.keys.copy()
        actions, count = given.astype(np.int64), self.game.action_count
        if (row := _renew(self._start, count, positions, keys, actions)) >= 0:
            raise SparringError(f"actions[{row}] is {given[row]}, outside 0 to {count - 1}")
        if not self._opponents and not self._opening_moves:
            return Tables(self._play(positions, actions, "the learner", True), keys, actions)

        last_actions, renewed = actions.copy(), tables.step.over.nonzero()[0]
        if len(renewed):
            positions[renewed], keys[renewed], last_actions[renewed] = self._deal(keys[renewed])
        step = self._play(positions, actions, "the learner", observe=not self._opponents)
        if self._opponents:
            # A game that has just ended ignores its action here, and hands the turn back.
            rows, own = (~(step.over | tables.step.over)).nonzero()[0], step
            replies = _ask(self._opponents, own.positions.take(rows, axis=0), keys[rows])
            actions[rows] = last_actions[rows] = replies
            step = self._play(own.positions, actions, "the opponent", observe=True)
            np.subtract(own.rewards, step.rewards, out=step.rewards)
            np.logical_or(own.forfeits, step.forfeits, out=step.forfeits)
        return Tables(step, keys, last_actions)

    def _play(self, positions: Positions, actions: Actions, who: str, observe: bool) -> Step:
        step = self.game.step(positions, actions, observe=observe)
        if np.count_nonzero(step.forfeits):
            row = step.forfeits.argmax()
            self.referee.object_to(positions[row], int(actions[row]), who)
        return step

    def _deal(self, keys: Keys, position: object = None) -> tuple[Positions, Keys, Actions]:
        """Unfinished games with the learner to move. Any that end too soon are dealt again."""
        positions, last_actions = self._try_deal(self._opponents, keys, position)
        for _ in range(playout.MAX_DRAWS):
            again = positions[:, OVER].nonzero()[0]
            if not len(again):
                return positions, keys, last_actions
            keys = keys.copy()
            keys[again] = derive(keys[again], Purpose.REDRAW)
            positions[again], last_actions[again] = self._try_deal(
                self._opponents, keys[again], position
            )
        raise self._never_a_turn()

    def _try_deal(
        self, opponents: list[Agent], keys: Keys, position: object
    ) -> tuple[Positions, Actions]:
        last_actions = np.full(len(keys), WAIT)
        seat = self._seat or self.game.default_seat
        if position is not None:
            positions = self.game.start_from(position).repeat(len(keys), axis=0)
            seat = self._seat or SEATS[players(positions)[0]]
        elif self._opening_moves:
            positions, moves = playout.random_openings(self.game, keys, self._opening_moves)
            last_actions = moves[:, -1].copy()
        else:
            positions = self.game.start(len(keys))
        if opponents:
            rows = (players(positions) != seats_for(seat, keys)).nonzero()[0]
            last_actions[rows] = actions = _ask(opponents, positions[rows], keys[rows])
            positions[rows] = self._play(positions[rows], actions, "the opponent", False).positions
        return positions, last_actions

    def _check_learner_gets_a_turn(self, opponents: list[Agent]) -> None:
        keys = playout.trial_keys()
        # Opponents are only troubled for a trial if a game can end that early at all.
        if playout.play_randomly(self.game, keys, self._opening_moves + 1)[0][:, OVER].any():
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


def seats_for(seat: str, keys: Keys) -> Flags:
    """Whether the learner is the second player, in each game."""
    return uniform(keys, Purpose.SEAT) < {"first": 0, "second": 1, "random": 0.5}[seat]


def next_keys(keys: Keys) -> Keys:
    return derive(keys, Purpose.NEXT_GAME)


def last_move(tables: Tables, row: int) -> int:
    """The move to mark in a picture: none after a forfeit."""
    return WAIT if tables.step.forfeits[row] else int(tables.last_actions[row])


def _ask(opponents: list[Agent], positions: Positions, keys: Keys) -> Actions:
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
