"""Reviewing the moves of recorded games: exactly near the end, and by estimate before that.

Searches of a position and of the next one give values that differ. So the games are searched
apart, and then minimax over all the positions that they reach makes the estimates agree. A position
then has one value, however it is reached or turned, and a move loses the fall to the next value.
"""

import enum
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.agents.search.move_values import MoveTable, evaluate
from sparring.agents.search.solver import MakeSolver, thread_solver
from sparring.benchmarks.grade.moves import describe_mistake, in_endgame
from sparring.benchmarks.report.progress import progress_bar
from sparring.benchmarks.review.result import (
    PHASES,
    GameReview,
    Losses,
    PlayerReview,
    Review,
    TurningPoint,
)
from sparring.benchmarks.viewer.analysis import expected_result
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import SparringError
from sparring.core.interrupts import keep_partial_result
from sparring.games.arrays import Actions, Flags, Floats, Ints, Positions, players
from sparring.games.game import Game
from sparring.games.records import replay
from sparring.games.records.collection import GameCollection
from sparring.games.records.record import GameRecord
from sparring.games.rules import BINARY, PackedRules

MAX_DEPTH, USUAL_MOVES_LEFT = 24, 16
_FIRST_PASS_SHALLOWER = 2  # The plies saved by the search for the played move's best rival.
_MOVES_IN_CHUNK = 512


class _Trust(enum.IntEnum):
    """How a move's value was found. Of two values for one position, the more trusted is taken."""

    ROUGH = 0
    FULL_DEPTH = 1
    SOLVED = 2


class Tree(NamedTuple):
    """Three arrays with an entry for each position, and three with one for each legal move."""

    names: NDArray[Any]  # From `canonical_names`.
    heights: Ints  # A position stands higher than any that can follow it.
    move_counts: Ints
    children: NDArray[Any]  # The name of the position that each move leads to.
    values: NDArray[np.float32]  # For the mover. It may be NaN if the child is among the positions.
    trust: NDArray[np.int8]  # The `_Trust` of each value.


class _Searched(NamedTuple):
    """One game's moves. All the games are held until the last is searched, so it is kept small."""

    positions: Positions
    actions: Actions
    judged: Flags
    exact: Flags
    values: NDArray[np.float32]  # For the mover, of each legal action where the move is judged.
    tree: Tree | None  # The judged positions, in a game that has estimates.


class _JudgedMoves(NamedTuple):
    """An entry for each move. Where a move was not judged, its values and loss are NaN."""

    positions: Positions
    actions: Actions
    table: MoveTable
    better: Actions  # A best move: the one played, if it is one.
    losses: Floats
    exact: Flags
    phases: Ints  # -1 where the move does not count towards its player's losses.


@dataclass(frozen=True)
class Reviewer:
    game: Game
    depth: int
    moves_left: int  # Positions with at most this many moves left are solved.
    threads: int = 1
    network: str | None = None  # The name of the user's network, if one makes the estimates.
    make_solver: MakeSolver | None = None  # Makes a solver that uses the user's network.

    def search(self, records: Sequence[GameRecord]) -> list[_Searched]:
        rules, (positions, actions, lengths) = self.game.rules, self._moves(records)
        numbered = zip(map(np.arange, lengths), records, strict=True)
        chosen = np.concatenate([plies >= record.dealt for plies, record in numbered])
        exact = chosen & in_endgame(self.game, positions, self.moves_left)
        values = np.full((len(actions), self.game.action_count), np.nan)
        values[exact] = evaluate(
            self.game, positions[exact], self.moves_left, self.threads, self.make_solver
        ).action_values
        trust, ends = np.full(values.shape, _Trust.SOLVED), lengths.cumsum()
        if estimates := thread_solver(self.game, self.threads, self.make_solver).estimates:
            early, is_last = chosen & ~exact, np.isin(np.arange(len(actions)), ends - 1)
            values[early], trust[early] = self._estimates(
                positions[early], actions[early], is_last[early]
            )
        judged, found = chosen if estimates else exact, []
        for rows in np.split(np.arange(len(actions)), ends[:-1]):
            own = rows[judged[rows]]
            tree = tree_of(rules, positions[own], values[own], trust[own]) if estimates else None
            listed = values[own][rules.legal(positions[own])].astype(np.float32)
            found.append(
                _Searched(positions[rows], actions[rows], judged[rows], exact[rows], listed, tree)
            )
        return found

    def judge(self, searched: Sequence[_Searched]) -> Iterator[_JudgedMoves]:
        trees = [each.tree for each in searched if each.tree]
        agreed = agreed_values(trees) if trees else [each.values for each in searched]
        for (positions, actions, judged, exact, _, _), listed in zip(searched, agreed, strict=True):
            legal, rows = self.game.rules.legal(positions), np.arange(len(actions))
            values = np.full(legal.shape, np.nan)
            values[legal & judged[:, None]] = listed
            table = MoveTable(values, self.game.rules.max_margin)
            is_best = table.is_best
            better = np.where(is_best[rows, actions], actions, is_best.argmax(axis=1))
            losses = table.loss_of(actions) + 0  # Adding 0 turns -0.0 into 0.0.
            counted = judged & ((legal.sum(axis=1) > 1) | ~legal[rows, actions])
            phases = np.where(counted, self._phases(positions), -1)
            yield _JudgedMoves(positions, actions, table, better, losses, exact, phases)

    def _moves(self, records: Sequence[GameRecord]) -> replay.Plies:
        """List the games' moves. A final illegal move is included, but a resignation is not."""
        positions, actions = list[Positions](), list[tuple[int, ...]]()
        for record, along in replay.with_positions(self.game.notation, records):
            is_illegal = record.forfeit and 0 <= record.actions[-1] < self.game.action_count
            actions.append(record.actions if is_illegal else record.played_actions)
            positions.append(along[: len(actions[-1])])
        joined = np.fromiter(itertools.chain.from_iterable(actions), np.int64)
        return replay.Plies(np.concatenate(positions), joined, np.array(list(map(len, actions))))

    def _estimates(
        self, positions: Positions, actions: Actions, is_last: Flags
    ) -> tuple[Floats, Ints]:
        """Estimate each move's value as a whole margin, and give the `_Trust` of each.

        The best of many rough values is too high, so the likeliest rival of the move played is
        searched afresh. The other moves stay as far behind the rival as they first seemed. The
        move played takes its value from the next position, so it is searched only if it `is_last`.
        """
        game, rows = self.game, np.arange(len(actions))
        shallower = max(1, self.depth - _FIRST_PASS_SHALLOWER)
        rough = evaluate(game, positions, shallower, self.threads, self.make_solver).action_values
        rough[rows, actions] = np.nan
        rivals = rows, np.nan_to_num(rough, nan=-np.inf).argmax(axis=1)
        wanted, deep = np.zeros(rough.shape, np.bool_), np.full(rough.shape, np.nan)
        wanted[rivals] = ~np.isnan(rough[rivals])
        wanted[rows, actions] = is_last & game.rules.legal(positions)[rows, actions]
        rows, actions, step = game.rules.successors(positions, wanted)
        solver = thread_solver(game, self.threads, self.make_solver)
        deep[rows, actions] = -solver.run(lambda: solver.estimate(step.positions, self.depth - 1))
        values = np.where(wanted, deep, rough + (deep[rivals] - rough[rivals])[:, None])
        trust = np.where(wanted, _Trust.FULL_DEPTH, _Trust.ROUGH)
        return values.round().clip(-game.rules.max_margin, game.rules.max_margin), trust

    def phase_limits(self) -> dict[str, int]:
        """Map each phase to its most moves left. A long game's endgame is its solved part."""
        if (at_start := self.game.rules.moves_left(self.game.rules.start())) is None:
            return {"game": 0}
        first = int(at_start[0])
        last = self.moves_left if self.moves_left < first else first // 3
        return dict(zip(PHASES, (first, max(last, 2 * first // 3), last), strict=True))

    def _phases(self, positions: Positions) -> Ints:
        moves_left, (_, *later) = (
            self.game.rules.moves_left(positions),
            self.phase_limits().values(),
        )
        if moves_left is None:
            return np.zeros(len(positions), np.int64)
        phases: Ints = (moves_left[:, None] <= later).sum(axis=1)
        return phases

    def game_review(self, record: GameRecord, moves: _JudgedMoves) -> GameReview:
        positions, actions, table, better, losses, exact, phases = moves
        best, movers, name = table.best, players(positions), self.game.notation.action_name
        names = tuple(n or s for n, s in zip(record.players, self.game.notation.sides, strict=True))
        turning_point = None
        if (ply := self._turning_ply(record.winner, moves)) is not None:
            mistake = describe_mistake(self.game, positions[ply], table[ply], int(actions[ply]))
            turning_point = TurningPoint(ply + 1, names[movers[ply]], bool(exact[ply]), mistake)
        usual_start = self.game.notation.format(self.game.rules.start()[0])
        review = GameReview(
            number=record.number,
            players=(names[0], names[1]),
            winner=record.winner,
            finished=record.finished,
            discs=record.discs,
            moves=tuple(map(name, actions.tolist())),
            movers=tuple(movers.tolist()),
            best_moves=tuple(
                "" if np.isnan(v) else name(a) for a, v in zip(better.tolist(), best, strict=True)
            ),
            values=tuple((best * (1 - 2 * movers) + 0).tolist()),
            losses=tuple(losses.tolist()),
            exact=tuple(exact.tolist()),
            turning_point=turning_point,
            dealt=min(record.dealt, len(actions)),
            start=None if record.start == usual_start else record.start,
            forfeit=record.forfeit,
        )
        review._keep_for_page(record, table.values[self.game.rules.legal(positions)], phases)
        return review

    def _turning_ply(self, winner: int | None, moves: _JudgedMoves) -> int | None:
        """Find the ply of the game's turning point, as `TurningPoint` defines it."""
        best, losses, is_loser = moves.table.best, moves.losses, players(moves.positions) != winner
        suspects = is_loser & (losses >= 1)
        if winner is not None:
            suspects[: np.flatnonzero(is_loser & (best >= 0)).max(initial=0)] = False
        before, after = (
            expected_result(margin, moves.exact, self.game.spec.clear_lead)
            for margin in (best, best - losses)
        )
        plies = np.flatnonzero(suspects).tolist()
        return max(plies, key=lambda n: (before[n] - after[n], losses[n]), default=None)


def run(reviewer: Reviewer, games: GameCollection, workers: Workers) -> Review:
    game, names = reviewer.game, list(reviewer.phase_limits())
    if not game.rules.has_endgames:
        raise SparringError(
            f"{game.name} is too large to solve whole: give its rules an empties method, so that "
            "its endgames can be found"
        )
    searched = list[_Searched]()

    def result(partial: bool) -> Review:
        reviews = list[GameReview]()
        # For each player and phase: the moves, the solved moves, and the margin lost.
        sums = defaultdict[str, Floats](lambda: np.zeros((len(names), 3)))
        for record, moves in zip(games, reviewer.judge(searched), strict=False):
            reviews.append(reviewer.game_review(record, moves))
            _add_losses(sums, reviews[-1], moves.phases)
        counts = Counter(name for each in reviews for name in set(each.players))
        found = [
            PlayerReview(
                **vars(_losses(*by_phase.sum(axis=0))),
                player=name,
                games=counts[name],
                phases={n: _losses(*row) for n, row in zip(names, by_phase, strict=True)},
            )
            for name, by_phase in sums.items()
        ]
        found.sort(key=lambda each: (not each.moves, each.discs_lost if each.moves else 0))
        dealt = sum(each.dealt for each in reviews)
        note = f"{dealt:,} opening move{'s' * (dealt != 1)}, which neither player chose"
        skipped = (*games.skipped, note) if dealt else games.skipped
        settings: dict[str, object] = {"depth": reviewer.depth, "empties": reviewer.moves_left}
        settings |= {"network": reviewer.network} if reviewer.network else {}
        return Review(
            game.name, tuple(found), tuple(reviews), skipped, settings, partial, game.spec.unit
        )

    with keep_partial_result(lambda: result(partial=True) if searched else None):
        with (
            progress_bar(workers.progress) as update,
            workers.run(
                _chunks(reviewer, games),
                lambda: thread_solver(game).compile(),
                threads=game.rules.is_compiled,
            ) as results,
        ):
            for chunk in results:
                searched.extend(chunk)
                update(len(searched) / len(games), f"game {len(searched):,}")
        return result(partial=False)


def _chunks(
    reviewer: Reviewer, games: GameCollection
) -> Iterator[functools.partial[list[_Searched]]]:
    size = max(1, _MOVES_IN_CHUNK // reviewer.game.rules.max_plies)
    for first in range(0, len(games), size):
        yield functools.partial(reviewer.search, list(games[first : first + size]))


def _add_losses(sums: dict[str, Floats], review: GameReview, phases: Ints) -> None:
    for seat, name in enumerate(review.players):
        own = (phases >= 0) & (np.array(review.movers) == seat)
        figures = np.column_stack([np.ones(len(phases)), review.exact, review.losses])
        np.add.at(sums[name], phases[own], figures[own])


def _losses(moves: float, solved: float, lost: float) -> Losses:
    return Losses(int(moves), float(lost / moves) if moves else np.nan, bool(solved == moves))


def tree_of(rules: PackedRules, positions: Positions, values: Floats, trust: Ints) -> Tree:
    """Make a tree from `values` and `trust`, which are both `(n, action_count)`."""
    legal, moves_left = rules.legal(positions), rules.moves_left(positions)
    assert moves_left is not None
    assert rules.alternates  # As in every game whose solver estimates.
    must_pass = 0 if rules.pass_action is None else legal[:, rules.pass_action]
    return Tree(
        canonical_names(rules, positions),
        2 * moves_left + must_pass,
        legal.sum(axis=1),
        canonical_names(rules, rules.successors(positions, legal)[2].positions),
        values[legal].astype(np.float32),
        trust[legal].astype(np.int8),
    )


def agreed_values(trees: Sequence[Tree]) -> list[NDArray[np.float32]]:
    """Run minimax over all the trees together, and return each tree's new `values`."""
    whole = Tree(*map(np.concatenate, zip(*trees, strict=True)))
    names, numbers = np.unique(np.concatenate([whole.names, whole.children]), return_inverse=True)
    parents, children = np.split(numbers, [len(whole.names)])
    worth = np.full(len(names), np.nan, np.float32)  # To the player who moves into each position.
    for level in np.unique(whole.trust):
        known = (whole.trust == level) & ~np.isnan(whole.values)
        worth[children[known]] = whole.values[known]
    children_of = np.split(children, whole.move_counts.cumsum())
    for row in np.argsort(whole.heights):
        worth[parents[row]] = 0 - worth[children_of[row]].max()
    return np.split(worth[children], np.cumsum([len(each.children) for each in trees])[:-1])


def canonical_names(rules: PackedRules, positions: Positions) -> NDArray[Any]:
    """Name each position by bytes that its symmetric copies share."""
    seen, size = rules.observe(positions), int(np.prod(rules.observation_shape))
    images = rules.symmetric_copies(seen.observations, seen.masks)
    packed: Any = np.array([boards.reshape(-1, size) for boards, _ in images], np.int8)
    if rules.observation_range == BINARY:
        packed = np.packbits(packed, axis=2)
    least: NDArray[Any] = np.sort(packed.view(f"S{packed.shape[2]}")[..., 0], axis=0)[0]
    return least
