"""The public functions that train language models: questions, and their reward."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.agents.search.move_values import MoveTable, evaluate
from sparring.agents.search.position_sampling import Sampler
from sparring.agents.search.solver import thread_solver
from sparring.core import options
from sparring.core.errors import SparringError
from sparring.core.public import public
from sparring.core.random_keys import seed_keys
from sparring.core.validation import brief, flag, whole_number
from sparring.games.arrays import Floats
from sparring.games.game import Game, make_game, one_for_each
from sparring.games.openings import MOST_OPENINGS
from sparring.games.rules import MOST_SOLVED
from sparring.games.text.completions import sampled
from sparring.games.text.prompts import PromptStyle
from sparring.games.text.replies import UNREAD


@public
def questions(
    game: str | Game,
    count: int,
    *,
    split: str | None = None,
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
        split: "train" or "test". The two share no position, even turned or mirrored, whatever the
            seed and the other options. By default, questions come from both.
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
        names of the best moves; "values", each action's final margin, or None if it is illegal;
        "difficulty", the share of the legal moves that throw away the win or the draw; and
        "empties", the count of moves left, or None in a game that cannot count them.

    Raises:
        SparringError: If the game has no such position, or they are too early to solve.

    Examples:
        >>> row = sparring.questions("race-to-21", 1, empties=2)[0]
        >>> row["position"], row["best"], row["values"], row["difficulty"]
        ('19', ['2'], [-1.0, 1.0], 0.5)
    """
    found, count = make_game(game), whole_number("count", count, 0, MOST_OPENINGS)
    style = PromptStyle(board=board, legal_moves=legal_moves, history=history, template=template)
    is_chat = flag("conversational", conversational)
    is_decisive = depth is None if decisive is None else flag("decisive", decisive)
    if depth is None:
        empties, depth = _solvable(found, empties), found.spec.max_moves_left
    sampler, depth = Sampler(found, empties, is_decisive, split), whole_number("depth", depth, 1)
    positions, histories = sampler.sample(count, seed_keys([seed]))
    table = MoveTable(evaluate(found, positions, depth).action_values, found.rules.max_margin)
    is_best = table.is_best
    difficulty = 1 - table.keeps_result.sum(axis=1) / table.legal.sum(axis=1)
    prompts = style.write(found.wording, positions, histories)
    moves_left = sampler.moves_left(positions).tolist() if sampler.counts else [None] * count
    return [
        {
            "prompt": [{"role": "user", "content": prompt}] if is_chat else prompt,
            "game": found.name,
            "position": found.notation.format(positions[row]),
            "best": [found.action_names[action] for action in np.flatnonzero(is_best[row])],
            "values": [None if math.isnan(each) else each for each in table.values[row].tolist()],
            "difficulty": float(difficulty[row]),
            "empties": moves_left[row],
        }
        for row, prompt in enumerate(prompts)
    ]


@public
def move_reward(
    completions: Sequence[str | Sequence[Mapping[str, Any]]],
    *,
    game: Sequence[str] | None = None,
    values: Sequence[Sequence[float | None]] | None = None,
    tokenizer: Any = None,
    **columns: Any,
) -> list[float]:
    r"""Reward each answer to one of `questions`. TRL's `GRPOTrainer` takes this function as it is.

    Only the model's own final answer counts, in a reply that ended: one in `<answer>` tags,
    `\boxed{}` or JSON, or after "Final answer:"; a call of a move tool; or the bare move. Any other
    reply earns -1, and so does an illegal move.

    A move that keeps the win or the draw earns from 0.5 to 1, and one that throws it away from -0.5
    to 0. In each band the best move earns the most, and another `0.5 * lost / (lost + scale)` less,
    where `lost` is how much less it is worth. The scale is 12 discs in Reversegam and 1 elsewhere.

    Args:
        completions: `n` replies. Each is text, or a list of messages.
        game: The "game" of each one's question.
        values: The "values" of each one's question.
        tokenizer: The model's, which tells from `completion_ids` whether a reply ended. Give it to
            a trainer that passes those but is not TRL's `GRPOTrainer` or `RLOOTrainer`.
        **columns: Other columns, and the trainer's own keywords. `prompts` shows whether a reply
            begins as thinking, and `log_metric` logs the shares of best, illegal and unread ones.

    Returns:
        `n` rewards from -1 to 1.

    Raises:
        SparringError: If a column is missing or is not as `questions` made it, or if there are
            `completion_ids` and no tokenizer.

    Examples:
        >>> rows = 3 * sparring.questions("race-to-21", 1, empties=2)
        >>> columns = {name: [row[name] for row in rows] for name in rows[0]}
        >>> sparring.move_reward(completions=["<answer>2</answer>", "1", "1 or 2"], **columns)
        [1.0, 0.0, -1.0]
    """
    replies = sampled(completions, tokenizer, columns)
    names = one_for_each("the column game", game, len(replies), "completion")
    rows = one_for_each("the column values", values, len(replies), "completion")
    games = {name: _registered_game(name) for name in set(map(str, names))}
    rewards, unread = [], 0
    for reply, name, row in zip(replies, names, rows, strict=True):
        asked = games[str(name)]
        action, earned = reply.action(asked.reply_reader), _rewards(asked, _checked(asked, row))
        unread += action == UNREAD
        rewards.append(-1.0 if action == UNREAD else float(earned[action]))
    if rewards and callable(log := columns.get("log_metric")):
        counts = {"best": rewards.count(1), "illegal": rewards.count(-1) - unread, "unread": unread}
        for kind, count in counts.items():
            log(f"moves/{kind}", count / len(rewards))
    return rewards


def _solvable(game: Game, empties: int | tuple[int, int] | None) -> int | tuple[int, int] | None:
    """Choose or check the range of moves left, so that every question can be solved."""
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


def _rewards(game: Game, values: Floats) -> Floats:
    """Compute each action's reward in one position, as `move_reward` describes."""
    table = MoveTable(values, game.rules.max_margin)
    rewards, keeps = np.full(len(values), -1.0), table.keeps_result
    for most, band in (1, keeps), (0, table.legal & ~keeps):
        lost = values[band].max(initial=-np.inf) - values[band]
        rewards[band] = most - 0.5 * lost / (lost + game.spec.clear_lead)
    return rewards


def _registered_game(name: str) -> Game:
    if ":" in options.split(name)[0]:  # `make_game` would import it, and a dataset is only data.
        raise SparringError(f"the column game must hold a game's name alone, not {brief(name)}")
    return make_game(name)


def _checked(game: Game, values: Any) -> Floats:
    """Check one row of the column `values`, and turn its Nones into NaN."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        row = np.array(values, float)
        if row.shape == (game.action_count,) and np.isfinite(row).any() and not np.isinf(row).any():
            return row
    raise SparringError(
        f"a row of values has a number or None for each of the {game.action_count:,} actions of "
        f"{game.name}, not {brief(values)}"
    )
