"""Reading a trainer's completions for a reward. Only the model's own finished answer counts.

TRL hands a reward decoded text, which shows neither that a reply was cut off nor that the chat
template opened its thinking. The tokens and the tokenizer show both.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.games.game import one_for_each
from sparring.games.text.replies import UNREAD, ReplyReader, ends_turn, opens_thinking, reply_text


class Sampled(NamedTuple):
    """One completion."""

    text: str  # The assistant's last message, with the thinking that the prompt opened.
    calls: str  # The tool calls in the assistant's earlier messages.
    has_ended: bool | None  # None if that is not known.

    def action(self, reader: ReplyReader) -> int:
        """Return the action that the completion answers, legal or not, or else `UNREAD`."""
        if self.has_ended is False:  # A limit of a token or two leaves no room for an end token.
            found = reader.read_bare(self.text)
        elif (found := reader.read_marked(self.text, bool(self.has_ended))) is None:
            found = reader.read_marked(self.calls)
        return UNREAD if found is None else found


def sampled(completions: Any, tokenizer: Any, given: Mapping[str, Any]) -> list[Sampled]:
    """Read a reward's completions, with the help of the other keywords that it was `given`."""
    if isinstance(completions, str | Mapping) or not np.iterable(completions):
        raise SparringError(f"completions must be a list, not {brief(completions)}")
    turns = list(map(_own_messages, completions))
    prompts, tokens = (
        [None] * len(turns)
        if given.get(name) is None
        else one_for_each(name, given[name], len(turns), "completion")
        for name in ("prompts", "completion_ids")
    )
    # TRL passes a reward no tokenizer, but it does pass a method of the trainer that holds one.
    trainer = getattr(given.get("log_metric"), "__self__", None)
    if tokenizer is None:
        tokenizer = getattr(trainer, "processing_class", None)
    if tokenizer is None and given.get("completion_ids") is not None:
        raise SparringError(
            "move_reward cannot tell which of this trainer's replies were cut off: give the "
            "trainer functools.partial(sparring.move_reward, tokenizer=tokenizer)"
        )
    decoder = _Decoder(tokenizer, trainer)
    return [decoder.sampled(*each) for each in zip(turns, prompts, tokens, strict=True)]


class _Decoder:
    """Recovers what a model wrote from its tokens. The processor or the trainer may be None."""

    def __init__(self, processor: Any, trainer: Any) -> None:
        self._processor, self._trainer = processor, trainer
        self._tokenizer = getattr(processor, "tokenizer", processor)

    def sampled(self, messages: list[Any], prompt: Any, tokens: Any) -> Sampled:
        *earlier, last = messages or [{"content": ""}]
        calls = (reply_text({"tool_calls": each.get("tool_calls")}) for each in earlier)
        text, has_ended = reply_text(last), None if tokens is None else self._has_ended(tokens)
        if has_ended is False or not (earlier or self._is_parsed(last, prompt)):
            if tokens is not None:  # Decoding has dropped the tokens that enclose thinking.
                text = self._tokenizer.decode(tokens[: -1 if self._stops(tokens) else None])
            text = "<think>" * opens_thinking(self._as_sent(prompt)) + text
        return Sampled(text, "\n".join(calls), has_ended)

    def _stops(self, tokens: Sequence[int]) -> bool:
        """Whether the last token ends the model's turn."""
        ends = {self._tokenizer.eos_token_id, *getattr(self._trainer, "eos_token_ids", ())}
        return any(int(it) in ends or ends_turn(self._tokenizer.decode([it])) for it in tokens[-1:])

    def _has_ended(self, tokens: Sequence[int]) -> bool:
        """Whether the completion has an end token, or a stop string ended it before the limit."""
        limit = getattr(self._trainer, "max_completion_length", None) or 0
        return self._stops(tokens) or len(tokens) < limit

    def _is_parsed(self, message: Mapping[str, Any], prompt: Any) -> bool:
        """Whether the trainer has taken the thinking and the calls out of the content."""
        parsers = (
            getattr(self._tokenizer, f"response_{it}", None) for it in ("template", "schema")
        )
        has_parts = any(map(message.get, ("reasoning_content", "thinking", "tool_calls")))
        return has_parts or (any(parsers) and not isinstance(prompt, str))

    def _as_sent(self, prompt: Any) -> str:
        if prompt and not isinstance(prompt, str) and self._processor is not None:
            prompt = self._processor.apply_chat_template(
                prompt,
                chat_template=getattr(self._trainer, "chat_template", None),
                add_generation_prompt=True,
                tokenize=False,
                **getattr(self._trainer, "chat_template_kwargs", {}),
            )
        return prompt if isinstance(prompt, str) else ""


def _own_messages(completion: Any) -> list[Any]:
    """Return the assistant's messages. What a tool or a user says is never an answer."""
    match completion:
        case str() | None:
            return [{"content": completion}]
        case [*messages] if all(isinstance(each, Mapping) for each in messages):
            return [each for each in messages if each.get("role", "assistant") == "assistant"]
    raise SparringError(f"a completion is text or a list of messages, not {brief(completion)}")
