"""A batch of games between a learner and its opponents: the heart of the Gymnasium environments.

The single environment is a batch of one, which is why the two agree step for step. Methods return
a new `EnvState` and change no unfinished game, so an error part-way leaves every game as it was.
"""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sparring.agents.agent import SELF_PLAY
from sparring.agents.bot import Bot
from sparring.core.errors import SparringError
from sparring.core.jit import kernel
from sparring.core.random_keys import Keys, Purpose, chance, derive, mix
from sparring.core.validation import brief
from sparring.envs.move_log import MoveLog, write_move
from sparring.envs.opponents import Opponents, close_unused, let_names_through_wrappers
from sparring.envs.refereeing import Referee
from sparring.envs.starts import Dealer, NextGames, Starts
from sparring.envs.teacher import Lesson, Teacher
from sparring.games.arrays import (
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
    any_true,
    copy,
    player_in,
    players,
)
from sparring.games.game import Game
from sparring.games.layouts import Encoding
from sparring.games.openings import OpenedGames
from sparring.games.rules import BINARY
from sparring.games.state import State, rewards_off_turn, wrap

_SWEEP_STEPS = 16  # After this many steps, old opponents that no game needs are released.


class EnvState(NamedTuple):
    """The games at the moment when the learner is to move."""

    step: Step  # Rewards are the learner's, and the observations are from its side.
    keys: Keys  # Each game's key.
    last_actions: Actions
    log: MoveLog  # Earlier states share it, and their unfinished games are never overwritten.
    clock: int  # How many steps the batch has taken.
    lesson: Lesson | None = None  # It is None without a teacher.
    replaced: Flags | None = None  # Where a random move stood in for an illegal one.
    before: Positions | None = None  # Those before the last step, if the learner plays both sides.


class Episodes:
    def __init__(
        self,
        game: Game,
        *,
        opponent: object = None,
        weights: object = None,
        seat: str | None = None,
        opening_moves: int = 0,
        openings: object = None,
        empties: object = None,
        teacher_depth: int | None = None,
        teacher_threads: int = 1,
        reward: str = "result",
        dict_keys: tuple[str, str] | None = None,
        on_illegal: str | None = None,
        render_mode: str | None = None,
        layout: str = "channels_last",
        dtype: Any = "int8",
    ) -> None:
        self.game, self.rules = game, game.rules
        self.referee = Referee(game, on_illegal, render_mode, reward)
        self.encoding = Encoding(game.observation_shape, layout, dtype)
        self._start = game.rules.start()[0]
        self.teacher, self._count = Teacher(game, teacher_depth, reward, teacher_threads), 1
        starts = Starts(game, opening_moves, openings, empties)
        self._dealer = Dealer(game, self.referee, seat, starts)
        self.teacher.check(starts.openings, self._count)
        self.dict_keys = None if dict_keys is None else _two_names(dict_keys)
        let_names_through_wrappers()
        self.opponents = Opponents(game, SELF_PLAY)
        self._next_games: NextGames | None = None
        self.set_opponent(game.spec.default_opponent if opponent is None else opponent, weights)

    def observation_space(self) -> spaces.Space[Any]:
        board = self.encoding.space(self.rules.observation_range)
        if self.dict_keys is None:
            return board
        mask = self.encoding.space(BINARY, (self.game.action_count,))
        return spaces.Dict(dict(zip(self.dict_keys, (board, mask), strict=True)))

    def package(self, observations: Bytes, masks: Bytes) -> Any:
        """Put observations in the layout, and any dict, that the learner asked for."""
        boards = self.encoding.encode(observations)
        if self.dict_keys is None:
            return boards
        return dict(zip(self.dict_keys, (boards, masks.astype(self.encoding.dtype)), strict=True))

    def set_opponent(self, opponent: object, weights: object, held: Keys | None = None) -> None:
        """Change the opponents, except in the games whose keys are `held`."""
        opponents = Opponents(self.game, opponent, weights)
        self._dealer.check_learner_gets_a_turn(opponents)
        if held is not None:
            opponents.take_over(self.opponents, held)
        close_unused(self.opponents.agents, opponents.agents)
        self.opponents, self._next_games = opponents, None

    def set_count(self, count: int) -> None:
        """Say how many games there will be, since the teacher may be too slow for so many."""
        self.teacher.check(self._dealer.starts.openings, count)
        self._count = count

    def set_starts(self, name: str, value: object) -> None:
        """Change `empties` or `openings`, for the games that are dealt from now on."""
        starts = self._dealer.starts.changed(name, value)
        dealer = Dealer(self.game, self.referee, self._dealer.seat, starts)
        dealer.check_learner_gets_a_turn(self.opponents)
        self.teacher.check(starts.openings, self._count)
        self._dealer, self._next_games = dealer, None

    def game_state(self, state: EnvState) -> State:
        """The positions as users hold them. Those of unfinished games have their histories."""
        step = state.step
        histories = state.log.histories(slice(None), step.positions)
        histories[step.over] = None
        rewards = rewards_off_turn(step.positions if state.before is None else state.before, step)
        return wrap(self.game, step.positions.copy(), rewards, histories=histories)

    def infos(self, state: EnvState) -> dict[str, NDArray[Any]]:
        step = state.step
        infos: dict[str, NDArray[Any]] = {
            "action_mask": step.masks,
            "player": players(step.positions),
            "forfeit": step.forfeits.copy(),
            "margin": self.rules.rewarded_margins(step),
        }
        if self.opponents.agents:
            infos["opponent"] = self.opponents.names(state.keys)
        if self.referee.on_illegal == "random":
            replaced = state.replaced
            infos["illegal"] = np.zeros_like(step.over) if replaced is None else replaced.copy()
        return infos if state.lesson is None else infos | state.lesson.infos()

    def info(self, state: EnvState) -> dict[str, Any]:
        """The info of a single game. Taking it from `infos` would be much slower."""
        step = state.step
        info = {
            "action_mask": step.masks[0].copy(),
            "player": step.positions.item(PLY) & 1,
            "forfeit": step.forfeits.item(),
            "margin": self.rules.rewarded_margins(step).item() if step.over.item() else 0,
        }
        if self.opponents.agents:
            info["opponent"] = self.opponents.name(state.keys)
        if self.referee.on_illegal == "random":
            info["illegal"] = state.replaced is not None and state.replaced.item()
        if state.lesson is not None:
            values, exact, regret = state.lesson
            info.update(action_values=values[0].copy(), exact=exact.item(), regret=regret.item())
        return info

    def settings(self) -> dict[str, Any]:
        parts = self._dealer.settings() | self.referee.settings() | self.encoding.settings()
        own = {"dict_keys": self.dict_keys, "teacher_threads": self.teacher.threads}
        return parts | self.teacher.settings() | own

    def snapshot(self, state: EnvState | None) -> dict[str, Any]:
        """The settings, the opponents and the games, for a pickle."""
        games = state and {
            "positions": state.step.positions,
            "forfeits": state.step.forfeits,
            "keys": state.keys,
            "last_actions": state.last_actions,
            "moves": state.log.snapshot(state.step.positions),
            "from_start": state.log.from_start,
        }
        return {
            "game": self.game,
            "opponents": [Bot(agent, 0) for agent in self.opponents.agents],
            "pool": self.opponents.snapshot(),
            "settings": self.settings(),
            "starts": self._dealer.starts.snapshot(),
            "warned": self.referee.warned,
            "games": games,
        }

    @staticmethod
    def from_snapshot(snapshot: dict[str, Any]) -> "Episodes":
        """Restore the settings and the opponents. `resume` then brings back the games."""
        opponent = snapshot["opponents"] or SELF_PLAY
        return Episodes(snapshot["game"], opponent=opponent, **snapshot["settings"])

    def resume(self, snapshot: dict[str, Any]) -> EnvState | None:
        self.referee.warned = snapshot["warned"]
        self._dealer.starts = self._dealer.starts.resumed(snapshot["starts"])
        if snapshot["pool"]:
            self.opponents.resume(snapshot["pool"])
        if (games := snapshot["games"]) is None:
            return None
        step = self.rules.observe(games["positions"])._replace(forfeits=games["forfeits"])
        log = MoveLog.blank(self.rules, len(step.over))
        log.resume(step.positions, games["moves"], games["from_start"])
        lesson = self.teacher.begin(step.positions)
        return EnvState(step, games["keys"], games["last_actions"], log, 0, lesson)

    def begin(self, keys: Keys, given: OpenedGames | None = None) -> EnvState:
        """Begin a game for each key: at the positions `given`, or else as the keywords say."""
        self.opponents.hold_only(keys[:0])
        self._next_games = None
        opened, keys = self._dealer.deal(self.opponents, keys, given)
        log, last_actions = MoveLog.blank(self.rules, len(keys)), np.empty(len(keys), np.int64)
        log.open(np.arange(len(keys)), opened, last_actions)
        lesson = self.teacher.begin(opened.positions)
        return EnvState(self.rules.observe(opened.positions), keys, last_actions, log, 0, lesson)

    def restart(
        self,
        state: EnvState,
        rows: Ints,
        keys: Keys,
        given: OpenedGames | None = None,
        is_seeded: bool = False,
    ) -> EnvState:
        """Begin new games in some rows, and leave the others as they are."""
        positions, all_keys = state.step.positions.copy(), state.keys.copy()
        last_actions = np.where(state.step.forfeits, WAIT, state.last_actions)
        if is_seeded:  # A seed can repeat the key of a game that is held to an old opponent.
            self.opponents.hold_only(np.delete(all_keys, rows))
        if is_seeded or given:
            opened, all_keys[rows] = self._dealer.deal(self.opponents, keys, given)
        else:
            opened, all_keys[rows] = self._deal(state, rows, keys)
        positions[rows], lesson = opened.positions, self.teacher.begin(opened.positions)
        lesson = state.lesson and lesson and state.lesson.replaced(rows, lesson)
        state.log.open(rows, opened, last_actions)
        if (replaced := state.replaced) is not None:
            (replaced := replaced.copy())[rows] = False
        return EnvState(
            self.rules.observe(positions),
            all_keys,
            last_actions,
            state.log,
            state.clock,
            lesson,
            replaced,
        )

    def advance(
        self, state: EnvState, given: NDArray[np.integer], is_checked: bool = False
    ) -> EnvState:
        """Play the learner's actions and the replies. Finished games begin anew instead.

        An action outside the action space is an error. With `is_checked`, the caller vouches that
        no game is over, and that `given` holds only actions or `RESIGN`.
        """
        replaced, step = None, state.step
        if self.referee.on_illegal == "random":
            is_in_range = (given >= 0) & (given < self.game.action_count) | step.over
            if is_checked or is_in_range.all():  # Otherwise `_play` raises, and names the row.
                given, replaced = self.referee.replace_illegal(
                    step.positions, given, state.keys, "the learner"
                )
        after = self._play(state, given, is_checked)
        if state.lesson is None and replaced is None:
            return after
        lesson = state.lesson and self.teacher.follow(
            state.lesson, given, ~step.over, after.step.positions, replaced
        )
        return after._replace(lesson=lesson, replaced=replaced)

    def _deal(self, state: EnvState, rows: Ints, keys: Keys) -> tuple[OpenedGames, Keys]:
        if len(rows) == len(state.keys) or not self.opponents.can_be_asked_early:
            return self._dealer.deal(self.opponents, keys)
        (wanted := next_keys(state.keys))[rows] = keys
        self._next_games = self._next_games or NextGames(self._dealer, self.opponents, wanted)
        return self._next_games.take(rows, wanted)

    def _play(self, state: EnvState, given: NDArray[np.integer], is_checked: bool) -> EnvState:
        positions, keys, log, clock = state.step.positions, state.keys, state.log, state.clock + 1
        actions, is_renewing = given.astype(np.int64), not is_checked and any_true(state.step.over)
        if is_renewing:
            positions, keys = positions.copy(), keys.copy()
        count = self.game.action_count
        if (row := _prepare(self._start, count, is_checked, positions, keys, actions, *log)) >= 0:
            raise SparringError(f"actions[{row}] is {given[row]}, outside 0 to {count - 1}")
        if clock % _SWEEP_STEPS == 0:
            self.opponents.hold_only(state.keys)
        if is_dealing := is_renewing and self._dealer.starts.has_openings:
            renewed = state.step.over.nonzero()[0]
            opened, keys[renewed] = self._deal(state, renewed, keys[renewed])
            positions[renewed] = opened.positions
        step = self.referee.play(positions, actions, "the learner", not self.opponents.agents)
        if self.opponents.agents:
            after = self._reply(
                positions, EnvState(step, keys, actions, log, clock), state.step.over
            )
        else:
            after = EnvState(step, keys, actions, log, clock, before=positions)
        if is_dealing:
            log.open(renewed, opened, after.last_actions)
        return after

    def _reply(self, before: Positions, state: EnvState, renewed: Flags) -> EnvState:
        """Let the opponents move until the learner is on turn again, in new games too."""
        step, keys, opens = state.step, state.keys, self._dealer.chance_to_open
        if self.rules.alternates and not (any_true(step.over) or any_true(renewed)):
            step = self._play_replies(state, step, slice(None), state.last_actions)
        else:
            rows, actions = _replying(before, step.positions, renewed, keys, opens)
            step = self._play_replies(state, step, rows, actions)
        while not self.rules.alternates:
            rows, actions = _replying(before, step.positions, renewed, keys, opens)
            if not any_true(actions != WAIT):
                break
            step = self._play_replies(state, step, rows, actions)
        after = EnvState(step, keys, state.last_actions, state.log, state.clock)
        if any_true(step.over) and any_true(too_soon := step.over & renewed):
            return self._dealt_again(after, too_soon.nonzero()[0])
        return after

    def _play_replies(
        self, state: EnvState, earlier: Step, rows: Ints | slice, actions: Actions
    ) -> Step:
        """Play one reply in these rows, and `actions` in the rest. Rewards stay the learner's."""
        facing, keys = earlier.positions, state.keys
        if not isinstance(rows, slice):
            facing, keys = facing.take(rows, axis=0), keys.take(rows)
        histories = state.log.histories(rows, facing) if self.opponents.need_history else None
        actions[rows] = self.opponents.act(facing, keys, histories)
        state.log.add(earlier.positions, actions, state.last_actions)
        step = self.referee.play(earlier.positions, actions, "the opponent", observe=True)
        if any_true(step.over):
            np.subtract(earlier.rewards, step.rewards, out=step.rewards)
            np.logical_or(earlier.forfeits, step.forfeits, out=step.forfeits)
        return step

    def _dealt_again(self, state: EnvState, rows: Ints) -> EnvState:
        """Replace the new games that the opponent's first move has already ended."""
        rewards, forfeits = state.step.rewards, state.step.forfeits
        after = self.restart(state, rows, derive(state.keys[rows], Purpose.REDRAW))
        rewards[rows] = forfeits[rows] = 0
        return after._replace(step=after.step._replace(rewards=rewards, forfeits=forfeits))


def _replying(
    before: Positions, positions: Positions, renewed: Flags, keys: Keys, chance_to_open: float
) -> tuple[Ints, Actions]:
    """List the unfinished games in which an opponent is to move, and give the others' actions.

    The learner was to move `before` the step, except in any new game that an opponent opens. A game
    waits if the learner is on turn. Any other action makes a finished game hand the turn back.
    """
    rows, actions = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = _list_replying(before, positions, renewed, keys, chance_to_open, rows, actions)
    return rows[:count], actions


@kernel
def _list_replying(
    before: Positions,
    positions: Positions,
    renewed: Flags,
    keys: Keys,
    chance_to_open: float,
    rows: Ints,
    actions: Actions,
) -> int:
    count = 0
    for i in range(len(rows)):
        opens = renewed[i] and chance(keys[i], Purpose.SEAT.value) < chance_to_open
        is_due = player_in(positions[i]) != player_in(before[i]) ^ opens
        rows[count], actions[i] = i, RESIGN if is_due else WAIT
        count += is_due & (positions[i, OVER] == 0)
    return count


@kernel
def _prepare(
    start: Position,
    action_count: int,
    is_checked: bool,
    positions: Positions,
    keys: Keys,
    actions: Actions,
    moves: Moves,
    from_start: Flags,
) -> int:
    """Log the actions, and put finished games back at the start, to wait with their next keys.

    Returns the first other game whose action is outside the action space, or -1.
    """
    for i in range(len(positions)):
        if positions[i, OVER]:
            from_start[i] = True
            copy(start, positions[i])
            keys[i], actions[i] = mix(keys[i], Purpose.NEXT_GAME.value), WAIT
        elif is_checked or 0 <= actions[i] < action_count:
            write_move(moves, positions, actions, i)
        else:
            return i
    return -1


def next_keys(keys: Keys) -> Keys:
    return derive(keys, Purpose.NEXT_GAME)


def last_move(state: EnvState, row: int) -> int:
    """The move to mark in a picture: none after a forfeit."""
    return WAIT if state.step.forfeits[row] else int(state.last_actions[row])


def _two_names(keys: object) -> tuple[str, str]:
    match keys:
        case (str(board), str(mask)) if board != mask:
            return board, mask
    raise SparringError(f'dict_keys must be two names, such as ("obs", "mask"), not {brief(keys)}')
