"""Steps a second through `sparring serve`, with 32 of OpenEnv's clients in one other process.

python benchmarks/scripts/serve_speed.py
"""

import asyncio
import re
import subprocess
import sys
import time

from openenv import GenericEnvClient

CLIENTS, SECONDS = 32, 10
FLAGS = ["", "--empties 4-12 --teacher-depth 12 --reward regret"]


async def play(url: str, seed: int, until: float) -> int:
    """Play the first legal move, game after game, and count the steps."""
    async with GenericEnvClient(base_url=url) as env:
        result, steps = await env.reset(seed=seed), 0
        while time.perf_counter() < until:
            move = re.findall(r"Legal moves: (\w+)", result.observation["prompt"])[0]
            result, steps = await env.step({"reply": f"<answer>{move}</answer>"}), steps + 1
            if result.done:
                result = await env.reset()
    return steps


async def rate(url: str) -> float:
    began = time.perf_counter()
    steps = await asyncio.gather(*(play(url, seed, began + SECONDS) for seed in range(CLIENTS)))
    return sum(steps) / (time.perf_counter() - began)


if __name__ == "__main__":
    for flags in FLAGS:
        command = [sys.executable, "-m", "sparring", "serve", "reversegam", "--port", "0"]
        with subprocess.Popen(command + flags.split(), stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            try:
                url = server.stdout.readline().split()[-1]
                print(f"{asyncio.run(rate(url)):,.0f} steps a second: {flags or 'no flags'}")
            finally:
                server.terminate()
