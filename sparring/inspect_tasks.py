"""The exam as a task for Inspect, which finds this module by its entry point.

    inspect eval sparring/exam --model PROVIDER/MODEL -T questions=100

Inspect imports it whatever it runs, so the games are imported only when they are needed.
"""

import asyncio
import math

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ContentText, ModelOutput
from inspect_ai.scorer import Score, Scorer, Target, accuracy, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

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
    server_retries: int = 5,
) -> Task:
    """The positions and prompts of `sparring.grade(game, agent, exam=True)`, with its options."""
    from sparring.benchmarks.grade.plans import exam_rows
    from sparring.core.validation import whole_number
    from sparring.games.game import make_game
    from sparring.games.registry import BUILT_IN
    from sparring.games.text.prompts import PromptStyle

    found = make_game(next(spec.name for spec in BUILT_IN if spec.exam) if game is None else game)
    style = PromptStyle(board=board, legal_moves=legal_moves, history=history, template=template)
    empties = None if empties is None else whole_number("empties", empties, 1)
    (positions, histories, scores, version), rows = exam_rows(found, empties, questions)
    prompts = style.write(found.wording, positions[rows], histories[rows])
    masks, samples = found.rules.legal(positions[rows]), []
    naive_actions = found.wording.naive_actions(masks)
    for row, prompt, legal, naive in zip(rows, prompts, masks, naive_actions, strict=True):
        values = {found.action_names[a]: int(scores[row, a]) for a in legal.nonzero()[0]}
        best = max(values.values())
        samples.append(
            Sample(
                prompt,
                target=[
                    move for move, value in values.items() if _outcome(value) == _outcome(best)
                ],
                id=int(row) + 1,
                metadata={
                    "position": found.notation.format(positions[row]),
                    "values": values,
                    "naive": found.action_names[naive],
                },
            )
        )
    return Task(
        samples,
        solver=one_reply(whole_number("server_retries", server_retries, 0, 1000)),
        scorer=perfect_play(found.name),
        version=version,
        metadata={
            "game": found.name,
            "prompt_version": style.version,
            "naive_rule": found.wording.naive_rule,
        },
    )


@solver
def one_reply(server_retries: int) -> Solver:
    """Ask once, and run no tool. As in `chat:`, a server's failure is tried again, never scored.

    Inspect calls an ending "unknown" both when the server reports an error and when it reports
    nothing. Only a server that has never told of an ending is taken for one that does not tell.
    """
    from sparring.agents.chat.client import backoff, is_users_fault

    endings, never_tells = set[str](), False

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        nonlocal never_tells
        asked, unsure = list(state.messages), None
        for attempt in range(server_retries + 1):
            await asyncio.sleep(backoff(attempt - 1) if attempt else 0)
            state.messages = list(asked)
            if isinstance(output := await _try(state, generate, attempt), Exception):
                continue
            if (
                output.stop_reason == "model_length"
                and not output.usage
                and is_users_fault(output.completion)
            ):
                raise RuntimeError(f"the server failed: {output.completion}")
            if output.stop_reason != "unknown":
                endings.add(output.stop_reason)
                return state
            if _text(output).strip():
                unsure = unsure or output
                if never_tells and not endings:
                    break
        if endings or unsure is None:
            cause = output if isinstance(output, Exception) else "its reply did not end properly"
            raise RuntimeError(f"the server sent no chat completion: {cause}")
        state.output, state.messages, never_tells = unsure, [*asked, unsure.message], True
        return state

    return solve


async def _try(state: TaskState, generate: Generate, attempt: int) -> ModelOutput | Exception:
    """The model's output, or else a failure that may pass."""
    from sparring.agents.chat.client import DECLINING_STATUSES, MALFORMED, is_declined

    try:
        if attempt:  # Inspect's cache would give the same failure again.
            return (await generate(state, tool_calls="none", cache=False)).output
        return (await generate(state, tool_calls="none")).output
    except MALFORMED as error:
        return error
    except Exception as error:
        cause = error.__cause__ or error
        if getattr(cause, "status_code", None) not in DECLINING_STATUSES or not is_declined(
            str(cause)
        ):
            raise
        state.output = ModelOutput.from_content(str(state.model), str(cause), "content_filter")
        return state.output


def _text(output: ModelOutput) -> str:
    """The reply with its tool calls, or nothing if it is cut off or is a refusal."""
    from sparring.games.text.replies import tool_call_text

    if not output.choices or output.stop_reason in _CUT_OFF:
        return ""
    if any(isinstance(part, ContentText) and part.refusal for part in output.message.content):
        return ""
    calls = (tool_call_text(it.function, it.arguments) for it in output.message.tool_calls or ())
    return "\n".join([output.completion, *calls])


@scorer(
    metrics={
        "optimal": [accuracy(), stderr()],
        "discs_lost": [mean(), stderr()],
        "unread": [mean()],
        "illegal": [mean()],
        "random_optimal": [mean()],
        "naive_optimal": [mean()],
    }
)
def perfect_play(game: str) -> Scorer:
    """A move is optimal if it keeps the win or the draw. A bad reply counts as the worst loss."""
    from sparring.games.game import make_game
    from sparring.games.text.replies import UNREAD

    found = make_game(game)

    async def score(state: TaskState, target: Target) -> Score:
        action, values = found.reply_reader.read(_text(state.output)), state.metadata["values"]
        move = None if action == UNREAD else found.action_names[action]
        weight = 1 if len(target.target) < len(values) else math.nan  # Means leave a NaN out.
        return Score(
            value={
                "optimal": weight * (move in target.target),
                "discs_lost": max(values.values()) - values.get(move, -found.rules.max_margin),
                "unread": int(move is None),
                "illegal": int(move is not None and move not in values),
                "random_optimal": weight * len(target.target) / len(values),
                "naive_optimal": weight * (state.metadata.get("naive") in target.target),
            },
            answer=move,
        )

    return score


def _outcome(margin: int) -> int:
    return (margin > 0) - (margin < 0)
