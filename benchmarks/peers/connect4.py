"""Connect Four's solver beside BitBully, in one run on one core.

    pip install bitbully
    python benchmarks/peers/connect4.py FOLDER

The folder holds Pascal Pons's six sets of positions, such as `begin-hard.txt`. BitBully is under
the AGPL, so no extra of Sparring installs it. Each solver begins each set with an empty table.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import bitbully
import gymnasium
import numpy as np
from timing import pin_to_one_core, random_actions, rate, report

import sparring
from sparring.agents.search.solver import new_solver
from sparring.games.connect4 import book
from sparring.games.connect4.rules import ConnectFour
from sparring.games.custom.compiled import JittedRules
from sparring.games.state import unwrap

GAME = sparring.make_game("connect4")
WITHOUT_BOOK = ("end-easy", "middle-easy", "middle-medium", "begin-easy", "begin-medium")
GAMES_AT_ONCE, STEPS = 16, 500


class WithoutBook(ConnectFour):
    def __init__(self) -> None:
        super().__init__()
        self.book = book.EMPTY


def milliseconds(solve: Callable[[], Any], scores: list[int]) -> float:
    began = time.perf_counter()
    if wrong := int((np.array(solve()) != scores).sum()):
        raise SystemExit(f"{wrong} scores are wrong")
    return 1000 * (time.perf_counter() - began) / len(scores)


def solve_set(path: Path, has_book: bool) -> None:
    lines, scores = zip(*(line.split() for line in path.read_text().splitlines()), strict=True)
    solver, expected = new_solver(GAME), list(map(int, scores))
    solver.rules = GAME.rules if has_book else JittedRules("connect4", WithoutBook)
    solver.compile()
    cast(Any, solver)._search.table.fill(0)  # BitBully, too, clears its table before it is timed.
    positions = unwrap(GAME, GAME.parse(lines))
    ours = milliseconds(lambda: solver.values(positions), expected)
    boards = [bitbully.Board([int(column) - 1 for column in line]) for line in lines]

    def by(method: str) -> float:
        peer = bitbully.BitBully("12-ply-dist" if has_book else None)
        return milliseconds(lambda: list(map(getattr(peer, method), boards)), expected)

    theirs = min(map(by, ("mtdf", "null_window")))  # Its two drivers suit different sets.
    name = f"{path.stem}, with{'' if has_book else 'out'} a book"
    print(
        f"{name}: {ours:.3g} ms; BitBully: {theirs:.3g} ms; ratio {theirs / ours:.2f}", flush=True
    )


def teach() -> None:
    """Play random games with a teacher, and give BitBully the same positions in the same order."""
    sparring.evaluate(GAME, GAME.parse("121212"))
    seconds = 1 / rate(1, lambda: sparring.evaluate(GAME, GAME.init()))
    print(f"every move of the empty board: {seconds:.2f} s")
    envs: Any = gymnasium.make_vec(
        GAME.spec.gymnasium_id, GAMES_AT_ONCE, opponent="self", teacher_depth=1
    )
    infos, rng, lines, seconds = envs.reset(seed=0)[1], np.random.default_rng(0), [], 0.0
    for _ in range(STEPS):
        actions, began = random_actions(infos["action_mask"], rng), time.perf_counter()
        infos = envs.step(actions)[4]
        seconds += time.perf_counter() - began
        lines += [each for each in envs.game_state.histories if each is not None]
    peer, boards = bitbully.BitBully("12-ply-dist"), [bitbully.Board(list(it)) for it in lines]
    theirs = rate(len(lines), lambda: list(map(peer.score_all_moves, boards)))
    report("positions with every move valued", len(lines) / seconds, "BitBully", theirs)


if __name__ == "__main__":
    pin_to_one_core()
    teach()
    solve_set(Path(sys.argv[1], "begin-hard.txt"), has_book=True)
    for each in WITHOUT_BOOK:
        solve_set(Path(sys.argv[1], f"{each}.txt"), has_book=False)
