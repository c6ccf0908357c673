"""How a sequential test is shown."""

from sparring.benchmarks.reports.display import Block, Heading, Table
from sparring.benchmarks.reports.matches import (
    RECORD_COLUMNS,
    record_cells,
    settings_line,
    warning_blocks,
)
from sparring.benchmarks.results import Comparison


def comparison_blocks(comparison: Comparison) -> list[Block]:
    new, old, settings = comparison.new, comparison.old, comparison.settings
    low, high = settings["elo"]
    difference = "{:+.0f} Elo ({:+.0f} to {:+.0f})".format(comparison.elo, *comparison.elo_interval)
    after = f"after {comparison.games:,} games"
    if comparison.verdict == "stronger":
        claim = f"stronger than {old}" + f", by more than {low:g} Elo" * (low > 0)
        claim = claim if low >= 0 else f"not weaker than {old}, or by less than {-low:g} Elo"
        verdict = f"{new} is {claim}: {difference}, {after}."
    elif comparison.verdict == "not stronger":
        claim = f"weaker than {old}" + f", by more than {-high:g} Elo" * (high < 0)
        claim = claim if high <= 0 else f"not stronger than {old}, or by less than {high:g} Elo"
        verdict = f"{new} is {claim}: {difference}, {after}."
    else:
        verdict = f"It is undecided whether {new} is stronger than {old}: {difference}, {after}."
        if comparison.out_of_openings:
            verdict += " They replay the same games, so give them more openings, or longer ones."
        elif not comparison.partial:
            verdict += " Allow more games, or set the bounds further apart."
    counts = [f"{count:,}" for count in comparison.pentanomial]
    return [
        Heading(f"{comparison.game}: {new} vs {old}, up to {settings_line([comparison.match])}"),
        Table(["", *RECORD_COLUMNS], [["games", *record_cells(comparison.match)]]),
        "",
        Table(["points", "0", "0.5", "1", "1.5", "2"], [["pairs", *counts]]),
        "",
        f"Testing {low:+g} against {high:+g} Elo, "
        f"with alpha {settings['alpha']:g} and beta {settings['beta']:g}.",
        f"Log-likelihood ratio: {gauge(comparison.llr, comparison.llr_bounds)}",
        *warning_blocks([comparison.match]),
        *["PARTIAL: stopped early."] * comparison.partial,
        Heading(verdict),
    ]


def gauge(llr: float, bounds: tuple[float, float]) -> str:
    """Where the evidence stands between its bounds."""
    place = round(20 * min(max((llr - bounds[0]) / (bounds[1] - bounds[0]), 0), 1))
    return f"{llr:+.2f}, in {bounds[0]:.2f} [{'-' * place}|{'-' * (20 - place)}] {bounds[1]:+.2f}"
