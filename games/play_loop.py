"""The one loop that plays games between agents."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sparring.core.jit import kernel
from sparring.core.random_keys import Keys
from sparring.games.arrays import (
    WAIT,
    Actions,
    Flags,
    Ints,
    Moves,
    Positions,
    Step,
    any_true,
    move_keys,
    players,
)
from sparring.games.custom.compiled import JittedRules
from sparring.games.histories import Histories, extended, rows_of
from sparring.games.openings import OpenedGames
from sparring.games.records.record import GameRecord, Replies
from sparring.games.rules import PackedRules

_FIRST_WIDTH = 72  # The moves that each game has room for at first. The room doubles as needed.


class Player(Protocol):
    """What the loop needs of an agent."""

    name: str
    traits: Any  # The loop reads only `needs_history` and `is_language_model`.
    moves_at_random: bool

    def act(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> Actions: ...

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]: ...

    def close(self) -> None: ...


class Ply(NamedTuple):
    """One move in each game of a batch that was still going."""

    rows: Ints  # Those games' rows in the batch.
    player: int  # The index of the agent that moved. Without a `seating`, that is its seat.
    positions: Positions
    actions: Actions
    step: Step
    histories: Histories | None  # Before the move, if an agent needs them.
    replies: list[Replies] | None  # For each move, if the mover is a language model.


class _Games(NamedTuple):
    """Some unfinished games of a batch."""

    rows: Ints
    positions: Positions
    keys: Keys
    histories: Histories | None

    def take(self, which: Ints) -> "_Games":
        positions, histories = self.positions.take(which, axis=0), rows_of(self.histories, which)
        return _Games(self.rows[which], positions, self.keys[which], histories)

    def joined(self, others: "_Games") -> "_Games":
        pairs: Any = zip(self, others, strict=True)
        return _Games._make(None if pair[0] is None else np.concatenate(pair) for pair in pairs)


def play_out(
    rules: PackedRules,
    agents: Sequence[Player],
    opened: OpenedGames,
    keys: Keys,
    seating: Ints | None = None,
) -> Iterator[Ply]:
    """Play every game to its end.

    `seating` is `(n, 2)`: the indices of each game's agents. By default they are 0 and 1. An agent
    waits until all later agents have moved, so agent 0 gets all its games in one batch.
    """
    needs_history = any(agent.traits.needs_history for agent in agents)
    histories = opened.histories() if needs_history else None
    games = _Games(np.arange(len(keys)), opened.positions, keys, histories)
    player, waiting, in_lockstep = 0, None, False
    while len(games.rows):
        if in_lockstep:  # If turns alternate, games that once share a mover always will.
            player = 1 - player
        else:
            player, games, waiting = _next_to_move(games, seating)
            in_lockstep = rules.alternates and seating is None and waiting is None
        rows, positions, own_keys, histories = games
        agent, ply_keys = agents[player], move_keys(own_keys, positions)
        if agent.traits.is_language_model:
            actions, replies = agent.act_with_replies(positions, ply_keys, histories)
        else:
            actions, replies = agent.act(positions, ply_keys, histories), None
        step = rules.step(positions, actions, observe=False)
        yield Ply(rows, player, positions, actions, step, histories, replies)
        histories = None if histories is None else extended(histories, actions)
        games = _Games(rows, step.positions, own_keys, histories)
        if any_true(step.over):
            games = games.take(np.flatnonzero(~step.over))
        if waiting:
            games = games.joined(waiting)


def _next_to_move(games: _Games, seating: Ints | None) -> tuple[int, _Games, _Games | None]:
    """Return the last agent that is on turn in any game, its games, and any other games."""
    seats = players(games.positions)
    movers = seats if seating is None else seating[games.rows, seats]
    player = int(movers[movers.argmax()])  # This is quicker than `max` on a small batch.
    if movers[movers.argmin()] == player:
        return player, games, None
    own, others = np.flatnonzero(movers == player), np.flatnonzero(movers < player)
    return player, games.take(own), games.take(others)


class PlayedGames(NamedTuple):
    """A batch of finished games."""

    moves: Moves
    finals: Positions
    results: Ints  # For the first player: -1, 0 or 1.
    forfeits: Flags
    starts: NDArray[Any] | None
    dealt: Ints  # How many of the moves were each game's opening.
    replies: list[Replies] | None = None  # Each game's, if a player is a language model.

    def take(self, rows: slice) -> "PlayedGames":
        columns: list[Any] = [None if column is None else column[rows] for column in self]
        return PlayedGames(*columns)

    def records(
        self, rules: PackedRules, names: tuple[str, str], numbers: Ints
    ) -> Iterator[GameRecord]:
        pieces, lengths = rules.piece_counts(self.finals), (self.moves != WAIT).sum(axis=1)
        for row, number in enumerate(numbers.tolist()):
            yield GameRecord(
                game=rules.name,
                number=number,
                players=names,
                start=None if self.starts is None else self.starts[row],
                actions=tuple(self.moves[row, : lengths[row]].tolist()),
                winner={1: 0, 0: None, -1: 1}[self.results[row]],
                dealt=int(self.dealt[row]),
                forfeit=bool(self.forfeits[row]),
                discs=None if pieces is None else tuple(pieces[row].tolist()),
                replies=() if self.replies is None else self.replies[row],
            )


def play_batch(
    rules: PackedRules,
    agents: Sequence[Player],
    opened: OpenedGames,
    keys: Keys,
    seating: Ints | None = None,
) -> PlayedGames:
    """Run `play_out`, and collect the moves and results."""
    count, opening = opened.moves.shape
    dealt, forfeits = (opened.moves != WAIT).sum(axis=1), np.zeros(count, np.bool_)
    if isinstance(rules, JittedRules) and all(agent.moves_at_random for agent in agents):
        finals, moves = rules.play_randomly(opened.positions, keys, opened.moves)
        results = np.sign(rules.margins(finals)) * (1 - 2 * players(finals))
        return PlayedGames(moves, finals, results, forfeits, opened.starts, dealt)
    lengths = dealt.copy()
    moves = np.full((count, opening + _FIRST_WIDTH), WAIT, np.int16)
    moves[:, :opening] = opened.moves
    finals, results = opened.positions.copy(), np.zeros(count, np.int64)
    replies: list[Replies] | None = None
    for ply in play_out(rules, agents, opened, keys, seating):
        if ply.replies is not None:
            replies = replies or [()] * count
            seats = players(ply.positions).tolist()
            for row, seat, said in zip(ply.rows.tolist(), seats, ply.replies, strict=True):
                at = int(lengths[row])
                replies[row] += tuple(dataclasses.replace(it, ply=at, seat=seat) for it in said)
        if _append(moves, lengths, ply.rows, ply.actions) == moves.shape[1]:
            moves = np.hstack([moves, np.full_like(moves, WAIT)])
        if len(over := ply.step.over.nonzero()[0]):
            ended, movers = ply.rows[over], players(ply.positions.take(over, axis=0))
            results[ended] = ply.step.rewards[over] * (1 - 2 * movers)
            finals[ended] = ply.step.positions.take(over, axis=0)
            forfeits[ended] = ply.step.forfeits[over]
    moves = moves[:, : lengths.max()]
    return PlayedGames(moves, finals, results, forfeits, opened.starts, dealt, replies)


@kernel
def _append(moves: Moves, lengths: Ints, rows: Ints, actions: Actions) -> int:
    """Add each action to its game's moves, and return the greatest length among those games."""
    longest = 0
    for i in range(len(rows)):
        row = np.uint64(rows[i])
        moves[row, np.uint64(lengths[row])] = actions[i]
        lengths[row] += 1
        longest = max(longest, lengths[row])
    return longest
