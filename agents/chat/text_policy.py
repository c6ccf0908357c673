"""Language models as agents: a prompt goes out for each move, and the reply is read as a move."""

import contextlib
import functools
import hashlib
import inspect
import json
import os
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparring.agents.agent import Agent, Recipe, Traits
from sparring.agents.chat.cache import ReplyCache
from sparring.agents.models.functions import name_of, takes_keyword
from sparring.core.concurrency import awaited, map_on_threads
from sparring.core.errors import PolicyError, SparringError
from sparring.core.public import public, public_type
from sparring.core.random_keys import Keys, derive
from sparring.core.upward_calls import Upward
from sparring.core.validation import brief, file_path, flag, one_of, whole_number
from sparring.games.arrays import RESIGN, Actions, Flags, Position, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories, rows_of
from sparring.games.records.record import Replies, Reply, Verdict
from sparring.games.text.prompts import PromptStyle
from sparring.games.text.replies import UNREAD, reply_text

USUAL_CONCURRENCY = 4
_MOST_CONCURRENCY, _MOST_RETRIES = 256, 100
_MATCH_GAMES = 20
_MOST_UNCACHED = 25_000  # Replies kept in memory, to be saved if the run fails.
# What a retry adds to the prompt. It is part of the wording, so it changes only with its version.
_RETRY_PROMPTS = {
    "illegal": "\n\nYou answered {}, which is not a legal move here. Choose another.",
    "unread": "\n\nYour reply was cut off, or named no single move. Answer again, briefly.",
}


class Completion(NamedTuple):
    """What a model sent back."""

    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    cut_off: bool = False
    reasoning: str = ""
    refusal: str = ""


class Service:
    """An `ask` that calls a server, and raises `ServerError` if that fails."""


class ServerError(Exception):
    """A model's server failed. The message is fit to be shown."""


@public_type
@dataclass(frozen=True, repr=False)
class TextPolicy:
    """What `text_policy` returns."""

    ask: Callable[..., Any]
    name: str
    model: str | None
    """All that decides its replies to a prompt, if that is known. A cache is keyed by it."""
    style: PromptStyle
    retries: int
    on_bad_answer: str
    concurrency: int
    deterministic: bool
    cache: ReplyCache | None

    def __repr__(self) -> str:
        return f"<text policy {self.name}>"

    def __post_init__(self) -> None:
        # A pickle holds these two as plain data.
        if isinstance(style := vars(self)["style"], dict):
            vars(self)["style"] = PromptStyle(**style)
        if isinstance(cache := vars(self)["cache"], Path):
            vars(self)["cache"] = ReplyCache(cache)

    def __reduce__(self) -> Any:
        plain: Any = vars(self) | {
            "style": vars(self.style),
            "cache": self.cache and self.cache.path,
        }
        return functools.partial(TextPolicy, **plain), ()


@public
def text_policy(
    ask: Callable[..., Any],
    *,
    name: str | None = None,
    retries: int = 0,
    on_bad_answer: str = "forfeit",
    concurrency: int | None = None,
    deterministic: bool = False,
    cache: str | os.PathLike[str] | None = None,
    board: str = "grid",
    legal_moves: bool = True,
    history: bool = False,
    template: str | None = None,
) -> TextPolicy:
    """Make an agent, for any game, of a function that answers a prompt with text.

    It is asked once for each move, with `Game.prompt`, and never for a forced one. Its reply is
    read by `Game.read_replies`. Results count its unread and illegal replies.

    Args:
        ask: A plain or async function `ask(prompt)` that returns the reply. To tell more, return a
            dict with "text" and any of "tool_calls", "reasoning", "refusal", "cut_off",
            "input_tokens" and "output_tokens". If it has an `rng` keyword, it gets a NumPy
            generator that is seeded for that move.
        name: Its name in results. By default, the function's. To give a `cache` a name is to vouch
            that it stands for one model with one set of settings.
        retries: How many more times it is asked after an unread or illegal reply.
        on_bad_answer: What happens if the last try is bad too: it loses the game ("forfeit"), or
            a random legal move is played for it, and counted ("random").
        concurrency: How many calls may be under way at once. By default 4 for an async function,
            and 1 for a plain one, which above 1 is called on threads.
        deterministic: Whether one prompt always gets the same reply, as at temperature 0. Then a
            prompt that comes up again is not sent again.
        cache: A file that keeps every reply, so that a repeated run does not ask for them again.
            It needs a `name`.
        board: "grid" or "lists", as in `Game.prompt`.
        legal_moves: Whether the prompt lists the legal moves.
        history: Whether the prompt lists the moves so far.
        template: Your own wording, as in `Game.prompt`.

    Returns:
        An agent, for `match`, `rate`, `grade` and everything else that takes one. A resumed run
        asks it nothing again, and so needs `same_agents=True`, which vouches that it is unchanged.

    Examples:
        >>> model = sparring.text_policy(lambda prompt: "I add one. <answer>1</answer>")
        >>> grade = sparring.grade("race-to-21", model)
        >>> grade.kept, grade.decisive, grade.replies.total, grade.replies.unread
        (6.0, 13, 20, 0)
    """
    if not callable(ask):
        raise SparringError(f"text_policy needs a function of a prompt, not {brief(ask)}")
    if name is not None and not (isinstance(name, str) and name):
        raise SparringError(f"name must be text, not {brief(name)}")
    if cache is not None and name is None:
        raise SparringError(
            "cache needs name= too: a name for the model and its settings, which keeps its "
            "replies apart from any other's"
        )
    if concurrency is None:
        is_async = any(map(inspect.iscoroutinefunction, (ask, type(ask).__call__)))
        concurrency = USUAL_CONCURRENCY if is_async else 1
    return TextPolicy(
        ask=ask,
        name=name or name_of(ask),
        model=name,
        style=PromptStyle(board=board, legal_moves=legal_moves, history=history, template=template),
        retries=whole_number("retries", retries, 0, _MOST_RETRIES),
        on_bad_answer=one_of("on_bad_answer", on_bad_answer, ("forfeit", "random")),
        concurrency=whole_number("concurrency", concurrency, 1, _MOST_CONCURRENCY),
        deterministic=flag("deterministic", deterministic),
        cache=None if cache is None else ReplyCache(file_path("cache", cache)).checked(),
    )


def _judge(game: Game, completion: Completion, legal: Flags) -> tuple[int, Verdict]:
    """The action that a reply plays, which is `RESIGN` if it is unread, and the verdict on it."""
    is_whole = not (completion.cut_off or completion.refusal)
    action = game.reply_reader.read(completion.text) if is_whole else UNREAD
    if action == UNREAD:
        return RESIGN, "unread"
    return action, "legal" if legal[action] else "illegal"


class _Request(NamedTuple):
    prompt: str
    key: int
    position: Position


class TextAgent(Agent):
    def __init__(self, game: Game, policy: TextPolicy) -> None:
        super().__init__(game)
        self.policy, self.name = policy, policy.name
        self.traits = Traits(
            needs_history=policy.style.needs_history,
            batch_size=policy.concurrency,
            match_games=_MATCH_GAMES,
            is_language_model=True,
            tries=policy.retries + 1,
        )
        self._takes_rng = takes_keyword(policy.ask, "rng")
        # The agent remembers replies, not the policy, whose model may be trained between runs.
        self._remembered = dict[str, Completion]()
        self._uncached = deque[tuple[str, Completion]](maxlen=_MOST_UNCACHED)

    def recipe(self) -> Recipe:
        return "given", self.policy

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return self.act_with_replies(positions, keys, histories)[0]

    def act_with_replies(
        self, positions: Positions, keys: Keys, histories: Histories | None = None
    ) -> tuple[Actions, list[Replies]]:
        policy, legal = self.policy, self.rules.legal(positions)
        # These stand for forced moves, and for the moves that replace bad answers.
        actions = self.rules.random_actions(positions, keys)
        replies: list[Replies] = [()] * len(positions)
        rows = np.flatnonzero(legal.sum(axis=1) > 1)
        written = self._prompts(positions[rows], rows_of(histories, rows))
        prompts = dict(zip(rows.tolist(), written, strict=True))  # For rows still unanswered.
        for attempt in range(1, policy.retries + 2):
            requests = [_Request(it, int(keys[row]), positions[row]) for row, it in prompts.items()]
            for row, completion in zip(list(prompts), self._complete_all(requests), strict=True):
                action, verdict = _judge(self.game, completion, legal[row])
                is_final = verdict == "legal" or attempt > policy.retries
                is_replaced = is_final and verdict != "legal" and policy.on_bad_answer == "random"
                reply = Reply(
                    attempt=attempt,
                    verdict=verdict,
                    replaced=is_replaced,
                    input_tokens=completion.input_tokens,
                    output_tokens=completion.output_tokens,
                    prompt_version=policy.style.version,
                    prompt=prompts[row],
                    text=completion.text,
                    reasoning=completion.reasoning,
                    refusal=completion.refusal,
                )
                replies[row] += (reply,)
                if is_final:
                    actions[row] = actions[row] if is_replaced else action
                    del prompts[row]
                else:
                    move = "" if action == RESIGN else self.game.action_names[action]
                    prompts[row] += _RETRY_PROMPTS[verdict].format(move)
            keys = derive(keys, attempt)
        return actions, replies

    def _prompts(self, positions: Positions, histories: Histories | None) -> list[str]:
        known = self.known_histories(positions, histories) if self.traits.needs_history else None
        return self.policy.style.write(self.game.wording, positions, known)

    def _complete_all(self, requests: list[_Request]) -> list[Completion]:
        digests = list(map(self._digest, requests))
        distinct = dict(zip(digests, requests, strict=True))
        try:
            done = map_on_threads(self._complete, list(distinct.items()), self.policy.concurrency)
        except PolicyError as error:
            error.args = (str(error).rstrip(".") + self._save_uncached(),)
            raise
        by_digest = dict(zip(distinct, done, strict=True))
        return [by_digest[digest] for digest in digests]

    def _save_uncached(self) -> str:
        """Save uncached replies, which may have been paid for. Return a note for the error."""
        with contextlib.suppress(SparringError, OSError):
            if replies := {digest: completion._asdict() for digest, completion in self._uncached}:
                path = ReplyCache.holding(replies).path
                return f". To use its {len(replies):,} replies again, give it cache={path}"
        return ""

    def _digest(self, request: _Request) -> str:
        """Hash a request. The move's key is included if the model samples, to keep draws apart."""
        draw = None if self.policy.deterministic else request.key
        fields = [self.policy.model, request.prompt, draw]
        return hashlib.sha256(json.dumps(fields).encode()).hexdigest()

    def _complete(self, named: tuple[str, _Request]) -> Completion:
        """Get a completion from memory, from the cache, or else from the model."""
        (digest, request), cache = named, self.policy.cache
        if digest in self._remembered:
            return self._remembered[digest]
        error = functools.partial(self._error, request.position)
        if cache is None:
            completion = _checked(self._ask(request), error)
            if self.policy.model is not None:
                self._uncached.append((digest, completion))
        else:
            stored = cache.get(
                digest, lambda: _checked(self._ask(request), error)._asdict(), self._was_a_failure
            )
            completion = _checked(stored, lambda what: error(f"once {what} says {cache.path},"))
        if self.policy.deterministic:
            self._remembered[digest] = completion
        return completion

    def _was_a_failure(self, stored: object) -> bool:
        is_served = isinstance(self.policy.ask, Service)
        return is_served and bool(Upward.OLD_FILES.load().is_server_failure(stored))

    def _ask(self, request: _Request) -> object:
        extras = {"rng": np.random.default_rng(request.key)} if self._takes_rng else {}
        try:
            return awaited(self.policy.ask(request.prompt, **extras))
        except ServerError as error:
            raise PolicyError(f"{self.name}: {error}") from None
        except (Exception, SystemExit) as error:
            raise self._error(request.position, f"raised {brief(error)}") from error

    def _error(self, position: Position, what: str) -> PolicyError:
        where = self.game.notation.format(position)
        return PolicyError(f"policy {self.name!r} {what} in position {where!r}")


def _checked(answer: Any, error: Callable[[str], PolicyError]) -> Completion:
    """Turn what `ask` returned into a `Completion`. None stands for no text, or for no tokens."""
    fields = answer if isinstance(answer, Mapping) else {"text": answer}
    known, texts = (*Completion._fields, "tool_calls"), ("text", "reasoning", "refusal")
    is_text = all(isinstance(fields.get(name), str | None) for name in texts)
    if not (is_text and "text" in fields and fields.keys() <= set(known)):
        keys = ", ".join(known)
        raise error(f"returned {brief(answer)}, which is neither text nor a dict of {keys},")
    try:
        given, made = (whole_number(n, fields.get(n) or 0, 0) for n in Completion._fields[1:3])
        text = reply_text({"content": fields["text"], "tool_calls": fields.get("tool_calls")})
    except SparringError as fault:
        raise error(f"returned nonsense ({fault})") from None
    reasoning, refusal = (str(fields.get(name) or "") for name in texts[1:])
    return Completion(str(text), given, made, bool(fields.get("cut_off")), reasoning, refusal)
