"""One game between the person at the terminal and an agent."""

from collections.abc import Sequence

import numpy as np

from sparring.benchmarks.grading.marking import is_late, mark
from sparring.benchmarks.reports.display import Block, Heading, printable
from sparring.benchmarks.reports.grades import mistake_blocks
from sparring.benchmarks.results import PlayedGame
from sparring.cli import common
from sparring.core.errors import SparringError
from sparring.core.keys import Keys, seed_keys
from sparring.envs.adapters.episodes import seats_for
from sparring.envs.rules import OVER, PLY, Actions, Agent, Game, Positions, move_keys

_REVIEWED_EMPTIES = 20
_HELP = "Type a move, or: hints, undo, quit."


def announce(game: Game, names: Sequence[str], ply: int, action: int) -> str:
    return printable(
        f"{ply + 1}. {names[ply % 2]} ({game.sides[ply % 2]}): {game.action_name(action)}"
    )


def status_line(game: Game, played: PlayedGame) -> str:
    """The score and the winner of a finished game."""
    names = [f"{name} ({side})" for name, side in zip(played.players, game.sides, strict=True)]
    score = f"{names[0]} {played.discs[0]}, {names[1]} {played.discs[1]}. " if played.discs else ""
    if played.winner is None:
        return f"{score}A draw."
    how = " by forfeit" if played.forfeit else ""
    return f"{score}Winner{how}: {names[played.winner]}."


class Sitting:
    def __init__(self, opponent: Agent, seat: str, seed: int) -> None:
        self._game, self._opponent, self._keys = opponent.game, opponent, seed_keys([seed])
        self._seat = int(seats_for(seat, self._keys)[0])
        self._names = ("you", opponent.name) if self._seat == 0 else (opponent.name, "you")
        self._steps = [self._game.observe(self._game.start())]
        self._hints = False
        self.actions: list[int] = []

    @property
    def is_over(self) -> bool:
        return bool(self._now[0, OVER])

    def run(self) -> None:
        """Play until the game ends or the person leaves."""
        game = self._game
        example = game.action_name(0)
        print(printable(f"You are {game.sides[self._seat]}, against {self._opponent.name}."))
        print(f"Moves look like {example}. {_HELP}")
        while not self.is_over:
            if len(self.actions) % 2 != self._seat:
                self._play(int(self._opponent.act(self._now, move_keys(self._keys, self._now))[0]))
            elif (passing := game.forced_pass(self._now[0])) is not None:
                print("You have no move.")
                self._play(passing)
            elif not self._take_turn():
                return
        print(f"\n{game.text(self._now[0])}\n{printable(status_line(game, self.summary()))}")

    def summary(self) -> PlayedGame:
        last, discs = self._steps[-1], self._game.discs(self._now)
        last_mover = (len(self.actions) - 1) % 2
        return PlayedGame(
            number=1,
            players=self._names,
            actions=tuple(self.actions),
            winner={1: last_mover, 0: None, -1: 1 - last_mover}[int(last.rewards[0])],
            forfeit=bool(last.forfeits[0]),
            discs=None if discs is None else tuple(discs[0].tolist()),
        )

    def review(self) -> None:
        """Show each move that, by the solver, gave a win or a draw away."""
        game, positions = self._game, np.concatenate([step.positions for step in self._steps[:-1]])
        late = is_late(game, positions, _REVIEWED_EMPTIES)
        blocks: list[Block] = [Heading("Where the result was given away")]
        script = _Script(game, self.actions)
        for ply in np.flatnonzero(late).tolist():
            for mistake in mark(
                script, positions[ply : ply + 1], np.zeros(1, np.int64), self._keys, 1
            ).mistakes:
                blocks += [
                    f"Move {ply + 1}, by {self._names[ply % 2]}:",
                    *mistake_blocks(mistake, game.max_margin > 1),
                ]
        if len(blocks) == 1:
            blocks.append(
                "No move gave anything away." if late.all() else "Not in the part that was solved."
            )
        if not late.all():
            blocks.append(f"The solver looked only at the last {_REVIEWED_EMPTIES} empty squares.")
        common.show(blocks)

    @property
    def _now(self) -> Positions:
        return self._steps[-1].positions

    def _play(self, action: int) -> None:
        print(announce(self._game, self._names, len(self.actions), action))
        self._steps.append(self._game.step(self._now, np.array([action])))
        self.actions.append(action)

    def _take_turn(self) -> bool:
        """Show the board and carry out one good entry. False if the person leaves."""
        game, discs = self._game, self._game.discs(self._now)
        legal = game.legal_names(self._now[0])
        print(f"\n{game.text(self._now[0], hints=self._hints)}")
        if discs is not None:
            print(
                ", ".join(
                    f"{side} {count}" for side, count in zip(game.sides, discs[0], strict=True)
                )
            )
        if self._hints:
            print(f"Legal: {' '.join(legal)}")
        while True:
            try:
                entry = input("Your move: ").strip().lower()
                if entry in ("quit", "q", "exit"):
                    return False
                if entry in ("hints", "hint"):
                    self._hints = not self._hints
                elif entry == "undo":
                    self._undo()
                elif game.action_name(action := game.read_action(entry)) in legal:
                    self._play(action)
                else:
                    raise SparringError(f"{game.action_name(action)} is not legal here")
                return True
            except (SparringError, UnicodeDecodeError) as error:
                print(printable(f"{error}. {_HELP}"))
            except EOFError:
                print()
                return False

    def _undo(self) -> None:
        """Go back to before the last move that the person chose."""
        own_turns = range(self._seat, len(self.actions), 2)
        chosen = [
            ply
            for ply in own_turns
            if self._game.forced_pass(self._steps[ply].positions[0]) is None
        ]
        if not chosen:
            raise SparringError("there is nothing to undo")
        del self.actions[chosen[-1] :], self._steps[chosen[-1] + 1 :]


class _Script(Agent):
    """Replays a game's moves, so that they can be marked like any agent's."""

    def __init__(self, game: Game, actions: list[int]) -> None:
        self.game, self._actions = game, np.array(actions)

    def act(self, positions: Positions, keys: Keys) -> Actions:
        return self._actions[positions[:, PLY]]
