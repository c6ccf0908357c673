"""`chat:model=NAME,url=URL`: a language model behind an OpenAI-compatible server.

A response is either the model's reply or a failure of the server, which must never be scored.
The API key is read from the environment in each process, and only the `openai` client holds it.
"""

import asyncio
import contextlib
import dataclasses
import email.utils
import functools
import itertools
import json
import logging
import os
import re
import time
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sparring.agents.agent import Recipe
from sparring.agents.chat.text_policy import (
    USUAL_CONCURRENCY,
    Completion,
    ServerError,
    Service,
    TextAgent,
    text_policy,
)
from sparring.agents.spec import AgentSpec, Loader
from sparring.core.concurrency import awaited
from sparring.core.errors import SparringError, require_extra
from sparring.core.validation import positive_seconds, real_number, whole_number
from sparring.games.game import Game
from sparring.games.text.prompts import read_template
from sparring.games.text.replies import parts_text, reply_text

USUAL_RETRIES = 5
DECLINING_STATUSES = (400, 422)
_FIRST_WAIT, _LONGEST_BACKOFF = 0.5, 8  # In seconds, if the server names no wait.
_TRANSIENT_STATUSES = (408, 409, 429)  # All from 500 up are transient too.
_ADVICE = {
    401: " (check the key: a server that is not OpenAI's gets only the one that key_env names)",
    429: " (lower concurrency, or raise server_retries)",
}

# The values of `finish_reason`. "content_filter" may be followed by a category.
_ENDED = ("stop", "eos", "end_turn", "tool_calls", "function_call")
_CUT_OFF = ("length", "max_tokens", "model_length", "content_filter")
_FAILED = ("error", "abort", "insufficient_system_resource")

# These errors count as the model's reply, unless `_USERS_FAULT` matches too.
_DECLINED = re.compile(
    r"(?:tokens|(?:output|token) limit) (?:was |has been )?reached|context_length_exceeded"
    r"|reached (?:the|its) (?:max\w*|output|token)[ _](?:tokens?|limit)"
    r"|invalid_prompt|prompt was (?:flagged|refused|blocked|rejected)|prohibited_content"
    r"|content[ _](?:filter|policy|management)|(?:bio|cyber)_policy|data_inspection_failed"
    r"|(?:tool_use|json_validate|output_parse)_failed",
    re.IGNORECASE,
)
_USERS_FAULT = re.compile(
    r"quota|billing|credit|daily|monthly|(?:in|for) the completion", re.IGNORECASE
)
_REQUESTED_WAIT = re.compile(
    r"(?:retry|try again)[ _-]?(?:in|after|delay)(?:_seconds)?[\"':= ]+((?:[\d.]+ ?[a-z]* ?){1,3})"
)
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|milli|m|h|)")
_SECONDS = {"ms": 0.001, "milli": 0.001, "m": 60, "h": 3600, "": 1}
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

OPENAI_KEY_VARIABLE = "OPENAI_API_KEY"
_OPENAI_URL = "https://api.openai.com/v1"
_AT_OPENAI = re.compile(r"https://(?:[\w-]+\.)?api\.openai\.com(?::443)?(?:/.*)?", re.IGNORECASE)
_NO_KEY = "none"  # The client insists on one, though a local server needs none.
_SHORTEST_SECRET = 6  # A shorter key is a placeholder, and could be part of any reply.
_SECRET_FIELD = re.compile(r'api[_-]?key"|authorization"|password"|secret', re.IGNORECASE)
_LONGEST_MESSAGE = 400
_ANNOUNCED_WAIT, _LONGEST_WAIT = 30, 3600  # In seconds.
# These options change no move, so the agent's name omits them and a resumed run may change them.
_NOT_IN_NAME = ("cache", "concurrency", "key_env", "server_retries", "timeout")


class Failure(Exception):
    """The server gave no reply of the model's.

    Attributes:
        is_transient: Whether another try may succeed.
        wait: The seconds that the server asks us to wait before that try, or None.
    """

    def __init__(self, what: str, is_transient: bool = True, wait: float | None = None) -> None:
        super().__init__(what)
        self.is_transient, self.wait = is_transient, wait


def backoff(attempt: int) -> float:
    """The seconds to wait after a failed try, counted from 0."""
    return min(_FIRST_WAIT * 2.0**attempt, _LONGEST_BACKOFF)


def is_declined(error: str) -> bool:
    """Whether an error says that the model ran out of tokens, or that its prompt was refused."""
    return bool(_DECLINED.search(error)) and not is_users_fault(error)


def is_users_fault(error: str) -> bool:
    """Whether a limit that an error names is the account's, or was set too high for the model."""
    return bool(_USERS_FAULT.search(error))


def read_response(
    status: int, headers: Mapping[str, str], body: str, is_last_try: bool
) -> Completion:
    """Return the model's reply, or raise `Failure` if the response holds none."""
    if status < 300:
        with contextlib.suppress(*MALFORMED):
            if completion := _completion(json.loads(body), is_last_try):
                return completion
    said, is_transient = _error_message(body), status >= 500 or status in _TRANSIENT_STATUSES
    if status < 300:
        what = f"the server sent no chat completion: {said or 'its response was blank'}"
        raise Failure(what, wait=_requested_wait(headers, body))
    if status in DECLINING_STATUSES and is_declined(body):
        return Completion("", cut_off=True, refusal=said)
    what = f"the server failed with status {status}{_ADVICE.get(status, '')}: {said}"
    raise Failure(what, is_transient, _requested_wait(headers, body))


def _completion(response: Any, is_last_try: bool) -> Completion | None:
    """Read a chat completion. Return None for a failure, which some servers send as status 200."""
    choice = response["choices"][0]
    reason, message = str(choice.get("finish_reason")).lower(), choice.get("message")
    is_cut_off = reason.startswith(_CUT_OFF)
    if response.get("error") or choice.get("error") or reason in _FAILED:
        return None
    if not (message := message or {}) and not (is_cut_off or is_last_try):
        return None  # A missing message counts as an empty reply only on the last try.
    text, parts = reply_text({"content": None} | message), message.get("content")
    refusal = message.get("refusal") or parts_text(parts, "refusal")
    if not (text.strip() or refusal or is_cut_off or reason.startswith(_ENDED)):
        return None
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    reasoning = reasoning or parts_text(parts, "thinking")
    tokens = _tokens(response.get("usage") or {})
    return Completion(text, *tokens, is_cut_off, str(reasoning), str(refusal))


def _tokens(usage: Mapping[str, Any]) -> tuple[int, int]:
    """Count the input and output tokens. Some servers count reasoning only in the total."""
    prompt, completion, total = (
        max(int(usage.get(f"{name}_tokens") or 0), 0) for name in ("prompt", "completion", "total")
    )
    reasoning = int((usage.get("completion_tokens_details") or usage).get("reasoning_tokens") or 0)
    if reasoning > completion:
        completion += reasoning
    return prompt, max(completion, total - prompt if prompt else 0)


def _error_message(body: str) -> str:
    """Return the message of a JSON error, or else the whole body."""
    with contextlib.suppress(*MALFORMED):
        found = json.loads(body)
        found = found[0] if isinstance(found, list) else found
        return str(found.get("error", found)["message"])
    return body.strip()


def _requested_wait(headers: Mapping[str, str], body: str) -> float | None:
    """Read the seconds to wait from a header, or else from text such as "try again in 1m20s"."""
    after, milliseconds = headers.get("retry-after", ""), headers.get("retry-after-ms")
    with contextlib.suppress(ValueError):
        return max(email.utils.parsedate_to_datetime(after).timestamp() - time.time(), 0)
    in_body = _REQUESTED_WAIT.search(body.lower())
    asked = f"{milliseconds}ms" if milliseconds else after or (in_body[1] if in_body else "")
    parts = [float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(asked)]
    return sum(parts) if parts else None


@dataclass(frozen=True)
class ChatModel(Service):
    """Sends a prompt to the server, with retries. It serves as a text policy's `ask`."""

    url: str | None
    settings: dict[str, Any]
    """The body of each request, without the message that holds the prompt."""
    key_env: str
    timeout: float
    server_retries: int
    is_key_named: bool = False
    """Whether the user gave `key_env`. If not, it is OpenAI's variable."""

    def __call__(self, prompt: str) -> dict[str, Any]:
        for attempt in itertools.count():
            is_last = attempt == self.server_retries
            try:
                fields = self._request_once(prompt, is_last)._asdict().items()
                return {k: self._without_key(v) if isinstance(v, str) else v for k, v in fields}
            except Failure as failure:
                what, wait = str(failure), failure.wait or backoff(attempt)
                if is_last or not failure.is_transient:
                    break
            if wait > _LONGEST_WAIT:
                what = f"a wait of {wait:,.0f} s is asked for, and the limit is an hour: {what}"
                break
            if wait >= _ANNOUNCED_WAIT:
                logging.getLogger("sparring").warning("Waiting %.0f s, as the server asks.", wait)
            time.sleep(wait)
        # Raising outside `except` avoids chaining to the client's error, which holds the API key.
        raise ServerError(" ".join(self._without_key(what).split())[:_LONGEST_MESSAGE])

    def __getstate__(self) -> dict[str, Any]:
        return dataclasses.asdict(self)  # Without the client.

    @property
    def _client(self) -> Any:
        """Each process has its own client, since connections belong to one event loop."""
        if (name := f"_client_of_{os.getpid()}") not in vars(self):
            vars(self)[name] = self._new_client()
        return vars(self)[name]

    def _new_client(self) -> Any:
        with require_extra("chat", "The openai package"):
            import openai
        url = self.url or _openai_base_url() or _OPENAI_URL
        is_openais = bool(_AT_OPENAI.fullmatch(url)) or url == _openai_base_url()
        is_named = self.is_key_named or self.key_env != OPENAI_KEY_VARIABLE
        key = _key(self.key_env, is_named) if is_named or is_openais else ""
        if not key and _AT_OPENAI.fullmatch(url):
            raise SparringError(f"chat needs url=, for your own server, or a key in {self.key_env}")
        guard = functools.partial(_guard_request, url, None if is_openais else key or _NO_KEY)
        return openai.AsyncOpenAI(
            api_key=key or _NO_KEY,
            base_url=url,
            timeout=None,
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(event_hooks={"request": [guard]}),
        )

    def _request_once(self, prompt: str, is_last_try: bool) -> Completion:
        client = self._client
        import openai

        messages = [*self.settings.get("messages", ()), {"role": "user", "content": prompt}]
        call = client.chat.completions.with_raw_response.create(
            model=self.settings["model"],
            messages=messages,
            extra_body=self.settings | {"messages": messages},
        )
        try:
            # The client's own timeout bounds each read, and so never ends a reply that trickles.
            response = awaited(asyncio.wait_for(call, self.timeout)).http_response
        except openai.APIStatusError as error:
            response = error.response
        except TimeoutError:
            what = f"the server did not answer within the timeout of {self.timeout:g} s"
            raise Failure(what) from None
        except Exception as error:
            cause = error.__cause__ or error
            if isinstance(cause, Failure):
                raise cause from None
            raise Failure(f"cannot reach the server: {cause}") from None
        return read_response(response.status_code, response.headers, response.text, is_last_try)

    def _without_key(self, text: str) -> str:
        """Redact the API key, which a server may echo."""
        if len(key := self._client.api_key) >= _SHORTEST_SECRET:
            for spelling in (key, urllib.parse.quote(key, safe=""), key.replace("/", r"\/")):
                text = text.replace(spelling, "[key]")
        return text


async def _guard_request(url: str, only_key: str | None, request: Any) -> None:
    """Refuse a redirect to another server, and keep OpenAI's credentials from other servers.

    The client fills the headers from several of OpenAI's variables. If `only_key` is given, all
    the headers are replaced, so that a variable that a later client adds cannot leak either.
    """
    named, to = type(request.url)(url), request.url
    if (to.scheme, to.host, to.port) != (named.scheme, named.host, named.port):
        elsewhere = f"{to.scheme}://{to.netloc.decode()}"
        what = f"the server redirects to {elsewhere}: if you trust that one, give it as url"
        raise Failure(what, is_transient=False)
    if only_key is not None:
        request.headers = type(request.headers)(
            {
                "Host": to.netloc.decode(),
                "User-Agent": "sparring",
                "Authorization": f"Bearer {only_key}",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(await request.aread())),
                "X-Stainless-Raw-Response": "true",  # The client reads this one back.
            }
        )


class ChatAgent(TextAgent, tag="chat"):
    def recipe(self) -> Recipe:
        model: Any = self.policy.ask
        return "chat", dataclasses.asdict(model), dataclasses.replace(self.policy, ask=str)

    @classmethod
    def from_recipe(cls, game: Game, /, *arguments: Any) -> TextAgent:
        model, policy = arguments
        return cls(game, dataclasses.replace(policy, ask=ChatModel(**model)))


def load(
    game: Game,
    _: str,
    *,
    model: str | None = None,
    url: str | None = None,
    key_env: str | None = None,
    system: str | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    max_tokens: int | None = None,
    max_completion_tokens: int | None = None,
    reasoning_effort: str | None = "",
    response_format: str | None = None,
    extra_body: str | None = None,
    timeout: float = 600,
    server_retries: int = USUAL_RETRIES,
    concurrency: int = USUAL_CONCURRENCY,
    retries: int = 0,
    on_bad_answer: str = "forfeit",
    cache: str | None = None,
    board: str = "grid",
    legal_moves: bool = True,
    history: bool = False,
    template: str | None = None,
) -> TextAgent:
    """Make the agent without calling the server. Only the settings that are given are sent."""
    if not (isinstance(model, str) and model):
        raise SparringError("chat needs model=NAME, in quotes if the name looks like a number")
    settings: dict[str, Any] = {"model": model}  # A cache is keyed by these, in this order.
    for name, share, most in ("temperature", temperature, 100), ("top_p", top_p, 1):
        if share is not None:
            settings[name] = real_number(name, share, 0, most)
    for name, number, least in (
        ("max_tokens", max_tokens, 1),
        ("max_completion_tokens", max_completion_tokens, 1),
        ("seed", seed, 0),
    ):
        if number is not None:
            settings[name] = whole_number(name, number, least)
    if reasoning_effort != "":  # Among options the word "none" is None, but here it is a level.
        settings["reasoning_effort"] = "none" if reasoning_effort is None else str(reasoning_effort)
    if system is not None:
        settings["messages"] = [{"role": "system", "content": str(system)}]
    if response_format in ("text", "json_object"):
        settings["response_format"] = {"type": response_format}
    elif response_format is not None:
        settings["response_format"] = _json_object("response_format", response_format)
    if extra_body is not None:
        settings |= _extra_settings(extra_body, settings)
    ask = ChatModel(
        _checked_url(url if url is not None else _openai_base_url()),
        settings,
        OPENAI_KEY_VARIABLE if key_env is None else key_env,
        positive_seconds("timeout", timeout),
        whole_number("server_retries", server_retries, 0, 1000),
        is_key_named=key_env is not None,
    )
    identity = json.dumps([ask.url, settings])
    # Making the client now reports a missing key, or a missing package, before any game.
    for key in ask._client.api_key, os.environ.get(OPENAI_KEY_VARIABLE, "").strip():
        if len(key) >= 3 * _SHORTEST_SECRET and key in identity:
            raise SparringError(
                "a key belongs in its variable alone: take it out of chat's options"
            )
    policy = text_policy(
        ask,
        name=identity,
        retries=retries,
        on_bad_answer=on_bad_answer,
        concurrency=concurrency,
        deterministic=settings.get("temperature") == 0,
        cache=cache,
        board=board,
        legal_moves=legal_moves,
        history=history,
        template=None if template is None else read_template(template),
    )
    return ChatAgent(game, dataclasses.replace(policy, name=f"chat:model={model}"))


def _name(spec: AgentSpec) -> str:
    shown = {name: value for name, value in spec.options.items() if name not in _NOT_IN_NAME}
    return "chat:" + ",".join(f"{k}={'none' if v is None else v}" for k, v in shown.items())


def _json_object(name: str, written: object) -> dict[str, Any]:
    """Parse an option as a JSON object. The error omits the text, which may hold a key."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(str(written)), dict):
            json.dumps(found, allow_nan=False)
            return found
    raise SparringError(f"""{name} must be a JSON object in quotes, as {name}='{{"a": 1}}' is""")


def _extra_settings(written: object, settings: dict[str, Any]) -> dict[str, Any]:
    extra = _json_object("extra_body", written)
    if taken := sorted(extra.keys() & {*settings, "messages", "n", "stream"}):
        raise SparringError(f"extra_body cannot hold {taken[0]}, which chat sets itself")
    if _SECRET_FIELD.search(json.dumps(extra)):
        raise SparringError(
            "extra_body must hold no key or password, since results would keep it: use key_env"
        )
    return extra


def _key(variable: object, is_named: bool) -> str:
    """Read the API key. Errors omit an unset `variable`, which may be the key given by mistake."""
    key = os.environ.get(variable, "").strip() if isinstance(variable, str) else ""
    if not key and is_named:
        raise SparringError("key_env must be the name of an environment variable that is set")
    if not re.fullmatch("[!-~]*", key):
        raise SparringError(f"the key in {variable} has a space or a character that is not ASCII")
    return key


def _openai_base_url() -> str | None:
    return _without_endpoint(os.environ.get("OPENAI_BASE_URL", "")) or None


def _without_endpoint(url: str) -> str:
    return url.rstrip("/").removesuffix("/chat/completions")


def _checked_url(url: object) -> str | None:
    """Check the server's URL. Errors omit the URL, which may hold a key."""
    if url is None:
        return None
    if isinstance(url, str) and re.search("[@?#]", url):
        raise SparringError(
            "chat's url, or OPENAI_BASE_URL, must hold no user name, password or query, since "
            "results would keep them: put the key in a variable, and name that with key_env"
        )
    if not (
        isinstance(url, str)
        and re.fullmatch(r"https?://([\w.-]+|\[[\w:.]+\])(:\d+)?(/[!-~]*)?", url)
    ):
        raise SparringError(
            "chat's url, or OPENAI_BASE_URL, must be one such as http://localhost:8080/v1"
        )
    return _without_endpoint(url)


LOADER = Loader(
    "chat", load, "a language model on an OpenAI-compatible server", form="service", name=_name
)
