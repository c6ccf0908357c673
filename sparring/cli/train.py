"""`sparring train`."""

from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.agents.learning import saving
from sparring.benchmarks.reports.curves import plot_curve
from sparring.benchmarks.reports.grades import summary_blocks
from sparring.cli import arguments, outputs
from sparring.cli.command import Command
from sparring.core import files
from sparring.core.interrupts import uninterrupted
from sparring.registry.games import make_game


def train(
    context: typer.Context,
    game: arguments.GameName,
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
            help="tabular (the default for small games), ntuple, or alphazero:width=192,blocks=3."
        ),
    ] = None,
    exploration: Annotated[
        float | None, typer.Option(help="The learner's chance of a random move.")
    ] = None,
    resume: Annotated[
        Path | None, arguments.file_option("--resume", "Go on from this saved agent.")
    ] = None,
    out: Annotated[
        Path | None,
        arguments.file_option(
            "--out", "Where to save it. By default the resumed file, or a new GAME.npz."
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(help="For alphazero: cpu, cuda, mps. By default a GPU, if there is one."),
    ] = None,
    workers: arguments.Workers = 1,
    cluster: arguments.Cluster = None,
    plot: arguments.PlotFile = None,
) -> None:
    """Train an agent, save it, then benchmark and grade it."""
    found = make_game(game)
    out = out or resume or outputs.free_path(Path(f"{found.spec.name}.npz"), "-")
    saving.check_suffix(out)
    command = Command(context, out=out)
    # Until the run ends well, it keeps clear of another agent that has the name.
    is_own = resume and files.is_same(out, resume)
    checkpoint = out if is_own else outputs.free_path(out, ".partial")
    trained = command.call(sparring.train, checkpoint=checkpoint)
    if trained is None or not trained.games:
        command.finish([])
        return
    place = checkpoint if isinstance(command.stop, Exception) else out
    note = f"Saved {place} after {trained.games:,} games."
    with uninterrupted():
        if command.stop or place != checkpoint:
            trained.save(place)
        if place != checkpoint:
            checkpoint.unlink(missing_ok=True)
    if command.stop:
        note += f" PARTIAL: go on with --resume {place}"
        command.stop.add_note(note)
    curve = found.name, found.spec.default_opponent, trained.curve
    command.finish([trained], [[note]], plot=lambda path: plot_curve(*curve).save(path))
    outputs.show(sparring.bench(found, out))
    if found.rules.has_endgames:
        hint = f"For its mistakes: sparring grade {game} {out}"
        outputs.show([*summary_blocks(sparring.grade(found, out)), hint])
