"""The solver's speed beside Zebra's, in one run.

    python benchmarks/peers/solver.py fforum-40-59.obf --zebra path/to/scrzebra --count 10

Each position is solved for its value from an empty table: by Zebra on one thread, and by Sparring
on each number of threads. Zebra's time to start is taken off.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import sparring

GAME = sparring.make_game("reversegam")
_NEARLY_OVER = "X" * 62 + "O- X"
_ZEBRA_HASH_BITS, _MEMORY_MB = 24, 256  # The same size: its entries have 16 bytes.


def zebra_solves(program: Path, position: str) -> tuple[int, float]:
    """The value, and the seconds taken. It needs its coeffs2.bin beside it."""
    with tempfile.TemporaryDirectory() as name:
        folder, began = Path(name), time.perf_counter()
        (folder / "coeffs2.bin").symlink_to(program.parent / "coeffs2.bin")
        (folder / "in").write_text(f"{position}\n")
        options = ["-n", "1", "-b", "0", "-h", str(_ZEBRA_HASH_BITS), "-script", "in", "out"]
        subprocess.run([program, *options], cwd=folder, check=True, capture_output=True)
        black, _, white = (folder / "out").read_text().split()[:3]
    lead = int(black) - int(white)
    return lead if position.endswith("X") else -lead, time.perf_counter() - began


def compare(positions: list[str], zebra: Path | None, threads: list[int]) -> None:
    sparring.solve(GAME, _NEARLY_OVER)  # Compiles.
    start_up = min(zebra_solves(zebra, _NEARLY_OVER)[1] for _ in range(3)) if zebra else 0
    names, totals = [f"threads={n}" for n in threads] + ["Zebra"] * bool(zebra), np.zeros(1)
    for number, position in enumerate(positions, 1):
        ours = [
            sparring.solve(GAME, position, detail="value", memory_mb=_MEMORY_MB, threads=count)
            for count in threads
        ]
        values, seconds = [each.value for each in ours], [each.seconds for each in ours]
        if zebra:
            value, taken = zebra_solves(zebra, position)
            values, seconds = [*values, value], [*seconds, taken - start_up]
        if len(set(values)) > 1:
            raise SystemExit(f"the values of position {number} differ: {values}")
        totals = totals + seconds
        times = ", ".join(f"{name} {s:.2f} s" for name, s in zip(names, seconds, strict=True))
        print(f"{number}: {values[0]:+} in {ours[0].nodes:,} nodes; {times}", flush=True)
    for name, total in zip(names, totals, strict=True):
        print(f"{name}: {total:.1f} s, which is {total / totals[0]:.2f} of {names[0]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time the solver beside Zebra.")
    parser.add_argument("positions", type=Path, help="an OBF file")
    parser.add_argument("--zebra", type=lambda name: Path(name).resolve(), help="its scrzebra")
    parser.add_argument("--skip", type=int, default=0, help="pass over the first so many positions")
    parser.add_argument("--count", type=int, help="take only so many positions")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    lines = (
        arguments.positions.read_text().strip().splitlines()[arguments.skip :][: arguments.count]
    )
    compare(GAME.format(GAME.parse(lines)), arguments.zebra, arguments.threads)
