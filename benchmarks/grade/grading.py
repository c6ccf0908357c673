"""Running a grade, and summing its chunks as they arrive so that its memory stays small."""

import functools
import hashlib
import math
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, closing
from sparring.benchmarks.exploit.best_response import BeamSearch, Guide, is_small
from sparring.benchmarks.exploit.result import SEATS
from sparring.benchmarks.grade.moves import (
    Choices,
    GradedChunk,
    GradedPositions,
    costliest_mistake,
    find_choices,
    warm_up,
)
from sparring.benchmarks.grade.plans import Plan
from sparring.benchmarks.grade.result import MOST_MISTAKES, Accuracy, Exploit, Grade, Mistake
from sparring.benchmarks.intervals import Interval, clustered_interval
from sparring.benchmarks.report.progress import progress_bar
from sparring.benchmarks.report.replies import ReplyCounts, summed
from sparring.benchmarks.workers.pool import Workers
from sparring.core.errors import TimeLimitError
from sparring.core.interrupts import Deadline, keep_partial_result, uninterrupted
from sparring.core.random_keys import Keys
from sparring.core.validation import positive_seconds
from sparring.games.arrays import RESIGN, Actions, Flags, Floats, Positions, identities
from sparring.games.game import Game
from sparring.games.histories import Histories
from sparring.games.records.text_lines import FORFEIT

MOST_CHOICES = 200_000


def run(agent: Agent, plan: Plan, seed: int, time_limit: float | None, workers: Workers) -> Grade:
    """Grade the plan's positions and then, in a small game, find the best response to the agent."""
    game = agent.game
    deadline = Deadline(None if time_limit is None else positive_seconds("time_limit", time_limit))
    totals, exploits = _Totals(game), list[Exploit]()
    is_paid = agent.traits.is_language_model
    # A language model is not asked again, so its best response needs a move in every position.
    graded_moves = _GradedMoves(game) if is_paid and plan.is_complete else None
    exploited = graded_moves if is_paid else agent

    def result(partial: bool) -> Grade:
        probed = bool(exploits) and agent.action_probabilities(game.rules.start()) is None
        return Grade(
            **totals.fields(plan.sampled),
            game=game.name,
            agent=agent.name,
            source=plan.source,
            exploits=tuple(exploits),
            assumed_deterministic=probed,
            skipped=plan.skipped,
            settings={"seed": seed, **plan.settings},
            partial=partial,
            unit=game.spec.unit,
            training_run=agent.training_run,
        )

    chunks = (functools.partial(work, deadline.left()) for work in plan.chunks)
    with (
        keep_partial_result(lambda: result(partial=True) if totals.chunks else None),
        closing(agent),
        progress_bar(workers.progress) as update,
    ):
        try:
            with workers.run(
                chunks,
                functools.partial(warm_up, agent),
                deadline,
                agent.traits.releases_gil,
                is_paid,
            ) as results:
                for chunk in results:
                    with uninterrupted():
                        totals.add(chunk)
                    if graded_moves:
                        graded_moves.add(chunk.graded)
                    update(totals.chunks / plan.chunk_count, "solving positions")
            if exploited and plan.seeks_exploits and is_small(game) and not totals.varies:
                update(0.99, "finding the best response")
                exploits += [_exploit(exploited, seat, seed, deadline) for seat in (0, 1)]
        except _PolicyVaries:
            totals.varies = True
        except TimeLimitError:  # A chunk knows only its own share of the time.
            raise deadline.error() from None
    return result(partial=False)


def _exploit(agent: Agent, seat: int, seed: int, deadline: Deadline) -> Exploit:
    """Find the best response to the agent in one seat, assuming the worst of its random choices."""

    def replies(positions: Positions, keys: Keys, histories: Histories | None) -> Choices:
        if (choices := find_choices(agent, positions, keys, histories)).varied:
            raise _PolicyVaries
        return choices

    game = agent.game
    search = BeamSearch(agent, 1 - seat, seed, Guide(game, deadline), replies)
    line = search.run()
    value, has_resigned = int(search.guide.values(game.rules.start())[0]), RESIGN in line.actions
    moves = game.notation.transcript(line.actions[: len(line.actions) - has_resigned])
    return Exploit(
        seat=SEATS[seat],
        forced=-line.margin,
        perfect=-value if seat else value,
        refutation=f"{moves} {FORFEIT * has_resigned}".strip(),
        forfeit=line.forfeit,
        proven=search.is_exact,
    )


class _PolicyVaries(Exception):
    """A policy gave different answers in one position."""


class _GradedMoves(Agent):
    """Plays the moves that a language model gave in a grade, so that it is not asked again."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._actions = dict[int, int]()  # By each position's code.

    def add(self, graded: GradedPositions) -> None:
        actions = np.where(graded.resigned, RESIGN, graded.probabilities.argmax(axis=1))
        codes = self.rules.codes(graded.positions).tolist()
        self._actions.update(zip(codes, actions.tolist(), strict=True))

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return np.array([self._actions[code] for code in self.rules.codes(positions).tolist()])


class _Totals:
    """A grade's running totals. Sums are exact fractions, so the size of chunks changes none."""

    def __init__(self, game: Game) -> None:
        self.game, self.chunks, self.early_illegal, self.varies = game, 0, 0, False
        self._replies: ReplyCounts | None = None
        self._sums = defaultdict[int | None, Counter[str]](Counter)  # By moves left.
        self._mistakes = dict[str, Mistake]()
        self._choices = dict[str, tuple[dict[str, float], dict[str, int]]]()
        self._games = bytearray()  # Three doubles for each game: see `_as_doubles`.
        # The latest game's number, and its decisive positions with the chance of keeping each.
        self._last_game: tuple[int, list[tuple[bytes, float]]] = -1, []

    def add(self, chunk: GradedChunk) -> None:
        graded, moves_left = chunk.graded, self.game.rules.moves_left(chunk.graded.positions)
        if moves_left is None:
            self._sums[None].update(_sums(graded, np.ones(len(graded.kept), np.bool_)))
        else:
            for count in np.unique(moves_left).tolist():
                self._sums[count].update(_sums(graded, moves_left == count))
        self._add_mistakes(graded)
        self._add_games(chunk)
        if self.game.spec.tabulates_choices:
            self._add_choices(graded)
        self.chunks += 1
        self.early_illegal += chunk.early_illegal
        self.varies |= chunk.varied
        self._replies = summed([self._replies, chunk.replies])

    def fields(self, sampled: bool) -> dict[str, Any]:
        """Return the fields of a `Grade` that come from the chunks."""
        total = Counter[str]()
        for sums in self._sums.values():
            total.update(sums)
        levels = sorted((count for count in self._sums if count is not None), reverse=True)
        return vars(self._accuracy(total)) | {
            "interval": self._interval() if sampled and total["decisive"] else None,
            "illegal": total["illegal"],
            "early_illegal": self.early_illegal,
            "by_empties": {count: self._accuracy(self._sums[count]) for count in levels},
            "choices": {name: chances for name, (chances, _) in self._choices.items()},
            "scores": {name: scores for name, (_, scores) in self._choices.items()},
            "mistakes": tuple(self._worst()),
            "varies": self.varies,
            "replies": self._replies,
            **(self._naive(total) if self._replies else {}),
        }

    def _naive(self, sums: Counter[str]) -> dict[str, Any]:
        as_if = self._accuracy(
            Counter({**sums, "kept": sums["naive_kept"], "lost": sums["naive_lost"]})
        )
        return {
            "naive_rule": self.game.wording.naive_rule,
            "naive_rate": as_if.optimal_rate if sums["decisive"] else None,
            "naive_discs_lost": as_if.discs_lost,
        }

    def _accuracy(self, sums: Counter[str]) -> Accuracy:
        def mean(name: str, among: str) -> float:
            return float(sums[name]) / sums[among] if sums[among] else math.nan

        has_margins = self.game.spec.unit is not None
        return Accuracy(
            positions=sums["positions"],
            decisive=sums["decisive"],
            kept=float(sums["kept"]),
            optimal_rate=mean("kept", "decisive"),
            random_rate=mean("random_kept", "decisive"),
            discs_lost=mean("lost", "choices") if has_margins else None,
            random_discs_lost=mean("random_lost", "choices") if has_margins else None,
        )

    def _add_mistakes(self, graded: GradedPositions) -> None:
        for row in np.flatnonzero(graded.mistaken.any(axis=1) | (graded.resigned > 0)).tolist():
            found = costliest_mistake(self.game, graded, row)
            self._mistakes[found.position] = found
        if len(self._mistakes) > 1.25 * MOST_MISTAKES:
            self._mistakes = {each.position: each for each in self._worst()}

    def _worst(self) -> list[Mistake]:
        return sorted(self._mistakes.values(), key=lambda m: (-m.cost, -m.chance))[:MOST_MISTAKES]

    def _add_choices(self, graded: GradedPositions) -> None:
        """Record each position's choices, keeping only the latest if they are too many."""
        name, most = self.game.notation.action_name, MOST_CHOICES // self.game.action_count
        legal = graded.table.legal
        for row in range(len(graded.positions))[-most:]:
            chances, scores = graded.probabilities[row], graded.table.values[row]
            self._choices[self.game.notation.format(graded.positions[row])] = (
                {name(a): float(chances[a]) for a in chances.nonzero()[0]},
                {name(a): int(scores[a]) for a in legal[row].nonzero()[0]},
            )
        for position in list(self._choices)[:-most]:
            del self._choices[position]

    def _add_games(self, chunk: GradedChunk) -> None:
        """Group the decisive positions by game. A game may go on in the next chunk."""
        graded, rows = chunk.graded, np.flatnonzero(chunk.graded.decisive)
        rows = rows[np.argsort(chunk.game_numbers[rows], kind="stable")]
        game_numbers, names = chunk.game_numbers[rows].tolist(), identities(graded.positions[rows])
        for number, name, kept in zip(game_numbers, names, graded.kept[rows].tolist(), strict=True):
            if number != self._last_game[0]:
                self._games += _as_doubles(self._last_game[1])
                self._last_game = number, []
            self._last_game[1].append((name, kept))

    def _interval(self) -> Interval:
        """Compute the rate's interval over distinct games, since a repeat is no new evidence."""
        games = np.frombuffer(self._games + _as_doubles(self._last_game[1])).reshape(-1, 3)
        _, rows, repeats = np.unique(games[:, 0], return_index=True, return_counts=True)
        return clustered_interval(repeats * games[rows, 1], repeats * games[rows, 2])


def _sums(graded: GradedPositions, chosen: Flags) -> dict[str, Any]:
    decisive, choices = chosen & graded.decisive, chosen & graded.has_choice
    return {
        "positions": int(chosen.sum()),
        "decisive": int(decisive.sum()),
        "choices": int(choices.sum()),
        "illegal": int((chosen & (graded.illegal > 0)).sum()),
        "kept": _exact_sum(graded.kept[decisive]),
        "random_kept": _exact_sum(graded.random_kept[decisive]),
        "lost": _exact_sum(graded.lost[choices]),
        "random_lost": _exact_sum(graded.random_lost[choices]),
        "naive_kept": _exact_sum(graded.naive_kept[decisive]),
        "naive_lost": _exact_sum(graded.naive_lost[choices]),
    }


def _exact_sum(values: Floats) -> Fraction:
    return sum((Fraction(value) * n for value, n in Counter(values.tolist()).items()), Fraction())


def _as_doubles(decisive: list[tuple[bytes, float]]) -> bytes:
    """Pack a game's hash, how often the agent kept the result, and its decisive positions."""
    if not decisive:
        return b""
    digest = int.from_bytes(hashlib.blake2b(repr(decisive).encode(), digest_size=8).digest())
    return np.array([digest, sum(kept for _, kept in decisive), len(decisive)], float).tobytes()
