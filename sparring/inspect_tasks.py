"""The exam as a task for Inspect, which finds this module by its entry point.

    inspect eval sparring/exam --model PROVIDER/MODEL -T questions=100

Inspect imports this module for every task that it runs, so Sparring's own imports are deferred.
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
    from sparring.agents.search.move_values import MoveTable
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
    table, names = MoveTable.from_scores(found.rules, positions, scores), found.action_names
    legal, keeps_result = table.legal, table.keeps_result
    naive_actions = found.wording.naive_actions(legal)
    samples = [
        Sample(
            prompt,
            target=[names[action] for action in keeps_result[row].nonzero()[0]],
            id=row + 1,
            metadata={
                "position": found.notation.format(positions[row]),
                "values": {names[a]: int(scores[row, a]) for a in legal[row].nonzero()[0]},
                "naive": names[naive_actions[row]],
            },
        )
        for row, prompt in zip(rows.tolist(), prompts, strict=True)
    ]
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
    nothing. Such a reply is accepted only from a server that has never given a stop reason.
    """
    from sparring.agents.chat.client import backoff, is_users_fault

    stop_reasons, omits_stop_reasons = set[str](), False

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        nonlocal omits_stop_reasons
        asked, unconfirmed = list(state.messages), None
        for attempt in range(server_retries + 1):
            await asyncio.sleep(backoff(attempt - 1) if attempt else 0)
            state.messages = list(asked)
            if isinstance(output := await _ask(state, generate, attempt), Exception):
                continue
            if (
                output.stop_reason == "model_length"
                and not output.usage
                and is_users_fault(output.completion)
            ):
                raise RuntimeError(f"the server failed: {output.completion}")
            if output.stop_reason != "unknown":
                stop_reasons.add(output.stop_reason)
                return state
            if _text(output).strip():
                unconfirmed = unconfirmed or output
                if omits_stop_reasons and not stop_reasons:
                    break
        if stop_reasons or unconfirmed is None:
            cause = output if isinstance(output, Exception) else "its reply did not end properly"
            raise RuntimeError(f"the server sent no chat completion: {cause}")
        state.output, state.messages = unconfirmed, [*asked, unconfirmed.message]
        omits_stop_reasons = True
        return state

    return solve


async def _ask(state: TaskState, generate: Generate, attempt: int) -> ModelOutput | Exception:
    """Return the model's output, or an error that is worth a retry."""
    from sparring.agents.chat.client import DECLINING_STATUSES, MALFORMED, is_declined

    try:
        if attempt:  # Inspect's cache would give the same failure again.
            return (await generate(state, tool_calls="none", cache=False)).output
        return (await generate(state, tool_calls="none")).output
    except MALFORMED as error:
        return error
    except Exception as error:
        cause = error.__cause__ or error
        status = getattr(cause, "status_code", None)
        if status not in DECLINING_STATUSES or not is_declined(str(cause)):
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
