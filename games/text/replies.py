"""Finding the final answer in a language model's reply. The position plays no part in it.

1. Thinking is dropped, and so is all that follows the end of the model's turn.
2. A marked answer counts: in tags, a box, JSON or a call of a move tool, or after "Final answer:".
3. Failing that, a plain statement such as "I play d3" does, if it is the last word on any move.

An answer that is taken back, or has a rival that it does not clearly replace, leaves the reply
unread: that is better than to play a move that the model did not mean.

Every pattern has a longest match, so the time is linear in the reply's length.
"""

import contextlib
import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from re import Match
from typing import Any, NamedTuple

from sparring.core.errors import SparringError
from sparring.core.validation import brief
from sparring.games.text import reply_patterns as patterns

UNREAD = -1

_WINDOW = 300  # An answer of more characters than this is unclear.
_MOST_CLAIMS = 100  # Only the last claims are read, since a model may loop.
_MOST_OBJECTS, _DEEPEST_OBJECT = 1000, 6
_ASCII = {0xFF01 + n: 0x21 + n for n in range(94)} | {0x2019: "'", 0x201C: '"', 0x201D: '"'}
_DECODER = json.JSONDecoder(strict=False)
_ARGUMENT_KEYS = {"arguments", "args", "parameters", "input"}
_MESSAGE_KEYS = ("role", "content", "tool_calls")


class _Claim(NamedTuple):
    """A place where a reply says what its move is."""

    start: int
    end: int
    action: int


class _Sentence(NamedTuple):
    start: int
    end: int
    words: str  # Without markup.


class ReplyReader:
    def __init__(self, action_names: Sequence[str]) -> None:
        self._actions = {_folded(name): action for action, name in enumerate(action_names)}

    def read(self, reply: str) -> int:
        """Return the action that is the reply's final answer, legal or not, or else `UNREAD`."""
        action = self._answer(_answering_part(reply), in_prose=True)
        return UNREAD if action is None else action

    def read_marked(self, reply: str, has_ended: bool = False) -> int | None:
        """Read only a marked answer or a bare move. Return None if the reply has neither.

        A reply that breaks off in a sentence is unread, unless it is known that it `has_ended`.
        """
        return self._answer(_answering_part(reply), in_prose=False, may_break_off=has_ended)

    def read_bare(self, reply: str) -> int | None:
        """Return the action if the reply is a move and nothing else, and otherwise None."""
        if patterns.OPENING.search(text := _folded(reply)):
            return None
        return self._actions.get(_plain(text).strip(" .!()").removeprefix("+"))

    def _answer(self, text: str, in_prose: bool, may_break_off: bool = True) -> int | None:
        if (bare := self.read_bare(text)) is not None:
            return bare
        in_json, text = self._json_claims(text)
        sentences = list(_sentences(text))
        marked = [*in_json, *self._enclosed_claims(text), *self._labelled(sentences)]
        marked.sort(key=lambda claim: claim.end)
        since = marked[-1].end if marked else 0
        stated = [claim for claim in self._statements(text, sentences) if claim.start >= since]
        if marked and not self._is_retracted(text[since:], marked[-1].action):
            action = marked[-1].action
            later = (it.words.rpartition(">")[2].strip() for it in sentences if it.end > since)
            listed = (self._actions.get(words, action) for words in later)
            is_denied = {*listed, *(claim.action for claim in stated)} - {action}
            is_cut_off = not may_break_off and patterns.UNFINISHED.search(text, since)
            return UNREAD if is_denied or is_cut_off or _has_a_rival(text, marked) else action
        if in_prose and stated:
            return self._last_statement(text, sentences, stated)
        return UNREAD if marked else None

    def _is_retracted(self, rest: str, action: int) -> bool:
        """Whether the text after an answer retracts it, and does not then confirm it."""
        if not (doubt := patterns.RETRACTION.search(rest)):
            return False
        is_reaffirmed = patterns.REAFFIRMATION.search(rest, doubt.end())
        is_open = patterns.DOUBT.search(rest) or patterns.UNFINISHED.search(rest)
        return bool(is_open or not is_reaffirmed or self._mentions(rest) != {action})

    def _json_claims(self, text: str) -> tuple[list[_Claim], str]:
        """Find the answers in JSON objects. Also return the text with the objects blanked out."""
        claims, pieces, at = list[_Claim](), list[str](), 0
        while found := patterns.OBJECT.search(text, at):
            start = found.start()
            fields, end = (
                _object_at(text, start) if len(pieces) < _MOST_OBJECTS else (None, len(text))
            )
            if called := patterns.CALLED.search(text, max(at, start - _WINDOW), start):
                fields = {"name": called[1], "arguments": fields}
            if (action := self._in_json(fields)) is not None:
                claims.append(_Claim(start, end, action))
            pieces.append(text[at:start] + "}".rjust(end - start))
            at = end
        return claims, "".join([*pieces, text[at:]])

    def _in_json(self, value: Any, depth: int = 0, is_move_tool: bool = False) -> int | None:
        """Read the answer in a JSON value. The objects in a longer list are data, not answers."""
        if isinstance(value, list) and len(value) == 1 and depth < _DEEPEST_OBJECT:
            return self._in_json(value[0], depth + 1, is_move_tool)
        if isinstance(value, str | int | float):
            return self._in_enclosure(str(value))
        if not isinstance(value, dict) or depth >= _DEEPEST_OBJECT:
            return UNREAD
        if "name" in value and (keys := value.keys() & _ARGUMENT_KEYS):
            is_move_tool = bool(patterns.MOVE_TOOL.fullmatch(str(value["name"])))
            action = self._in_json(value[min(keys)], depth + 1, True) if is_move_tool else None
            return UNREAD if action is None else action  # Another tool's call is no answer.
        fields = {key: it for key, it in value.items() if not patterns.REASON_KEY.fullmatch(key)}
        answers = set[int | None]()
        for key, it in fields.items():
            if patterns.ANSWER_KEY.fullmatch(key):
                action = self._in_json(it, depth + 1)
                answers.add(UNREAD if action is None and key != "action" else action)
                continue
            # Any two of these signs show that a field holds the move.
            signs = is_move_tool + (len(fields) == 1) + bool(patterns.PLACE_KEY.fullmatch(key))
            if signs >= 2 or (patterns.WRAPPER_KEY.fullmatch(key) and isinstance(it, dict | list)):
                answers.add(self._in_json(it, depth + 1))
        answers.discard(None)
        return UNREAD if len(answers) > 1 else next(iter(answers), None)

    def _enclosed_claims(self, text: str) -> Iterator[_Claim]:
        """Find the answers in tags, boxes and calls. One that is never closed was cut off."""
        end = 0
        for opening in list(patterns.OPENING.finditer(text))[-_MOST_CLAIMS:]:
            if opening.start() < end:  # This opening is inside the previous claim.
                continue
            found = patterns.CONTENTS[str(opening.lastgroup)].match(text, opening.end())
            start, stop = opening.start(), (found or opening).end()
            if opening["call"]:
                action = self._called(opening, found)
            elif found and (named := self._in_enclosure(found[1])) is not None:
                action = UNREAD if _is_denied(text, start, stop) else named
            elif found and patterns.PLACEHOLDER.fullmatch(found[1]):
                continue
            else:
                action = UNREAD
            end = stop
            yield _Claim(start, end, action)

    def _called(self, opening: Match[str], arguments: Match[str] | None) -> int:
        """Read the move in a call that is not written as JSON. It must be the only argument."""
        if not (arguments and patterns.MOVE_TOOL.fullmatch(opening["tool"])):
            return UNREAD
        return self._actions.get(_plain(patterns.CALL_MARKUP.sub(" ", arguments[1])), UNREAD)

    def _in_enclosure(self, content: str) -> int | None:
        words = _plain(content[: _WINDOW + 1])
        if square := patterns.SQUARE.fullmatch(words):
            words = square[1] + square[2]
        return self._actions.get(words, self._named(words[_lead(words).end() :]))

    def _labelled(self, sentences: list[_Sentence]) -> Iterator[_Claim]:
        """Find the answers that follow a label, as in "Final answer: d3"."""
        for start, end, words in sentences:
            label = patterns.LABEL.search(words)
            if label and not (
                patterns.CONDITION.search(words, 0, label.start())
                or _is_denied(words, *label.span())
            ):
                action = self._in_enclosure(words[label.end() :])
                if action is not None and not patterns.OPENING.search(words):
                    yield _Claim(start, end, action)

    def _statements(self, text: str, sentences: list[_Sentence]) -> Iterator[_Claim]:
        """Find moves stated in prose: "I play d3", "so add 2", or "d3" alone between sentences."""
        has_numbered_list = patterns.FIRST_ITEM.search(text)
        for number, (start, end, words) in list(enumerate(sentences))[-_MOST_CLAIMS:]:
            is_item = has_numbered_list and words.rstrip(".)").isdecimal()
            if is_item or patterns.CONDITION.search(_before_cause(words)):
                continue
            is_apart = not number or sentences[number - 1].words.endswith((".", "!"))
            conclusion = [found.end() for found in patterns.CONCLUSION.finditer(words)][-1:]
            for at in 0, *conclusion:
                action = self._stated(words[at : at + _WINDOW], is_apart and not at)
                if action is not None:
                    yield _Claim(start, end, action)

    def _stated(self, clause: str, may_be_bare: bool) -> int | None:
        lead = _lead(clause)
        if lead["states"]:
            return self._named(clause[lead.end() :])
        move = patterns.WORD.match(clause, lead.end())
        alone = move and patterns.ALONE.match(clause, move.end())
        return self._named(move[0]) if move and alone and (alone["chosen"] or may_be_bare) else None

    def _named(self, words: str) -> int | None:
        """Read the move that the words begin with: `UNREAD` if it is unclear, None if absent."""
        if not (move := patterns.WORD.match(words)):
            return None
        name, rest = move[0], words[move.end() :]
        if name in patterns.NUMBER_WORDS and name not in self._actions and rest in ("", "."):
            name = str(patterns.NUMBER_WORDS.index(name))
        if name not in self._actions:
            return UNREAD if patterns.LIKE_A_MOVE.fullmatch(name) else None
        if not (reasons := patterns.REASONS.match(rest)):
            return UNREAD
        # As in "2 to reach 18", but not in "1 to 2" or "d3, which loses".
        said = _before_cause(rest[reasons.end() :]) if reasons["link"] else ""
        is_list = reasons["lists"] and self._mentions(said.strip().partition(" ")[0])
        is_doubted = "?" in said or patterns.DOUBT.search(said) or patterns.CONDITION.search(said)
        return UNREAD if is_list or is_doubted else self._actions[name]

    def _mentions(self, text: str) -> set[int]:
        words = {*patterns.WORD.findall(text), *patterns.PIECE.findall(text)}
        return {self._actions[word] for word in words if word in self._actions}

    def _last_statement(self, text: str, sentences: list[_Sentence], stated: list[_Claim]) -> int:
        """Accept the last statement, unless an earlier one contradicts it or the reply goes on."""
        last, rival = stated[-1], _rival(stated)
        if rival and not patterns.RETRACTION.search(text[rival.end : last.end]):
            return UNREAD
        later = [each.words for each in sentences if each.start > last.start]
        rest = " ".join(words for words in later if not patterns.EXPLANATION.match(words))
        goes_on = self._mentions(rest) - {last.action} or patterns.UNFINISHED.search(rest)
        after = text[last.end :]
        is_doubted = patterns.DOUBT.search(after) or patterns.RETRACTION.search(after)
        return UNREAD if goes_on or is_doubted else last.action


def opens_thinking(prompt: str) -> bool:
    """Whether a prompt ends by opening the model's thinking, as some chat templates do."""
    end = prompt.rstrip()[-_WINDOW:]
    return any(it["opens"] and it.end() == len(end) for it in patterns.BOUNDARY.finditer(end))


def ends_turn(token: str) -> bool:
    """Whether this is one of the tokens with which models end their turn."""
    found = patterns.BOUNDARY.fullmatch(token.translate(_ASCII))
    return bool(found and found["ends"])


def _answering_part(reply: str) -> str:
    """Drop the thinking, and lower-case the rest. A reply cut off while thinking becomes empty."""
    text, kept, start, thinks = reply.translate(_ASCII), list[str](), 0, False
    for token in patterns.BOUNDARY.finditer(text):
        if token["ends"]:
            text = text[: token.start()]
            break
        if token["closes"] and not thinks:  # The chat template wrote the opening token.
            kept.clear()
        elif not thinks:
            kept.append(text[start : token.start()])
        start, thinks = token.end(), bool(token["opens"])
    answer = "" if thinks else "\n".join([*kept, text[start:]])
    return patterns.SPECIAL_TOKEN.sub(" ", _folded(answer)).strip()


def _object_at(text: str, start: int) -> tuple[Any, int]:
    """Parse a JSON object, and return it with its end.

    An object that is cut off gives None, and runs to the next tag or box.
    """
    with contextlib.suppress(ValueError, RecursionError):
        return _DECODER.raw_decode(text, start)
    if loose := patterns.LOOSE_OBJECT.match(text, start):
        return dict(reversed(patterns.LOOSE_FIELD.findall(loose[0]))), loose.end()
    mark = patterns.OPENING.search(text, start)
    return None, mark.start() if mark else len(text)


def _sentences(text: str) -> Iterator[_Sentence]:
    """Split text into sentences. A heading for the answer, or a colon, joins the next line."""
    held, start = None, 0
    for end in [*(found.end() for found in patterns.SENTENCE_END.finditer(text)), len(text)]:
        words = patterns.LIST_MARK.sub("", _plain(text[start:end]))
        if words and held and held.words.endswith((":", " is", "final answer")):
            held = _Sentence(held.start, end, f"{held.words[-_WINDOW:]} {words}")
        elif words:
            yield from filter(None, [held])
            held = _Sentence(start, end, words)
        start = end
    yield from filter(None, [held])


def _rival(claims: list[_Claim]) -> _Claim | None:
    """Return the latest claim that names a different move from the last claim."""
    return max((c for c in claims if c.action not in (claims[-1].action, UNREAD)), default=None)


def _has_a_rival(text: str, marked: list[_Claim]) -> bool:
    """Whether the last answer may be one of several options, rather than the conclusion."""
    rival, last = _rival(marked), marked[-1]
    if not rival or patterns.CORRECTION.search(text, rival.end, last.end):
        return False
    ends_the_reply = not patterns.PIECE.search(text, last.end)
    return not (ends_the_reply and patterns.NEW_SENTENCE.search(text, rival.end, last.start))


def _is_denied(text: str, start: int, end: int) -> bool:
    r"""Whether the words round a marked move reject it, as in "The worst move is \boxed{c4}"."""
    before, after = text[max(start - _WINDOW, 0) : start], text[end : end + _WINDOW]
    before, after = _plain(before.rpartition("\n")[2]), _plain(after)
    return bool(patterns.DENIED_BEFORE.search(before) or patterns.DENIED_AFTER.match(after))


def _lead(words: str) -> Match[str]:
    """Match the words that lead up to a move, such as "I play". The match may be empty."""
    lead = patterns.LEAD.match(words)
    assert lead
    return lead


def _before_cause(words: str) -> str:
    return patterns.CAUSE.split(words, maxsplit=1)[0]


def _plain(text: str) -> str:
    return " ".join(patterns.MARKUP.sub("", text).split())


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def reply_text(reply: object) -> str:
    """Return the text of a string, None or a chat message. Tool calls are written into it."""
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
    """Join the parts of one kind, such as "text" or "thinking", of a message's content."""
    if isinstance(content, str | None):
        return content if content and kind == "text" else ""
    parts = (part.get(kind) for part in content if part.get("type") == kind)
    return "".join(parts_text(part, "text") for part in parts)


def tool_call_text(name: object, arguments: object) -> str:
    """Write a tool call as most models do. Servers send the arguments as JSON in a string."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, default=str)
    return (
        f'<tool_call>{{"name": {json.dumps(name)}, "arguments": {arguments or "{}"}}}</tool_call>'
    )
