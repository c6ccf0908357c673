"""`sparring train`."""

from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.agents.learning import saving
from sparring.benchmarks.reports.curves import plot_curve
from sparring.benchmarks.reports.grades import summary_blocks
from sparring.cli import common, outputs
from sparring.cli.common import Cluster, GameName, PlotFile, Workers
from sparring.core import options
from sparring.core.interrupts import uninterrupted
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
        str | None,
        typer.Option(
            help="tabular (the default for Race and 4x4), ntuple, or alphazero:width=192,blocks=3."
        ),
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
    device: Annotated[
        str | None,
        typer.Option(help="For alphazero: cpu, cuda, mps. By default a GPU, if there is one."),
    ] = None,
    workers: Workers = 1,
    cluster: Cluster = None,
    plot: PlotFile = None,
) -> None:
    """Train an agent, save it, then benchmark and grade it."""
    found = make_game(game)
    out = out or resume or outputs.unused(Path(f"{found.spec.name}.npz"))
    saving.check_suffix(out)
    # Its own past self may be an opponent, but no other input may be overwritten.
    others = [
        name for name in opponent or [] if not resume or options.split(name)[0] != str(resume)
    ]
    outputs.check(out, plot=plot, inputs=(game, *others))
    # Until the run ends well, it keeps clear of another agent that has the name.
    checkpoint = out if resume and out.resolve() == resume.resolve() else outputs.partial_path(out)

    def run() -> saving.TrainedAgent:
        with common.pool(workers, cluster) as pool:
            return sparring.train(
                found,
                opponent=opponent,
                games=games,
                seconds=seconds,
                seed=seed,
                learner=learner,
                exploration=exploration,
                resume=resume,
                checkpoint=checkpoint,
                device=device,
                **pool,
            )

    attempt = outputs.Attempt(run)
    if (trained := attempt.result) is None or not trained.games:
        attempt.finish([], [])
        return
    place = checkpoint if isinstance(attempt.stop, Exception) else out
    note = f"Saved {place} after {trained.games:,} games."
    with uninterrupted():
        if attempt.stop or place != checkpoint:
            trained.save(place)
        if place != checkpoint:
            checkpoint.unlink(missing_ok=True)
    if attempt.stop:
        note += f" PARTIAL: go on with --resume {place}"
        attempt.stop.add_note(note)
    curve = found.name, found.spec.default_opponent, trained.curve
    attempt.finish([(plot, lambda path: plot_curve(*curve).save(path))], [[note]])
    outputs.show(sparring.bench(found, out))
    if found.rules.has_endgames:
        hint = f"For its mistakes: sparring grade {game} {out}"
        outputs.show([*summary_blocks(sparring.grade(found, out)), hint])
