"""The example games Hex and Kalah beside OpenSpiel's, in one run on one core.

python benchmarks/peers/own_games.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pyspiel
from speed import sparring_vector
from timing import pin_to_one_core, rate, report, side_by_side

import sparring

EXAMPLES = Path(__file__).parents[2] / "examples"
PEERS = {"hex": "hex(board_size=5)", "kalah": "mancala"}
SIMULATIONS = 10_000


def random_games(game: sparring.Game, peer: Any) -> list[float]:
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in (0, 1)]

    def ours() -> None:
        sparring.match(game, "random", "random", games=200_000, progress=False)

    def theirs() -> None:
        for seed in range(20_000):
            pyspiel.evaluate_bots(peer.new_initial_state(), bots, seed)

    return side_by_side(lambda: rate(200_000, ours), lambda: rate(20_000, theirs))


def peers_search(peer: Any, simulations: int) -> Any:
    """UCT with one random rollout for each simulation, and without its solver, as ours is."""
    rollouts = pyspiel.RandomRolloutEvaluator(1, 0)
    return pyspiel.MCTSBot(peer, rollouts, 2.0, simulations, 1000, False, 0, False)


def simulations(game: sparring.Game, peer: Any) -> list[float]:
    """Each searches the first position alone, so ours gains nothing from a batch."""
    ours = sparring.make_policy(game, f"mcts:simulations={SIMULATIONS}")
    theirs, observation = peers_search(peer, SIMULATIONS), game.init().observation[0]
    return side_by_side(
        lambda: rate(5 * SIMULATIONS, lambda: [ours(observation) for _ in range(5)]),
        lambda: rate(SIMULATIONS, lambda: theirs.step(peer.new_initial_state())),
    )


def seconds_in_new_process(code: str, folder: str) -> float:
    caches, began = {"NUMBA_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}, time.perf_counter()
    program = [sys.executable, "-P", "-c", f"import sparring; {code}"]
    subprocess.run(program, env=os.environ | caches, check=True)
    return time.perf_counter() - began


def waits(name: str) -> None:
    """Time whole processes, beginning with nothing compiled, not even Sparring's own kernels."""
    rating = f"sparring.rate({name!r}, 'mcts:simulations=100', progress=False)"
    game = f"sparring.match({name!r}, 'random', 'random', games=2, progress=False)"
    with tempfile.TemporaryDirectory() as folder:
        first, later, _, warm = (
            seconds_in_new_process(code, folder) for code in (rating, rating, game, game)
        )
    print(f"  a first rating: {first:.1f} s; a later one: {later:.1f} s; a start: {warm:.2f} s")


def main() -> None:
    pin_to_one_core()
    for name, peer_name in PEERS.items():
        game = sparring.make_game(written := f"{EXAMPLES / name}.py:{name}")
        peer = pyspiel.load_game(peer_name)
        print(name)
        ours, theirs = random_games(game, peer)
        report("  random games", ours, "OpenSpiel's evaluate_bots", theirs)
        ours, theirs = side_by_side(sparring_vector(game.spec.gymnasium_id), sparring_vector())
        report("  self-play steps", ours, "Reversegam", theirs)
        ours, theirs = simulations(game, peer)
        report("  simulations of mcts", ours, "OpenSpiel's MCTSBot", theirs)
        waits(written)
    solution = sparring.solve(sparring.make_game("hex", size=4), detail="all")
    print(f"Every first move of Hex 4×4: {solution.nodes:,} nodes in {solution.seconds:.2f} s")


if __name__ == "__main__":
    main()
