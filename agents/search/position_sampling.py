"""Varied, realistic positions with a chosen number of moves left, each with its history.

A position comes from a game between two fallible players. Each considers between 30% and 100% of
its legal moves, a share that differs from game to game, and plays the best of them. Without a
quick estimate to say which is best, a player only takes wins and meets threats.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.agents.search.move_values import MoveTable
from sparring.agents.search.solver import thread_solver
from sparring.core.errors import SparringError
from sparring.core.jit import kernel
from sparring.core.random_keys import Keys, Purpose, derive, numbered_keys, pick, uniform
from sparring.core.validation import brief, one_of, whole_number
from sparring.games.arrays import (
    OVER,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Floats,
    Ints,
    Positions,
    for_movers,
    identities,
    move_keys,
    moves_made,
    players,
)
from sparring.games.exam import shipped_exam
from sparring.games.game import Game
from sparring.games.histories import Histories, as_histories, extended
from sparring.games.openings import OpenedGames, Openings, after_moves, at_start, trial_keys
from sparring.games.rules import MOST_REACHABLE, MOST_SOLVED, PackedRules, repeat_error

_FEWEST_GAMES, _MOST_ACTIONS = 64, 1 << 17  # Limits on one round of play, over all its games.
_FRUITLESS_GAMES = 8192  # Sampling gives up after so many in a row that add no position.
_STEMS, _FRESH_PLIES = 1024, 10  # `SampledOpenings` replays the last plies of so many games.
_HELD_OUT = 0.2  # The share of all positions that is in the split "test".
_FRESH_SKILL = 0.3  # Better players would mostly play the same moves again.


class Sampler:
    """Finds a game's unfinished positions that have from `low` to `high` moves left."""

    def __init__(
        self, game: Game, empties: object, decisive: bool = False, split: str | None = None
    ) -> None:
        self.game, self.rules, self._decisive = game, game.rules, decisive
        self._split = None if split is None else one_of("split", split, ("train", "test"))
        self._estimates = thread_solver(game).estimates
        counter = moves_left_counter(self.rules)
        if counter is None and empties is not None:
            raise SparringError(
                f"empties does not apply, since {game.name} cannot count the moves that are left: "
                "give its rules an empties method"
            )
        self.counts, self.moves_left = counter is not None, counter or _countdown(self.rules)
        most = int(self.moves_left(self.rules.start())[0])
        if empties is not None:
            self.low, self.high = _checked_range(game, empties, most)
        else:
            self.low, self.high = 1, min(most, game.spec.graded_moves_left) if decisive else most
        if decisive and self._estimates and self.high > MOST_SOLVED:
            raise SparringError(
                f"a position is only known to be decisive once it is solved, and {self.high} "
                f"{game.spec.moves_left_name} take too long: the limit is {MOST_SOLVED}"
            )

    def sample(self, count: int, key: Keys) -> tuple[Positions, Histories]:
        """Sample `count` positions in a random order. They differ, unless the game has too few."""
        parts = [(self.rules.start(0), as_histories([]))]
        seen, attention = set[int](), 1.0
        played = fruitless = found = 0
        while found < count and fruitless < _FRUITLESS_GAMES:
            games = (count - found) * (played + 1) * 9 // (8 * (found + 1))
            games = max(min(games, _MOST_ACTIONS // self.rules.action_count), _FEWEST_GAMES)
            keys = derive(key.repeat(games), np.arange(played, played + games))
            targets = self.low + _below(keys, self.high - self.low + 1)
            considered = attention * self.share_considered(uniform(keys, Purpose.EXPLORATION))
            opened = self.play_on(at_start(self.rules, games), targets, keys, considered)
            reached = opened.take(self.allows(opened.positions))
            fresh = reached.take(_unseen(self.rules, reached.positions, seen))
            kept = fresh.take(self._wanted(fresh.positions, count - found))
            parts.append((kept.positions, kept.histories()))
            played, found = played + games, found + len(kept.moves)
            fruitless = 0 if len(kept.moves) else fruitless + games
            if found < count and 2 * len(fresh.moves) <= len(reached.moves):
                # Sensible play is running out of positions, so list them all, or else play worse.
                if attention == 1 and (every := self._every_position()):
                    listed, lines = every
                    order = derive(key.repeat(len(listed)), np.arange(len(listed))).argsort()
                    rows = order[_unseen(self.rules, listed[order], seen)]
                    rows = rows[self._wanted(listed[rows], count - found)]
                    parts.append((listed[rows], lines[rows]))
                    break
                attention /= 2
        positions, histories = map(np.concatenate, zip(*parts, strict=True))
        if count and not len(positions):
            span = self.low if self.low == self.high else f"{self.low} to {self.high}"
            raise SparringError(
                f"found no {'decisive' if self._decisive else 'unfinished'} position of "
                f"{self.game.name} with {span} {self.game.spec.moves_left_name}"
                + (f" in the split {self._split}" if self._split else "")
            )
        rows = derive(key.repeat(count), ~np.arange(count)).argsort() % max(len(positions), 1)
        return positions[rows], histories[rows]

    def share_considered(self, skills: Floats) -> Floats:
        """Map skills from 0 to 1 to the share of moves, or of wins and threats, considered."""
        # A threat that is overlooked ends the game, and so must be rare.
        least = 0.3 if self._estimates else 0.9
        return least + (1 - least) * skills

    def play_on(
        self, opened: OpenedGames, targets: Ints, keys: Keys, considered: Floats
    ) -> OpenedGames:
        """Play each game until it has at most its target of moves left, and need not pass."""
        rules, positions, columns = self.rules, opened.positions.copy(), [opened.moves]
        if self._estimates:
            columns.append(thread_solver(self.game).play_on(positions, targets, keys, considered))
            return OpenedGames(positions, np.hstack(columns))
        rows = np.arange(len(keys))
        while True:
            goes_on = self.moves_left(going := positions[rows]) > targets[rows]
            if rules.pass_action is not None:
                goes_on |= rules.legal(going)[:, rules.pass_action]
            if not len(rows := rows[goes_on & (going[:, OVER] == 0)]):
                return OpenedGames(positions, np.column_stack(columns))
            going = positions[rows]
            actions = _careful_moves(rules, going, move_keys(keys[rows], going), considered[rows])
            columns.append(np.full(len(keys), WAIT))
            columns[-1][rows], positions[rows] = actions, rules.play(going, actions)

    def allows(self, positions: Positions) -> Flags:
        """Say which positions are unfinished, in the range and the split, and not in the exam."""
        left = self.moves_left(positions)
        allowed: Flags = (positions[:, OVER] == 0) & (self.low <= left) & (left <= self.high)
        if self.game.spec.exam:
            exam, codes = _exam_codes(self.game), _observation_codes(self.rules, positions)
            allowed &= exam[exam.searchsorted(codes) % len(exam)] != codes
        if self._split:
            allowed &= _are_held_out(self.rules, positions) == (self._split == "test")
        return allowed

    def _wanted(self, positions: Positions, count: int) -> Ints:
        """Return the first `count` rows, counting only decisive positions if those are wanted."""
        if not self._decisive:
            return np.arange(min(count, len(positions)))
        rows, done = np.empty(0, np.int64), 0
        while len(rows) < count and len(batch := positions[done : done + count - len(rows)]):
            rows = np.append(rows, done + np.flatnonzero(_are_decisive(self.game, batch)))
            done += len(batch)
        return rows

    def _every_position(self) -> tuple[Positions, Histories] | None:
        """List every allowed position with a shortest history, or None if there are too many."""
        rules, seen = self.rules, set[bytes]()
        levels = [(rules.start(), as_histories([()]))]
        while len(levels[-1][0]):
            frontier, lines = levels[-1]
            legal = rules.legal(frontier) & (self.moves_left(frontier) >= self.low)[:, None]
            if len(seen) > MOST_REACHABLE or legal.sum() > 4 * MOST_REACHABLE:
                return None
            parents, actions, step = rules.successors(frontier, legal)
            rows = np.flatnonzero(self.moves_left(step.positions) >= self.low)
            rows = rows[_first_of_each(identities(step.positions[rows]), seen)]
            levels.append((step.positions[rows], extended(lines[parents[rows]], actions[rows])))
        positions, histories = map(np.concatenate, zip(*levels, strict=True))
        allowed = self.allows(positions)
        return positions[allowed], histories[allowed]


class SampledOpenings(Openings):
    """Positions for episodes to begin at, each a function of its key alone.

    To play a whole game for each would be slow. So a key picks one of a fixed sample, takes its
    last few moves back, and plays those afresh, so that a position seldom comes twice.
    """

    def __init__(self, game: Game, empties: object) -> None:
        self._sampler = sampler = Sampler(game, empties)
        self.empties = sampler.low, sampler.high
        self._whole, self._stems = _stems(game._key, game, self.empties)

    def draw(self, keys: Keys) -> OpenedGames:
        sampler, rows = self._sampler, _below(keys, _STEMS)
        whole, keys = self._whole.take(rows), derive(keys, Purpose.OPENING)
        targets = sampler.moves_left(whole.positions)
        considered = sampler.share_considered(np.full(len(keys), _FRESH_SKILL))
        fresh = sampler.play_on(self._stems.take(rows), targets, keys, considered)
        return whole.replaced(allowed := sampler.allows(fresh.positions), fresh.take(allowed))


@functools.lru_cache(maxsize=32)
def _stems(_: object, game: Game, empties: tuple[int, int]) -> tuple[OpenedGames, OpenedGames]:
    """Sample games, whole and a few plies shorter. The first argument only keys the cache."""
    key = derive(numbered_keys(0, np.arange(1)), Purpose.TRAINING)  # No user's seed gives this key.
    lines, start = Sampler(game, empties).sample(_STEMS, key)[1].tolist(), game.rules.start(_STEMS)
    earlier = [line[:-_FRESH_PLIES] for line in lines]
    return after_moves(game.rules, start, lines), after_moves(game.rules, start, earlier)


def moves_left_counter(rules: PackedRules) -> Callable[[Positions], Ints] | None:
    """The rules' own count or else, in a small game, the length of the longest way to the end."""
    if rules.moves_left(rules.start()) is not None:
        return rules.moves_left  # type: ignore[return-value]
    return None if rules.reachable is None else _longest_games(rules, rules.reachable)


def _longest_games(rules: PackedRules, every: Positions) -> Callable[[Positions], Ints]:
    if rules.repeating_position() is not None:
        raise repeat_error(rules.name)
    order, lengths = (codes := rules.codes(every)).argsort(), np.zeros(len(every), np.int64)

    def rows_of(positions: Positions) -> Ints:
        return order[codes.searchsorted(rules.codes(positions), sorter=order)]

    parents, _, step = rules.successors(every, rules.legal(every))
    _relax_lengths(lengths, parents, rows_of(step.positions))
    return lambda positions: lengths[rows_of(positions)]


@kernel
def _relax_lengths(lengths: Ints, parents: Ints, children: Ints) -> None:
    """Raise each parent's length above its children's. Most children come after their parent."""
    changed = True
    while changed:
        changed = False
        for i in range(len(parents) - 1, -1, -1):
            if lengths[parents[i]] <= lengths[children[i]]:
                lengths[parents[i]], changed = lengths[children[i]] + 1, True


def _countdown(rules: PackedRules) -> Callable[[Positions], Ints]:
    """Count moves left, in a game with no count, as the plies until a long random game ends."""
    positions, longest = rules.start(len(keys := trial_keys())), 0
    while (going := positions[:, OVER] == 0).any():
        positions, keys, longest = positions[going], derive(keys[going], 1), longest + 1
        positions = rules.play(positions, rules.random_actions(positions, keys))
    return lambda positions: longest - moves_made(positions)


def _checked_range(game: Game, empties: object, most: int) -> tuple[int, int]:
    given = empties.tolist() if isinstance(empties, np.ndarray) else empties
    pair = given if isinstance(given, list | tuple) else (given, given)
    try:
        low, high = (whole_number("empties", each, 1, most) for each in pair)
        return whole_number("empties", low, 1, high), high
    except ValueError:
        raise SparringError(
            f"empties must be a whole number from 1 to {most:,}, or a pair (fewest, most) of them, "
            f"not {brief(empties)}: {game.name} begins with {most:,} {game.spec.moves_left_name}"
        ) from None


def _careful_moves(
    rules: PackedRules, positions: Positions, keys: Keys, considered: Floats
) -> Actions:
    """Without a quick solver, take a win, or else play at random and redraw once if that loses."""
    looks = uniform(keys, Purpose.EXPLORATION) < considered
    legal, wins = rules.legal(positions), _winning_moves(rules, positions) & looks[:, None]
    actions = pick(np.where(wins.any(axis=1, keepdims=True), wins, legal), keys)
    after = rules.play(positions, actions)
    threats = _winning_moves(rules, after) & (players(after) != players(positions))[:, None]
    others = legal & (actions[:, None] != np.arange(rules.action_count))
    loses = threats.any(axis=1) | (for_movers(positions, after, rules.final_margins(after)) < 0)
    blocks = others & threats  # In many games, a threat is met by making that move first.
    second = pick(np.where(blocks.any(axis=1, keepdims=True), blocks, others), derive(keys, 1))
    return np.where(looks & loses & others.any(axis=1), second, actions)


def _winning_moves(rules: PackedRules, positions: Positions) -> Flags:
    rows, actions = map(np.ascontiguousarray, (wins := rules.legal(positions)).nonzero())
    after = rules.play(before := positions.take(rows, axis=0), actions)
    wins[rows, actions] = for_movers(before, after, rules.final_margins(after)) > 0
    return wins


def _are_decisive(game: Game, positions: Positions) -> Flags:
    """Whether some legal moves give a better result than others: a win, a draw or a loss."""
    solver = thread_solver(game)
    scores = solver.run(lambda: solver.scores(positions))
    return MoveTable.from_scores(game.rules, positions, scores).is_decisive


@functools.cache
def _exam_codes(game: Game) -> Keys:
    """The sorted codes of the exam's positions, under every symmetry."""
    return np.unique(_symmetric_codes(game.rules, shipped_exam(game).positions))


def _are_held_out(rules: PackedRules, positions: Positions) -> Flags:
    """Say which positions are in the test split. Symmetric ones agree. This must never change."""
    codes = _symmetric_codes(rules, positions).min(axis=0)
    return uniform(codes, Purpose.OPENING) < _HELD_OUT


def _symmetric_codes(rules: PackedRules, positions: Positions) -> Keys:
    """Hash each position under each symmetry, as `(symmetries, n)`."""
    seen = rules.observe(positions)
    copies = rules.symmetric_copies(seen.observations, seen.masks)
    return np.array([_hashes(observations) for observations, _ in copies])


def _unseen(rules: PackedRules, positions: Positions, seen: set[int]) -> Ints:
    """Return the rows whose observations are new, and add their hashes to `seen`."""
    return _first_of_each(_observation_codes(rules, positions).tolist(), seen)


def _first_of_each(names: list[Any], seen: set[Any]) -> Ints:
    rows = []
    for row, name in enumerate(names):
        if name not in seen:
            seen.add(name)
            rows.append(row)
    return np.array(rows, np.int64)


def _observation_codes(rules: PackedRules, positions: Positions) -> Keys:
    return _hashes(rules.observe(positions).observations)


def _hashes(observations: Bytes) -> Keys:
    """Return a 64-bit Zobrist hash of each observation."""
    cells = math.prod(observations.shape[1:])
    weights = numbered_keys(0, np.arange(cells))
    hashes: Keys = np.einsum("nc,c->n", observations.reshape(-1, cells).view(np.uint8), weights)
    return hashes


def _below(keys: Keys, limit: int) -> Ints:
    return (uniform(keys, Purpose.OPENING) * limit).astype(np.int64)
