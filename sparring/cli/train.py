"""`sparring train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import sparring
from sparring.agents.learning import saving
from sparring.benchmarks.grade.result import summary_blocks
from sparring.benchmarks.report.charts import elo_text, plot_curve
from sparring.cli import arguments
from sparring.cli.command import Command, show
from sparring.core import options
from sparring.core.files import existing, free_path
from sparring.games.game import make_game
from sparring.monitoring import is_numbered, make_folder_for


def train(
    context: typer.Context,
    *,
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
            help="tabular (the default for small games), ntuple, nnue, alphazero or dagger. "
            "The last three take settings, as in alphazero:network=conv,blocks=4."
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
    checkpoint_dir: Annotated[
        Path | None,
        arguments.file_option(
            "--checkpoint-dir", "Keep numbered checkpoints in this folder.", "FOLDER"
        ),
    ] = None,
    checkpoint_every: Annotated[
        int | None, typer.Option(metavar="GAMES", help="Games between those. By default 10,000.")
    ] = None,
    log_dir: Annotated[
        Path | None,
        arguments.file_option("--log-dir", "Write TensorBoard's events to this folder.", "FOLDER"),
    ] = None,
    rate_every: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Rate it this often, outside the time of --seconds."),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option(
            help="For alphazero and dagger: perceptron, conv, or your function, as my.py:make."
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(help="For those two: cpu, cuda, mps. By default a GPU, if there is one."),
    ] = None,
    parallel: arguments.Parallel,
    plot: arguments.PlotFile = None,
) -> None:
    """Train an agent, save it, then benchmark and grade it."""
    found = make_game(game)
    if resume and not out and not is_numbered(resume):
        # The first learner could not go on from what another one makes of its agent.
        wanted = options.split(learner or "")[0]
        out = resume if not wanted or wanted == saving.learner_of(existing(resume)) else None
    out = out or free_path(Path(f"{found.spec.name}.npz"))
    saving.check_suffix(out)
    make_folder_for(out, log_dir, checkpoint_dir)
    command = Command(context, out=out)
    trained = command.call(sparring.train, checkpoint=(file := command.files["out"]))
    if trained is None or file.place is None:
        command.finish([])
        return
    if command.stop:
        command.stop.add_note(f"PARTIAL: go on with --resume {shlex.quote(str(file.place))}")
        note = " ".join(command.stop.__notes__)
    else:
        note = f"Saved {file.place} after {trained.games:,} games."
        if trained.curve and (last := trained.curve[-1]).elo is not None:
            note += f" It is rated {elo_text(last.elo, last.bound)} Elo."
        if file.place != out:
            note = f"{file.displacement()} {note}"
    curve = found.name, found.spec.default_opponent, trained.curve, trained.ratings
    command.finish([trained], [[note]], plot=lambda path: plot_curve(*curve).save(path))
    saved: Path | str = file.place
    if trained.history.options.get("network") == "yours":
        saved = f"{saved}:network={network or options.split(learner or '')[1]['network']}"
    show(sparring.bench(found, saved))
    if found.rules.has_endgames:
        hint = f"For its mistakes: sparring grade {game} {saved}"
        show([*summary_blocks(sparring.grade(found, saved)), hint])
