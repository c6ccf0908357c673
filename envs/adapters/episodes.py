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
from sparring.envs.adapters.move_log import MoveLog
from sparring.envs.adapters.referee import Referee
from sparring.envs.arrays import (
    OVER,
    PLY,
    RESIGN,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Ints,
    Moves,
    Position,
    Positions,
    Step,
    move_keys,
    players,
)
from sparring.envs.encoding import Encoding
from sparring.envs.game import Game
from sparring.envs.histories import Histories, some
from sparring.envs.opening_sets import BALANCED, make_openings
from sparring.envs.openings import (
    MAX_DRAWS,
    TRIAL_SURVIVORS,
    ListedOpenings,
    Opened,
    Openings,
    trial_keys,
)
from sparring.envs.playout import Player

SELF_PLAY = "self"
SEATS = ("first", "second", "random")


class EnvState(NamedTuple):
    """The games as the learner finds them."""

    step: Step  # Rewards are the learner's, and the observations are from its side.
    keys: Keys  # Each game's key.
    last_actions: Actions
    log: MoveLog  # Shared with earlier states, whose unfinished games it leaves alone.
    clock: int


class Episodes:
    def __init__(
        self,
        game: Game,
        find_agent: Callable[[Game, object], Player],
        *,
        opponent: object = None,
        seat: str | None = None,
        opening_moves: int = 0,
        openings: object = None,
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
        self._openings = make_openings(game, opening_moves, openings)
        self.opening_moves = self._openings.plies
        self._has_openings = self.opening_moves > 0 or openings is not None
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
        self.close()
        self.opponents, self.opponent = opponents, opponent
        self._needs_history = any(each.needs_history for each in opponents)

    def snapshot(self, state: EnvState | None) -> dict[str, Any]:
        """The settings and the games, as plain data but for the game and the opponents."""
        settings = {
            "seat": self.seat,
            "opening_moves": self.opening_moves,
            "dict_keys": self.dict_keys,
            "openings": self._plain_openings(),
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
                "moves": state.log.recent(state.clock, int(state.step.positions[:, PLY].max())),
                "from_start": state.log.from_start,
            },
        }

    def _plain_openings(self) -> object:
        """A file's lines, since the file may be gone when a pickle is opened."""
        if not isinstance(self._openings, ListedOpenings) or self._openings.label == BALANCED:
            return self._openings.label
        return list(map(self.game.notation.line, self._openings.records))

    def resume(self, snapshot: dict[str, Any]) -> EnvState | None:
        self.referee.warned = snapshot["warned"]
        if (games := snapshot["games"]) is None:
            return None
        step = self.rules.observe(games["positions"])._replace(forfeits=games["forfeits"])
        log, moves = MoveLog.blank(self.rules, len(step.over)), games["moves"]
        log.ring[: len(moves)], log.from_start[:] = moves, games["from_start"]
        return EnvState(step, games["keys"], games["last_actions"], log, len(moves))

    def begin(self, keys: Keys, position: object = None) -> EnvState:
        """New games, from the start or from a written position."""
        opened, keys = self._deal(keys, position)
        log, last_actions = MoveLog.blank(self.rules, len(keys)), np.empty(len(keys), np.int64)
        log.open(0, np.arange(len(keys)), opened, last_actions)
        return EnvState(self.rules.observe(opened.positions), keys, last_actions, log, 0)

    def restart(self, state: EnvState, rows: Ints, keys: Keys, position: object = None) -> EnvState:
        """New games in some rows; the others stand as they are."""
        positions, all_keys = state.step.positions.copy(), state.keys.copy()
        last_actions = np.where(state.step.forfeits, WAIT, state.last_actions)
        opened, all_keys[rows] = self._deal(keys, position)
        positions[rows] = opened.positions
        state.log.open(state.clock, rows, opened, last_actions)
        return EnvState(
            self.rules.observe(positions), all_keys, last_actions, state.log, state.clock
        )

    def advance(self, state: EnvState, given: NDArray[np.integer]) -> EnvState:
        """Play the learner's actions and the replies. Finished games begin anew instead."""
        positions, keys, log = state.step.positions.copy(), state.keys.copy(), state.log
        actions, count, clock = given.astype(np.int64), self.game.action_count, state.clock + 1
        if (row := _renew(self._start, count, positions, keys, actions, *log, clock)) >= 0:
            raise SparringError(f"actions[{row}] is {given[row]}, outside 0 to {count - 1}")
        if not self.opponents and not self._has_openings:
            return EnvState(
                self._play(positions, actions, "the learner", True), keys, actions, log, clock
            )

        if len(renewed := state.step.over.nonzero()[0]):
            opened, keys[renewed] = self._deal(keys[renewed])
            positions[renewed] = opened.positions
        step = self._play(positions, actions, "the learner", observe=not self.opponents)
        if self.opponents:
            # A game that has just ended ignores its action here, and hands the turn back.
            rows, own = (~(step.over | state.step.over)).nonzero()[0], step
            facing = own.positions.take(rows, axis=0)
            histories = log.histories(clock, rows, facing) if self._needs_history else None
            actions[rows] = _ask(self.opponents, facing, keys[rows], histories)
            step = self._play(own.positions, actions, "the opponent", observe=True)
            np.subtract(own.rewards, step.rewards, out=step.rewards)
            np.logical_or(own.forfeits, step.forfeits, out=step.forfeits)
            log.ring[clock % len(log.ring)] = actions
            clock += 1
        if len(renewed):
            log.open(clock, renewed, opened, actions)
        return EnvState(step, keys, actions, log, clock)

    def close(self) -> None:
        for opponent in self.opponents:
            opponent.close()

    def _play(self, positions: Positions, actions: Actions, who: str, observe: bool) -> Step:
        step = self.rules.step(positions, actions, observe=observe)
        if np.count_nonzero(step.forfeits):
            for row in np.flatnonzero(step.forfeits & (actions != RESIGN))[:1]:
                self.referee.object_to(positions[row], int(actions[row]), who)
        return step

    def _deal(self, keys: Keys, position: object = None) -> tuple[Opened, Keys]:
        """Unfinished games with the learner to move. Any that end too soon are dealt again."""
        openings: Openings = self._openings
        seat = self.seat or self.game.spec.default_seat
        if position is not None:
            notation = self.game.notation
            openings = listed = ListedOpenings(notation, [notation.unfinished(position)])
            seat = self.seat or SEATS[players(listed.all.positions)[0]]
        opened = self._try_deal(self.opponents, openings, seat, keys)
        for _ in range(MAX_DRAWS):
            again = opened.positions[:, OVER].nonzero()[0]
            if not len(again):
                return opened, keys
            keys = keys.copy()
            keys[again] = derive(keys[again], Purpose.REDRAW)
            redrawn = self._try_deal(self.opponents, openings, seat, keys[again])
            for whole, part in zip(opened, redrawn, strict=True):
                if whole is not None and part is not None:
                    whole[again] = part
        raise self._never_a_turn()

    def _try_deal(
        self, opponents: list[Player], openings: Openings, seat: str, keys: Keys
    ) -> Opened:
        opened = openings.draw(keys)
        if not opponents:
            return opened
        positions, moves = (
            opened.positions,
            np.empty((len(keys), opened.moves.shape[1] + 1), np.int64),
        )
        moves[:, :-1], moves[:, -1] = opened.moves, WAIT
        if len(rows := (players(positions) != seats_for(seat, keys)).nonzero()[0]):
            needed = any(opponent.needs_history for opponent in opponents)
            histories, facing = opened.take(rows).histories() if needed else None, positions[rows]
            moves[rows, -1] = actions = _ask(opponents, facing, keys[rows], histories)
            positions[rows] = self._play(facing, actions, "the opponent", False).positions
        return Opened(positions, moves, opened.starts)

    def _check_learner_gets_a_turn(self, opponents: list[Player]) -> None:
        keys, seat = trial_keys(), self.seat or self.game.spec.default_seat
        # Opponents are only troubled for a trial if a game can end that early at all.
        opened = self._openings.draw(keys).positions
        if self.rules.step(
            opened, self.rules.random_actions(opened, keys), observe=False
        ).over.any():
            dealt = self._try_deal(opponents, self._openings, seat, keys)
            if (dealt.positions[:, OVER] == 0).sum() < TRIAL_SURVIVORS:
                raise self._never_a_turn()

    def _never_a_turn(self) -> SparringError:
        return SparringError(
            "the opponent ends or forfeits the game before the learner's first turn: "
            "change the seat, the opening moves, the position or the opponent"
        )


@kernel
def _renew(
    start: Position,
    action_count: int,
    positions: Positions,
    keys: Keys,
    actions: Actions,
    ring: Moves,
    from_start: Flags,
    clock: int,
) -> int:
    """Log the actions. Put finished games back at the start, to wait there with their next keys.

    Returns the first other game whose action is outside the action space, or -1.
    """
    logged = ring[(clock - 1) % len(ring)]
    for i in range(len(positions)):
        logged[i] = actions[i]
        if positions[i, OVER]:
            from_start[i] = True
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


def _ask(
    opponents: list[Player], positions: Positions, keys: Keys, histories: Histories | None
) -> Actions:
    """Each game's opponent's move. A game's key says which opponent is its own."""
    ply_keys = move_keys(keys, positions)
    if len(opponents) == 1 and len(keys):
        return opponents[0].act(positions, ply_keys, histories)
    actions = np.empty(len(keys), np.int64)
    drawn = (uniform(keys, Purpose.OPPONENT) * len(opponents)).astype(np.int64)
    for number in np.unique(drawn):
        rows = drawn == number
        actions[rows] = opponents[number].act(
            positions[rows], ply_keys[rows], some(histories, rows)
        )
    return actions


def _two_names(keys: object) -> tuple[str, str]:
    match keys:
        case (str(board), str(mask)) if board != mask:
            return board, mask
    raise SparringError(f'dict_keys must be two names, such as ("obs", "mask"), not {brief(keys)}')
