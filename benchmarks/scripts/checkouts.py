"""Timing this checkout of Sparring against another, such as an earlier release's.

Each runs the calling script as a server of its own, and they take turns on one core.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeAlias

Job: TypeAlias = Callable[[int], tuple[float, int]]
"""From a seed: how many things it did in a second, and a checksum of what it found."""

_SERVER = """
import runpy, sys
jobs = runpy.run_path(sys.argv[1])["JOBS"]
for line in sys.stdin:
    seed, name = line.rstrip().split(maxsplit=1)
    print(*jobs[name](int(seed)), flush=True)
"""


def compare(script: str, jobs: Mapping[str, Job], checkouts: list[Path], rounds: int) -> None:
    servers = [_start(script, each) for each in checkouts]
    for name in jobs:
        # The first round may have to compile.
        turns = [[_ask(each, name, seed) for each in servers] for seed in range(rounds + 1)][1:]
        rates = (statistics.median(rate for rate, _ in each) for each in zip(*turns, strict=True))
        report = " against ".join(map(_described, rates))
        if len(servers) == 2:
            ratios = sorted(ours[0] / theirs[0] for ours, theirs in turns)
            is_same = all(ours[1] == theirs[1] for ours, theirs in turns)
            report += f": {statistics.median(ratios):.2f} times ({ratios[0]:.2f} to "
            report += f"{ratios[-1]:.2f}), with {'the same' if is_same else 'OTHER'} values"
        print(f"{name}: {report}", flush=True)
    for server in servers:
        server.communicate()


def main(script: str, about: str | None, jobs: Mapping[str, Job]) -> None:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--against", type=Path, help="another checkout's top folder")
    parser.add_argument("--rounds", type=int, default=7)
    against, rounds = vars(parser.parse_args()).values()
    if against and not (against / "sparring/__init__.py").is_file():
        parser.error(f"{against} is not a checkout of Sparring")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    compare(script, jobs, [Path(__file__).resolve().parents[2], *filter(None, [against])], rounds)


def _described(rate: float) -> str:
    return f"{rate:,.0f} a second ({1e6 / rate:,.1f} µs)" if rate > 10 else f"{1 / rate:.2f} s"


def _start(script: str, checkout: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVER, script],
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _ask(server: subprocess.Popen[str], job: str, seed: int) -> tuple[float, str]:
    assert server.stdin
    assert server.stdout
    print(seed, job, file=server.stdin, flush=True)
    rate, checksum = server.stdout.readline().split()
    return float(rate), checksum
