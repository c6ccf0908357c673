"""What a server's response means: the model's reply, or a failure that must not be scored."""

import contextlib
import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any

from sparring.agents.external.text_policies import Completion
from sparring.envs.messages import parts_text, reply_text

USUAL_RETRIES = 5
DECLINING_STATUSES = (400, 422)
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 8  # In seconds, if the server asks for none.
_TRANSIENT_STATUSES = (408, 409, 429)  # And those from 500.
_ADVICE = {
    401: " (check the key: a server that is not OpenAI's gets only the one that key_env names)",
    429: " (lower concurrency, or raise server_retries)",
}

# The values of `finish_reason`. A filter's may go on to name its category.
_ENDED = ("stop", "eos", "end_turn", "tool_calls", "function_call")
_CUT_OFF = ("length", "max_tokens", "model_length", "content_filter")
_FAILED = ("error", "abort", "insufficient_system_resource")

# These errors are how the model's turn ended, unless the account or a setting is at fault.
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
_ASKED_WAIT = re.compile(
    r"(?:retry|try again)[ _-]?(?:in|after|delay)(?:_seconds)?[\"':= ]+((?:[\d.]+ ?[a-z]* ?){1,3})"
)
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|milli|m|h|)")
_SECONDS = {"ms": 0.001, "milli": 0.001, "m": 60, "h": 3600, "": 1}
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Failure(Exception):
    """The server gave no reply of the model's.

    Attributes:
        is_transient: Whether another try may succeed.
        wait: The seconds that the server asks for before it, or None.
    """

    def __init__(self, what: str, is_transient: bool = True, wait: float | None = None) -> None:
        super().__init__(what)
        self.is_transient, self.wait = is_transient, wait


def backoff(attempt: int) -> float:
    """The seconds to wait after a failed try, counted from 0."""
    return min(_FIRST_WAIT * 2.0**attempt, _LONGEST_WAIT)


def is_declined(error: str) -> bool:
    """Whether an error says that the model ran out of tokens, or that its prompt was refused."""
    return bool(_DECLINED.search(error)) and not is_users_fault(error)


def is_users_fault(error: str) -> bool:
    """Whether a limit that an error names is the account's, or was set too high for the model."""
    return bool(_USERS_FAULT.search(error))


def read_response(
    status: int, headers: Mapping[str, str], body: str, is_last_try: bool
) -> Completion:
    """The model's reply.

    Raises:
        Failure: If the response holds none.
    """
    if status < 300:
        with contextlib.suppress(*MALFORMED):
            if completion := _completion(json.loads(body), is_last_try):
                return completion
    said, is_transient = _said(body), status >= 500 or status in _TRANSIENT_STATUSES
    if status < 300:
        what = f"the server sent no chat completion: {said or 'its response was blank'}"
        raise Failure(what, wait=_asked_wait(headers, body))
    if status in DECLINING_STATUSES and is_declined(body):
        return Completion("", cut_off=True, refusal=said)
    what = f"the server failed with status {status}{_ADVICE.get(status, '')}: {said}"
    raise Failure(what, is_transient, _asked_wait(headers, body))


def _completion(response: Any, is_last_try: bool) -> Completion | None:
    """None if it reports a failure, as some servers and gateways do with a status of 200."""
    choice = response["choices"][0]
    reason, message = str(choice.get("finish_reason")).lower(), choice.get("message")
    is_cut_off = reason.startswith(_CUT_OFF)
    if response.get("error") or choice.get("error") or reason in _FAILED:
        return None
    if not (message := message or {}) and not (is_cut_off or is_last_try):
        return None  # Only if it stays away is it taken for the model's own silence.
    text, parts = reply_text({"content": None} | message), message.get("content")
    refusal = message.get("refusal") or parts_text(parts, "refusal")
    if not (text.strip() or refusal or is_cut_off or reason.startswith(_ENDED)):
        return None
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    reasoning = reasoning or parts_text(parts, "thinking")
    tokens = _tokens(response.get("usage") or {})
    return Completion(text, *tokens, is_cut_off, str(reasoning), str(refusal))


def _tokens(usage: Mapping[str, Any]) -> tuple[int, int]:
    """Those in and out. Some servers leave reasoning out of the completion's, but not the total."""
    prompt, completion, total = (
        max(int(usage.get(f"{name}_tokens") or 0), 0) for name in ("prompt", "completion", "total")
    )
    reasoning = int((usage.get("completion_tokens_details") or usage).get("reasoning_tokens") or 0)
    completion += reasoning if reasoning > completion else 0
    return prompt, max(completion, total - prompt if prompt else 0)


def _said(body: str) -> str:
    """An error's message, or else the whole body."""
    with contextlib.suppress(*MALFORMED):
        found = json.loads(body)
        found = found[0] if isinstance(found, list) else found
        return str(found.get("error", found)["message"])
    return body.strip()


def _asked_wait(headers: Mapping[str, str], body: str) -> float | None:
    """The seconds that a header asks for, or else the body, as in "try again in 1m20s"."""
    after, milliseconds = headers.get("retry-after", ""), headers.get("retry-after-ms")
    with contextlib.suppress(ValueError):
        return max(email.utils.parsedate_to_datetime(after).timestamp() - time.time(), 0)
    in_body = _ASKED_WAIT.search(body.lower())
    asked = f"{milliseconds}ms" if milliseconds else after or (in_body[1] if in_body else "")
    parts = [float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(asked)]
    return sum(parts) if parts else None
