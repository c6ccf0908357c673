"""The public functions that train language models: questions, and their reward."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.agents.solver import thread_solver
from sparring.benchmarks.solving.evaluating import evaluate
from sparring.benchmarks.solving.sampling import Sampler
from sparring.core import options
from sparring.core.errors import SparringError
from sparring.core.keys import seed_keys
from sparring.core.validation import brief, flag, whole_number
from sparring.envs.arrays import Floats
from sparring.envs.game import Game, one_for_each
from sparring.envs.openings import MOST_OPENINGS
from sparring.envs.prompts import PromptStyle
from sparring.envs.replies import UNREAD
from sparring.envs.rules import MOST_SOLVED
from sparring.registry.games import make_game


def questions(
    game: str | Game,
    count: int,
    *,
    empties: int | tuple[int, int] | None = None,
    decisive: bool | None = None,
    depth: int | None = None,
    conversational: bool = False,
    board: str = "grid",
    legal_moves: bool = True,
    history: bool = False,
    template: str | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Make a dataset of positions to ask a language model about, with the value of every move.

    The positions are those of `sample_positions`, so none is in the game's exam.

    Args:
        game: A game's name, or what `make_game` returns.
        count: How many questions. They all differ, unless the game has too few positions.
        empties: How many moves are left: a number, or a pair `(fewest, most)`. By default, up to
            the game's usual number for `grade`; with `depth`, or in a small game, any number.
        decisive: Whether to keep only positions in which the choice of move changes the result.
            By default true, unless `depth` is given.
        depth: Estimate the values as `evaluate` does, for positions that are too early to solve.
            By default every value is exact.
        conversational: Whether a prompt is a list of one user's message, for a chat template, and
            not plain text.
        board: "grid" or "lists", as in `Game.prompt`.
        legal_moves: Whether prompts list the legal moves.
        history: Whether prompts list the moves so far.
        template: Your own prompt, as in `Game.prompt`.
        seed: Fixes the positions.

    Returns:
        A dict of plain data for each question, for `datasets.Dataset.from_list` or JSON. It holds
        "prompt"; "game", the game's name; "position", as `Game.format` writes it; "best", the
        names of the best moves; and "values", each action's final margin, or None if it is illegal.

    Raises:
        SparringError: If the game has no such position, or they are too early to solve.

    Examples:
        >>> row = sparring.questions("race-to-21", 1, empties=2)[0]
        >>> row["position"], row["best"], row["values"]
        ('19', ['2'], [-1.0, 1.0])
    """
    found, count = make_game(game), whole_number("count", count, 0, MOST_OPENINGS)
    style = PromptStyle(board=board, legal_moves=legal_moves, history=history, template=template)
    is_chat = flag("conversational", conversational)
    is_decisive = depth is None if decisive is None else flag("decisive", decisive)
    if depth is None:
        empties, depth = _solvable(found, empties), found.spec.max_moves_left
    sampler, depth = Sampler(found, empties, is_decisive), whole_number("depth", depth, 1)
    positions, histories = sampler.sample(count, seed_keys([seed]))
    values = evaluate(found, positions, depth).action_values
    prompts = style.write(found.wording, positions, histories)
    return [
        {
            "prompt": [{"role": "user", "content": prompt}] if is_chat else prompt,
            "game": found.name,
            "position": found.notation.format(position),
            "best": [
                found.action_names[action] for action in np.flatnonzero(row == np.nanmax(row))
            ],
            "values": [None if math.isnan(value) else value for value in row.tolist()],
        }
        for prompt, position, row in zip(prompts, positions, values, strict=True)
    ]


def move_reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]],
    *,
    game: Sequence[str] | None = None,
    values: Sequence[Sequence[float | None]] | None = None,
    **columns: Any,
) -> list[float]:
    """Reward each answer to one of `questions`. TRL's `GRPOTrainer` takes this function as it is.

    A best move earns 1, and an illegal or unread reply -1. Another move earns
    `1.5 / (1 + lost / scale) - 0.5`, where `lost` is how much less it is worth than the best. The
    scale is 12 discs in Reversegam and 1 elsewhere, so that turning a win into a loss earns 0.

    Args:
        completions: `n` replies. Each is text, or a list of messages whose last is the answer.
        game: The "game" of each one's question.
        values: The "values" of each one's question.
        **columns: Other columns, and the trainer's own keywords. Only TRL's `log_metric` is used,
            to log the shares of best, illegal and unread replies.

    Returns:
        `n` rewards from -1 to 1.

    Raises:
        SparringError: If a column is missing, or is not as `questions` made it.

    Examples:
        >>> rows = 3 * sparring.questions("race-to-21", 1, empties=2)
        >>> columns = {name: [row[name] for row in rows] for name in rows[0]}
        >>> sparring.move_reward(completions=["I add 2.", "1", "1 or 2"], **columns)
        [1.0, 0.0, -1.0]
    """
    if isinstance(completions, str | Mapping) or not np.iterable(completions):
        raise SparringError(f"completions must be a list, not {brief(completions)}")
    replies = list(map(_reply_in, completions))
    names = one_for_each("the column game", game, len(replies), "completion")
    rows = one_for_each("the column values", values, len(replies), "completion")
    games = {name: _registered_game(name) for name in set(map(str, names))}
    rewards, unread = [], 0
    for reply, name, row in zip(replies, names, rows, strict=True):
        asked = games[str(name)]
        action, losses = asked.reply_reader.read(reply), _losses(asked, row)
        unread += action == UNREAD
        if action == UNREAD or np.isnan(losses[action]):
            rewards.append(-1.0)
        else:
            rewards.append(float(1.5 / (1 + losses[action] / asked.spec.clear_lead) - 0.5))
    if rewards and callable(log := columns.get("log_metric")):
        counts = {"best": rewards.count(1), "illegal": rewards.count(-1) - unread, "unread": unread}
        for kind, count in counts.items():
            log(f"moves/{kind}", count / len(rewards))
    return rewards


def _solvable(game: Game, empties: int | tuple[int, int] | None) -> int | tuple[int, int] | None:
    """The range of moves left for questions whose values are exact."""
    if empties is None:
        if not game.rules.has_endgames:
            return None
        most, is_small = Sampler(game, None).high, game.rules.reachable is not None
        return 1, most if is_small else min(most, game.spec.graded_moves_left)
    if thread_solver(game).estimates and (most := Sampler(game, empties).high) > MOST_SOLVED:
        raise SparringError(
            f"positions with {most} {game.spec.moves_left_name} take too long to solve: give "
            f"empties of at most {MOST_SOLVED}, or a depth at which to estimate their values"
        )
    return empties


def _reply_in(completion: object) -> str:
    match completion:
        case str():
            return completion
        case None:
            return ""
        case [*_, {"content": str() | None as content}]:
            return content or ""
        case [*_, {"content": [*parts]}] if all(isinstance(part, Mapping) for part in parts):
            return "".join(str(part.get("text")) for part in parts if part.get("type") == "text")
        case [] | [*_, {"role": "assistant"}]:  # It only thought, or called a tool.
            return ""
    raise SparringError(f"a completion is text or a list of messages, not {brief(completion)}")


def _registered_game(name: str) -> Game:
    if ":" in options.split(name)[0]:  # `make_game` would import it, and a dataset is only data.
        raise SparringError(f"the column game must hold a game's name alone, not {brief(name)}")
    return make_game(name)


def _losses(game: Game, values: Any) -> Floats:
    """How much less each action is worth than the best; NaN if it is illegal."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        row = np.array(values, float)
        if row.shape == (game.action_count,) and np.isfinite(row).any() and not np.isinf(row).any():
            losses: Floats = np.nanmax(row) - row
            return losses
    raise SparringError(
        f"a row of values has a number or None for each of the {game.action_count:,} actions of "
        f"{game.name}, not {brief(values)}"
    )
