"""`sparring train`."""

from pathlib import Path
from typing import Annotated

import typer

from sparring import harness, training
from sparring.agents.learning import saving
from sparring.benchmarks.reports.grades import summary_blocks
from sparring.cli import common
from sparring.cli.common import GameName, PlotFile
from sparring.registry.games import make_game


def train(
    game: GameName,
    opponent: Annotated[
        list[str] | None,
        typer.Option(help="Repeatable; self for self-play. By default self and the baselines."),
    ] = None,
    games: Annotated[int | None, typer.Option(help="Stop after this many games.")] = None,
    seconds: Annotated[float | None, typer.Option(help="Stop after this long.")] = None,
    seed: Annotated[
        int | None, typer.Option(help="Fixes every random choice. By default 0.")
    ] = None,
    learner: Annotated[
        str | None, typer.Option(help="tabular (the default for Race and 4x4) or ntuple.")
    ] = None,
    exploration: Annotated[
        float | None, typer.Option(help="The learner's chance of a random move.")
    ] = None,
    resume: Annotated[
        Path | None, common.file_option("--resume", "Go on from this saved agent.")
    ] = None,
    out: Annotated[
        Path | None,
        common.file_option(
            "--out", "Where to save it. By default the resumed file, or a new GAME.npz."
        ),
    ] = None,
    plot: PlotFile = None,
) -> int:
    """Train an agent, save it, then benchmark and grade it."""
    found = make_game(game)
    out = out or resume or _unused_name(found.spec.name)
    saving.check_suffix(out)
    common.check_outputs(out, plot=plot)
    trained, status = common.whole_or_part(
        lambda: training.train(
            game,
            opponent=opponent,
            games=games,
            seconds=seconds,
            seed=seed,
            learner=learner,
            exploration=exploration,
            resume=resume,
        )
    )
    trained.save(out)
    note = f" Stopped early: go on with --resume {out}" if status else ""
    common.show([f"Saved {out} after {trained.games:,} games.{note}"])
    if plot:
        from sparring.benchmarks.reports import plots

        plots.plot_curve(plot, found.name, found.spec.default_opponent, trained.curve)
    if not status:
        common.show(harness.bench(game, out))
        common.show(
            [
                *summary_blocks(harness.grade(game, out)),
                f"For its mistakes: sparring grade {game} {out}",
            ]
        )
    return status


def _unused_name(stem: str) -> Path:
    """A default must never overwrite an earlier agent."""
    path, number = Path(f"{stem}.npz"), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}.npz")
    return path
