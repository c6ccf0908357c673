"""`chat:model=NAME,url=URL`: a language model behind an OpenAI-compatible server.

The key is read from the environment in each process, and only the `openai` client holds it.
"""

import dataclasses
import functools
import json
import os
import re
import time
import urllib.parse
from dataclasses import dataclass
from typing import Any

from sparring.agents.external.text_policies import (
    USUAL_CONCURRENCY,
    ServerError,
    TextAgent,
    text_policy,
)
from sparring.agents.spec import AgentSpec, Loader
from sparring.core import files
from sparring.core.errors import SparringError, require_extra
from sparring.core.validation import brief, positive_seconds, real_number, whole_number
from sparring.envs.game import Game

USUAL_KEY_VARIABLE = "OPENAI_API_KEY"
_NO_KEY = "none"  # The client insists on one, though a local server needs none.
_SHORTEST_SECRET = 6  # A shorter key is a placeholder, and could be part of any reply.
_LONGEST_MESSAGE, _LONGEST_TEMPLATE = 300, 1 << 20
_FAILED = ("error", "abort", "insufficient_system_resource")  # As a reply's `finish_reason`.
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 8  # In seconds, as the client waits.
# These change no move, so they are left out of its name, and a resumed run may change them.
_UNNAMED = ("cache", "concurrency", "key_env", "server_retries", "timeout")


@dataclass(frozen=True)
class ChatModel:
    """The `ask` of a text policy. Pickles name it."""

    url: str | None
    settings: dict[str, Any]
    """The body of a request, but for its messages."""
    key_env: str
    timeout: float
    server_retries: int

    def __call__(self, prompt: str) -> dict[str, Any]:
        create, messages = (
            self._client.chat.completions.create,
            [{"role": "user", "content": prompt}],
        )
        try:
            response = create(messages=messages, **self.settings)
            for attempt in range(self.server_retries):  # The client retries only by the status.
                if not _failure_in(response):
                    break
                time.sleep(min(_FIRST_WAIT * 2**attempt, _LONGEST_WAIT))
                response = create(messages=messages, **self.settings)
            answer = _fields(response)
        except Exception as error:
            failure = self._explain(error)
        else:
            return answer | {"text": self._without_key(answer["text"])}
        # Raised out here, it is not chained to the client's error, which holds the request's key.
        raise ServerError(" ".join(self._without_key(failure).split())[:_LONGEST_MESSAGE])

    def __getstate__(self) -> dict[str, Any]:
        return dataclasses.asdict(self)  # Without the client.

    @functools.cached_property
    def _client(self) -> Any:
        with require_extra("chat", "The openai package"):
            import openai
        return openai.OpenAI(
            api_key=_key(self.key_env, self.url),
            base_url=self.url,
            timeout=self.timeout,
            max_retries=self.server_retries,
        )

    def _explain(self, error: Exception) -> str:
        import openai

        match error:
            case openai.APITimeoutError():
                return f"the server did not answer within the timeout of {self.timeout:g} s"
            case openai.APIConnectionError():
                return f"cannot reach the server: {error.__cause__ or error}"
            case openai.APIStatusError(status_code=status, body=body):
                advice = {
                    401: f" (check the key in {self.key_env})",
                    429: " (lower concurrency, or raise server_retries)",
                }
                said = body.get("message", body) if isinstance(body, dict) else body
                return f"the server failed with status {status}{advice.get(status, '')}: {said}"
        return f"the server sent no chat completion: {error}"

    def _without_key(self, text: str) -> str:
        """A server may repeat the key in what it sends."""
        if len(key := self._client.api_key) >= _SHORTEST_SECRET:
            for spelling in (key, urllib.parse.quote(key, safe=""), key.replace("/", r"\/")):
                text = text.replace(spelling, "[key]")
        return text


def _failure_in(response: Any) -> object:
    """Some servers and gateways report a failure with a status of 200."""
    choice = (getattr(response, "choices", None) or [None])[0]
    reason = getattr(choice, "finish_reason", None)
    said = getattr(response, "error", None) or getattr(choice, "error", None)
    return said or (reason in _FAILED and f"it stopped with {reason!r}")


def _fields(response: Any) -> dict[str, Any]:
    """The client checks nothing."""
    choices, usage = getattr(response, "choices", None), getattr(response, "usage", None)
    if (failure := _failure_in(response)) or not choices:
        raise ValueError(failure or response)
    content = choices[0].message.content or ""
    if not isinstance(content, str):  # A list of parts.
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return {
        "text": content,
        "input_tokens": int(getattr(usage, "prompt_tokens", 0) or 0),
        "output_tokens": int(getattr(usage, "completion_tokens", 0) or 0),
        "cut_off": choices[0].finish_reason in ("length", "content_filter"),
    }


def load(
    game: Game,
    _: str,
    *,
    model: str | None = None,
    url: str | None = None,
    key_env: str = USUAL_KEY_VARIABLE,
    temperature: float | None = None,
    max_tokens: int | None = None,
    max_completion_tokens: int | None = None,
    reasoning_effort: str | None = None,
    timeout: float = 600,
    server_retries: int = 5,
    concurrency: int = USUAL_CONCURRENCY,
    retries: int = 0,
    on_bad_answer: str = "forfeit",
    cache: str | None = None,
    board: str = "grid",
    legal_moves: bool = True,
    history: bool = False,
    template: str | None = None,
) -> TextAgent:
    """It makes no call. A setting that is not given is not sent: servers refuse different ones."""
    if not (isinstance(model, str) and model):
        raise SparringError("chat needs model=NAME, in quotes if the name looks like a number")
    settings: dict[str, Any] = {"model": model}
    if temperature is not None:
        settings["temperature"] = real_number("temperature", temperature, 0, 100)
    for name, limit in ("max_tokens", max_tokens), ("max_completion_tokens", max_completion_tokens):
        if limit is not None:
            settings[name] = whole_number(name, limit, 1)
    if reasoning_effort is not None:
        settings["reasoning_effort"] = str(reasoning_effort)
    asked = ChatModel(
        _checked_url(url if url is not None else os.environ.get("OPENAI_BASE_URL")),
        settings,
        key_env,
        positive_seconds("timeout", timeout),
        whole_number("server_retries", server_retries, 0, 1000),
    )
    # Making the client now reports a missing key, or a missing package, before any game.
    if len(key := asked._client.api_key) >= 3 * _SHORTEST_SECRET and key in f"{model} {url}":
        raise SparringError(f"the key belongs in {key_env} alone: take it out of chat's options")
    policy = text_policy(
        asked,
        name=json.dumps([asked.url, settings]),
        retries=retries,
        on_bad_answer=on_bad_answer,
        concurrency=concurrency,
        deterministic=temperature == 0,
        cache=cache,
        board=board,
        legal_moves=legal_moves,
        history=history,
        template=None if template is None else _read_template(template),
    )
    return TextAgent(game, dataclasses.replace(policy, name=f"chat:model={model}"))


def _name(spec: AgentSpec) -> str:
    shown = (f"{name}={value}" for name, value in spec.options.items() if name not in _UNNAMED)
    return f"chat:{','.join(shown)}"


LOADER = Loader(
    "chat", load, "a language model on an OpenAI-compatible server", form="service", name=_name
)


def _key(variable: object, url: str | None) -> str:
    """No message here repeats `variable`, which may be the key itself, given by mistake."""
    key = os.environ.get(variable, "").strip() if isinstance(variable, str) else ""
    if not key and variable != USUAL_KEY_VARIABLE:
        raise SparringError("key_env must be the name of an environment variable that is set")
    if not key and url is None:
        raise SparringError(f"chat needs url=, for your own server, or a key in {variable}")
    if not re.fullmatch("[!-~]*", key):
        raise SparringError(f"the key in {variable} has a space or a character that is not ASCII")
    return key or _NO_KEY


def _checked_url(url: object) -> str | None:
    """No message here repeats it, since it may hold a key."""
    if url is None:
        return None
    if isinstance(url, str) and re.search("[@?#]", url):
        raise SparringError(
            "chat's url, or OPENAI_BASE_URL, must hold no user name, password or query, since "
            f"results would keep them: put the key in {USUAL_KEY_VARIABLE}"
        )
    if not (
        isinstance(url, str)
        and re.fullmatch(r"https?://([\w.-]+|\[[\w:.]+\])(:\d+)?(/[!-~]*)?", url)
    ):
        raise SparringError(
            "chat's url, or OPENAI_BASE_URL, must be one such as http://localhost:8080/v1"
        )
    return url.rstrip("/").removesuffix("/chat/completions")


def _read_template(name: str) -> str:
    path = files.existing(name)
    try:
        if path.stat().st_size > _LONGEST_TEMPLATE:
            raise SparringError(f"the template {path} is larger than the limit of 1 MiB")
        return path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise SparringError(f"cannot read {path} as UTF-8 text: {brief(error)}") from None
