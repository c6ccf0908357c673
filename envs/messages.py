"""A chat message as text. Its tool calls are written into it, so that one reader serves all."""

import json
from collections.abc import Mapping
from typing import Any

from sparring.core.errors import SparringError
from sparring.core.validation import brief

_MESSAGE_KEYS = ("role", "content", "tool_calls")


def reply_text(reply: object) -> str:
    """The text of a reply that is text, None, or a message with "content" and "tool_calls"."""
    if isinstance(reply, str | None):
        return reply or ""
    if isinstance(reply, Mapping) and not reply.keys().isdisjoint(_MESSAGE_KEYS):
        try:
            calls = (call.get("function", call) for call in reply.get("tool_calls") or ())
            written = (tool_call_text(call.get("name"), call.get("arguments")) for call in calls)
            return "\n".join(filter(None, [parts_text(reply.get("content"), "text"), *written]))
        except (AttributeError, TypeError):
            pass
    raise SparringError(f"a reply must be text or a message, not {brief(reply)}")


def parts_text(content: Any, kind: str) -> str:
    """The parts of one kind, such as "text" or "thinking", of a message's content."""
    if isinstance(content, str | None):
        return content if content and kind == "text" else ""
    parts = (part.get(kind) for part in content if part.get("type") == kind)
    return "".join(parts_text(part, "text") for part in parts)


def tool_call_text(name: object, arguments: object) -> str:
    """In the form that most models write one. Servers send the arguments as JSON in a string."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return (
        f'<tool_call>{{"name": {json.dumps(name)}, "arguments": {arguments or "{}"}}}</tool_call>'
    )
