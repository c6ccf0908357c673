"""How large the viewer's pages are, and how long they take to write and to open in Chromium.

python benchmarks/scripts/viewer_speed.py [--games N]
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import sparring

# A frame's callbacks run before it is painted, so the second frame shows that the first is done.
_UNTIL_PAINTED = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.querySelector("#board svg")) await frame();
  await frame();
  await frame();
  return performance.now() / 1000;
}"""


def seconds_to_open(browser: Browser, path: Path) -> float:
    """In a fresh tab, from asking for the file until its list and its board are painted."""
    with browser.new_page() as tab:
        tab.goto(path.as_uri())
        return float(tab.evaluate(_UNTIL_PAINTED))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1000)
    games = sparring.play_games("reversegam", "random", "random", games=parser.parse_args().games)
    review = sparring.review("reversegam", games, depth=2, empties=8)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for name, save in {"games": games.save, "review": review.save}.items():
            began = time.perf_counter()
            save(path := Path(folder, f"{name}.html"))
            written = time.perf_counter() - began
            opened = [seconds_to_open(browser, path) for _ in range(5)]
            print(
                f"{name}: {path.stat().st_size / 1e6:.1f} MB, written in {written:.1f} s, opened "
                f"in {statistics.median(opened):.2f} s ({min(opened):.2f} to {max(opened):.2f})"
            )
