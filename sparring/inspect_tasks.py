"""The exam as a task for Inspect, which finds this module by its entry point.

    inspect eval sparring/exam --model PROVIDER/MODEL -T questions=100

Inspect imports it whatever it runs, so the games are imported only when they are needed.
"""

import math

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, accuracy, mean, scorer, stderr
from inspect_ai.solver import TaskState, generate

_CUT_OFF = ("max_tokens", "model_length", "content_filter")


@task
def exam(
    game: str | None = None,
    questions: int | None = None,
    empties: int | None = None,
    board: str = "grid",
    legal_moves: bool = True,
    history: bool = False,
    template: str | None = None,
) -> Task:
    """The positions and prompts of `sparring.grade(game, agent, exam=True)`, with its options."""
    from sparring.benchmarks.grading.plans import exam_rows
    from sparring.core.validation import whole_number
    from sparring.envs.prompts import PromptStyle
    from sparring.registry.game_table import BUILT_IN
    from sparring.registry.games import make_game

    found = make_game(next(spec.name for spec in BUILT_IN if spec.exam) if game is None else game)
    style = PromptStyle(board=board, legal_moves=legal_moves, history=history, template=template)
    empties = None if empties is None else whole_number("empties", empties, 1)
    (positions, histories, scores, version), rows = exam_rows(found, empties, questions)
    prompts = style.write(found.wording, positions[rows], histories[rows])
    samples = []
    for row, prompt, legal in zip(rows, prompts, found.rules.legal(positions[rows]), strict=True):
        values = {found.action_names[a]: int(scores[row, a]) for a in legal.nonzero()[0]}
        best = max(values.values())
        samples.append(
            Sample(
                prompt,
                target=[
                    move for move, value in values.items() if _outcome(value) == _outcome(best)
                ],
                id=int(row) + 1,
                metadata={"position": found.notation.format(positions[row]), "values": values},
            )
        )
    return Task(
        samples,
        solver=generate(),
        scorer=perfect_play(found.name),
        version=version,
        metadata={"game": found.name, "prompt_version": style.version},
    )


@scorer(
    metrics={
        "optimal": [accuracy(), stderr()],
        "discs_lost": [mean(), stderr()],
        "unread": [mean()],
        "illegal": [mean()],
    }
)
def perfect_play(game: str) -> Scorer:
    """A move is optimal if it keeps the win or the draw. A bad reply counts as the worst loss."""
    from sparring.envs.replies import UNREAD
    from sparring.registry.games import make_game

    found = make_game(game)

    async def score(state: TaskState, target: Target) -> Score:
        output, values = state.output, state.metadata["values"]
        is_whole = output.choices and output.stop_reason not in _CUT_OFF
        action = found.reply_reader.read(output.completion) if is_whole else UNREAD
        move = None if action == UNREAD else found.action_names[action]
        is_decisive = len(target.target) < len(values)  # Inspect leaves a NaN out of its means.
        return Score(
            value={
                "optimal": int(move in target.target) if is_decisive else math.nan,
                "discs_lost": max(values.values()) - values.get(move, -found.rules.max_margin),
                "unread": int(move is None),
                "illegal": int(move is not None and move not in values),
            },
            answer=move,
        )

    return score


def _outcome(margin: int) -> int:
    return (margin > 0) - (margin < 0)
