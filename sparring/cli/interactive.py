"""One game between the person at the terminal and an agent."""

from collections.abc import Sequence

import numpy as np

from sparring import archives
from sparring.agents.agent import Agent
from sparring.benchmarks.reports.display import printable
from sparring.cli import outputs
from sparring.core.errors import SparringError
from sparring.core.keys import seed_keys
from sparring.envs.adapters.dealing import seats_for
from sparring.envs.arrays import OVER, PLY, RESIGN, Position, Positions, move_keys
from sparring.envs.game import Game
from sparring.envs.histories import as_histories
from sparring.envs.records.record import GameRecord

_HELP = "Type a move, or: hints, undo, quit."


def announce(game: Game, names: Sequence[str], position: Position, action: int) -> str:
    ply = int(position[PLY])
    move = "resigns" if action == RESIGN else game.notation.action_name(action)
    return printable(f"{ply + 1}. {names[ply % 2]} ({game.notation.sides[ply % 2]}): {move}")


def status_line(game: Game, played: GameRecord) -> str:
    """The score and the winner of a finished game."""
    names = [
        f"{name} ({side})" for name, side in zip(played.players, game.notation.sides, strict=True)
    ]
    score = f"{names[0]} {played.discs[0]}, {names[1]} {played.discs[1]}. " if played.discs else ""
    if played.winner is None:
        return f"{score}A draw."
    how = " by forfeit" if played.forfeit else ""
    return f"{score}Winner{how}: {names[played.winner]}."


class InteractiveGame:
    def __init__(self, opponent: Agent, begun: GameRecord, seat: str, seed: int) -> None:
        self._game, self._opponent, self._keys = opponent.game, opponent, seed_keys([seed])
        self._seat = int(seats_for(seat, self._keys)[0])
        self._names = ("you", opponent.name) if self._seat == 0 else (opponent.name, "you")
        along, self._begun = self._game.notation.replay(begun), begun
        self._steps = [self._game.rules.observe(position[None]) for position in along]
        self._hints = False
        self.actions = list(begun.actions)

    @property
    def is_over(self) -> bool:
        return bool(self._now[0, OVER])

    def run(self) -> None:
        """Play until the game ends or the person leaves."""
        game = self._game
        example = game.notation.action_name(0)
        print(
            printable(f"You are {game.notation.sides[self._seat]}, against {self._opponent.name}.")
        )
        print(f"Moves look like {example}. {_HELP}")
        while not self.is_over:
            if self._now[0, PLY] % 2 != self._seat:
                keys = move_keys(self._keys, self._now)
                histories = as_histories([None if self._begun.start else tuple(self.actions)])
                self._play(int(self._opponent.act(self._now, keys, histories)[0]))
            elif (passing := game.rules.forced_pass(self._now[0])) is not None:
                print("You have no move.")
                self._play(passing)
            elif not self._take_turn():
                return
        print(
            f"\n{game.renderer.text(self._now[0])}\n{printable(status_line(game, self.record()))}"
        )

    def record(self) -> GameRecord:
        actions = tuple(self.actions)
        forfeit = bool(self._steps[-1].forfeits[0])
        return self._game.notation.record_of(
            GameRecord(
                actions=actions, start=self._begun.start, forfeit=forfeit, players=self._names
            )
        )

    def review(self) -> None:
        game = self._game
        if game.rules.has_endgames:
            outputs.show(archives.review(game, self.record(), empties=game.spec.reviewed_empties))

    @property
    def _now(self) -> Positions:
        return self._steps[-1].positions

    def _play(self, action: int) -> None:
        print(announce(self._game, self._names, self._now[0], action))
        self._steps.append(self._game.rules.step(self._now, np.array([action])))
        self.actions.append(action)

    def _take_turn(self) -> bool:
        """Show the board and carry out one good entry. False if the person leaves."""
        game, discs = self._game, self._game.rules.discs(self._now)
        legal = game.notation.legal_names(self._now[0])
        print(f"\n{game.renderer.text(self._now[0], hints=self._hints)}")
        if discs is not None:
            print(
                ", ".join(
                    f"{side} {count}"
                    for side, count in zip(game.notation.sides, discs[0], strict=True)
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
                elif game.notation.action_name(action := game.notation.read_action(entry)) in legal:
                    self._play(action)
                else:
                    raise SparringError(f"{game.notation.action_name(action)} is not legal here")
                return True
            except (SparringError, UnicodeDecodeError) as error:
                print(printable(f"{error}. {_HELP}"))
            except EOFError:
                print()
                return False

    def _undo(self) -> None:
        """Go back to before the last move that the person chose."""
        plies = range(len(self._begun.actions), len(self.actions))
        own_turns = [ply for ply in plies if self._steps[ply].positions[0, PLY] % 2 == self._seat]
        chosen = [
            ply
            for ply in own_turns
            if self._game.rules.forced_pass(self._steps[ply].positions[0]) is None
        ]
        if not chosen:
            raise SparringError("there is nothing to undo")
        del self.actions[chosen[-1] :], self._steps[chosen[-1] + 1 :]
