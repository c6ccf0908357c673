r"""Finding the final answer in a language model's reply. The position plays no part in it.

A reply, less its thinking, is searched for claims: places where it says what its move is. The last
claim of the strongest kind is the answer, unless the reply goes on to withdraw it.

Every pattern has a longest match, and each claim is read from a window of fixed size, so
the time is linear in the reply's length.
"""

import bisect
import enum
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sparring.envs import reply_patterns as patterns

UNREAD = -1

_WINDOW = 300  # Characters. An answer that is longer is unclear.
_MOST_CLAIMS, _MOST_IN_SENTENCE = 100, 8  # Only the last are read, since a model may loop.
_CONTENTS = {"tag": patterns.TAGGED, "box": patterns.BOXED}
_ASCII = {0xFF01 + n: 0x21 + n for n in range(94)} | {0x2019: "'", 0x201C: '"', 0x201D: '"'}


class _Kind(enum.IntEnum):
    EMPHASISED = 1  # "The corner **a1** looks good."
    STATED = 2  # "I play a1", or "a1" alone.
    LABELLED = 3  # "Answer: a1"
    MARKED = 4  # In tags, a box or JSON, or "Final answer: a1".


class _Claim(NamedTuple):
    kind: _Kind
    start: int
    end: int
    action: int
    is_enclosed: bool = False  # Then no words can take it back.


class _Sentence(NamedTuple):
    start: int
    end: int
    is_list_item: bool


class ReplyReader:
    def __init__(self, action_names: Sequence[str]) -> None:
        self._actions = {_folded(name): action for action, name in enumerate(action_names)}
        self._shapes = {_shape(name) for name in self._actions if "0" in _shape(name)}

    def read(self, reply: str) -> int:
        """The action that is its final answer, legal or not, or else `UNREAD`."""
        text = patterns.SPECIAL_TOKEN.sub(
            "", _without_thinking(reply.translate(_ASCII).lower())
        ).strip()
        sentences = list(self._sentences(text))
        in_prose = itertools.islice(self._prose_claims(text, sentences), _MOST_CLAIMS)
        claims = [*self._enclosed_claims(text), *in_prose]
        while claims:  # A claim is withdrawn in favour of a weaker kind, so this soon ends.
            last = max(claims, key=lambda claim: (claim.kind, claim.end))
            since = None if last.is_enclosed else self._retraction(text, last)
            if since is None:
                return last.action if _stands(text, sentences, claims, last) else UNREAD
            claims = [claim for claim in claims if claim.start >= since]
        return UNREAD

    def _enclosed_claims(self, text: str) -> Iterator[_Claim]:
        """Those in tags, boxes and JSON. One that is never closed was cut off."""
        last_brace = text.rfind("}")
        for opening in list(patterns.OPENING.finditer(text))[-_MOST_CLAIMS:]:
            pattern = _CONTENTS.get(opening.lastgroup or "", patterns.JSON_VALUE)
            found = pattern.match(text, opening.end())
            if not found or (pattern is patterns.JSON_VALUE and found.end() > last_brace):
                yield _Claim(_Kind.MARKED, opening.start(), opening.end(), UNREAD, True)
                continue
            content = " ".join(filter(None, found.groups())).strip()
            action = self._enclosed(content)
            if action is None and (
                patterns.PLACEHOLDER.fullmatch(content) or "action" in opening[0]
            ):
                continue  # It repeats the form that was asked for, or is {"action": "place"}.
            action = UNREAD if action is None else action
            yield _Claim(_Kind.MARKED, opening.start(), found.end(), action, True)

    def _enclosed(self, content: str) -> int | None:
        joined = "".join(
            filter(str.isalnum, patterns.MARKUP.sub("", content))
        )  # As in "d 3" and "(D, 3)".
        if joined in self._actions and _shape(joined) == "a0":
            return self._actions[joined]
        return self._stated(self._tokens(content))

    def _prose_claims(self, text: str, sentences: list[_Sentence]) -> Iterator[_Claim]:
        """From the last sentence backwards."""
        for sentence in reversed(sentences):
            words, is_alone = text[sentence.start : sentence.end], len(sentences) == 1
            if sentence.is_list_item and not is_alone and self._is_bare(words):
                continue
            is_last = sentence is sentences[-1]
            claims = [*self._labelled(words, is_last), *self._declared(words, is_alone)]
            for kind, start, end, action, _ in claims:
                yield _Claim(kind, sentence.start + start, sentence.start + end, action)

    def _labelled(self, sentence: str, is_last: bool) -> Iterator[_Claim]:
        """Such as "Final answer: d3" and "the best move is d3"."""
        for label in _last_matches(patterns.LABEL, sentence):
            rest = sentence[label.end() : label.end() + _WINDOW]
            is_final = bool(label["final"] or label["heading"])
            if patterns.OPENING.search(rest) or (
                not is_final and _is_tentative(sentence, label.start())
            ):
                continue
            tokens = self._tokens(rest)
            action = self._stated(tokens)
            is_cut_off = is_last and not tokens and not patterns.FINISHED.search(rest)
            kind = _Kind.LABELLED if is_final or label["answer"] else _Kind.STATED
            if is_final and action is not None:
                kind = _Kind.MARKED
            if action is None and (is_cut_off or (is_final and is_last)):
                action = UNREAD
            if action is not None:
                yield _Claim(kind, label.start(), self._end_of_move(sentence, label.end()), action)

    def _declared(self, sentence: str, is_alone: bool) -> Iterator[_Claim]:
        """Such as "d3", "Add 2.", "so I play d3", "d3 is my move" and "**d3**"."""
        if sentence.rstrip(" *").endswith("?"):
            return
        starts = [(0, 0)] if self._opens_with_choice(sentence, is_alone) else []
        starts += [found.span() for found in _last_matches(patterns.SUBJECT, sentence)]
        for start, end in starts:
            action = self._stated(self._tokens(sentence[end : end + _WINDOW]))
            if action is not None and not _is_tentative(sentence, start):
                yield _Claim(_Kind.STATED, start, self._end_of_move(sentence, end), action)
        for pattern, kind in (
            (patterns.POINTED_OUT, _Kind.STATED),
            (patterns.EMPHASIS, _Kind.EMPHASISED),
        ):
            for found in _last_matches(pattern, sentence):
                name = next(filter(None, found.groups())).strip(" .")
                start, end = found.span()
                before = sentence[max(0, start - _WINDOW) : start]
                if name not in self._actions or patterns.TENTATIVE.search(before):
                    continue
                if patterns.NOT_CHOSEN.search(before.rpartition(",")[2]):
                    continue
                if kind is _Kind.EMPHASISED and name.isdecimal():  # "The sum is **2**."
                    continue
                rest = self._tokens(sentence[start : start + _WINDOW])
                is_listed = before.rstrip(" *").endswith((" or", " and"))
                action = UNREAD if is_listed else self._stated(rest)
                yield _Claim(kind, start, end, UNREAD if action is None else action)

    def _opens_with_choice(self, sentence: str, is_alone: bool) -> bool:
        """As "Play d3", "d3" and "d3 because..." do. "X plays d3" does as a whole reply."""
        tokens = self._tokens(sentence[:_WINDOW])
        lead = self._lead_length(tokens)
        return (
            not patterns.VERBS.isdisjoint(tokens[: min(lead, 3)])
            or self._is_bare(sentence)
            or (lead == 0 and tokens[1:2] in (["because"], ["since"], ["which"], ["("]))
            or (is_alone and lead == len(tokens) - 1)
        )

    def _stated(self, tokens: list[str]) -> int | None:
        """The move that these words state; `UNREAD` if it is unclear; None if they state none."""
        lead = self._lead_length(tokens)
        if lead == len(tokens):
            return None
        move, *rest = tokens[lead:]
        if move in patterns.NUMBER_WORDS and not rest and tokens[lead - 1] in ("add", move):
            move = move if move in self._actions else str(patterns.NUMBER_WORDS.index(move))
        if not self._is_like_move(move):
            return None
        next_word = rest[0] if move.isdecimal() and rest else ""
        if next_word.isalpha() and not (next_word in patterns.AFTER_NUMBER or "ing" in next_word):
            return None
        for word, following in zip(rest, [*rest[1:], ""], strict=False):
            if word == "not" and self._is_like_move(following):  # "d3, not c4"
                break
            is_another = word != move and self._is_like_move(word) and word not in patterns.LEAD_INS
            if is_another or word in patterns.DOUBTS:
                return UNREAD
            if word in patterns.REASONS or word.endswith("ing"):
                break
            lists_more = following in self._actions or following in patterns.DOUBTS
            if word in patterns.LINKS and not lists_more:
                break
        return self._actions.get(move, UNREAD)

    def _lead_length(self, tokens: list[str]) -> int:
        """How many lead-ins come first. One that is also a move's name leads in to a later move."""
        count = next((n for n, w in enumerate(tokens) if w not in patterns.LEAD_INS), len(tokens))
        if count < len(tokens) and self._is_like_move(tokens[count]):
            return count
        return next((n for n in reversed(range(count)) if tokens[n] in self._actions), count)

    def _is_like_move(self, word: str) -> bool:
        """Also "z9" beside "d3", and any number beside "2": an answer with two is unclear."""
        return word in self._actions or _shape(word) in self._shapes

    def _is_bare(self, sentence: str) -> bool:
        """Whether it holds moves and nothing else."""
        fillers = patterns.OPENERS | {"(", "or", "and"}
        words = [word for word in self._tokens(sentence[:_WINDOW]) if word not in fillers]
        return bool(words) and all(map(self._is_like_move, words))

    def _tokens(self, text: str) -> list[str]:
        tokens = list[str]()
        for word in map(_folded, patterns.TOKEN.findall(patterns.MARKUP.sub(" ", text))):
            trimmed = word if word in self._actions else word.rstrip(".:+>-") or word
            is_whole = trimmed in self._actions or trimmed[0] in "-(?→"
            tokens += [trimmed] if is_whole else patterns.PIECE.findall(trimmed)
        return tokens

    def _end_of_move(self, sentence: str, start: int) -> int:
        for word in patterns.TOKEN.finditer(sentence, start, start + _WINDOW):
            if any(map(self._is_like_move, self._tokens(word[0]))):
                return word.start() + len(word[0].rstrip("."))
        return min(len(sentence), start + _WINDOW)

    def _sentences(self, text: str) -> Iterator[_Sentence]:
        """A label runs on to the next line, and a list of bare moves is one sentence."""
        held, was_bare, runs_on, start = None, False, False, 0
        for end in [*(found.end() for found in patterns.SENTENCE_END.finditer(text)), len(text)]:
            if end <= start:
                continue
            mark = (
                patterns.LIST_MARK.match(text, start)
                if text[start - 1 : start] in ("", "\n")
                else None
            )
            if mark and end <= mark.end():
                continue
            first, start = mark.end() if mark else start, end
            piece = patterns.MARKUP.sub("", text[first:end]).strip()
            if not piece:
                continue
            is_bare = self._is_bare(piece)
            if held and (runs_on or (is_bare and was_bare)) and (is_bare or not mark):
                held = held._replace(end=end)
            else:
                if held:
                    yield held
                held = _Sentence(first, end, bool(mark))
            was_bare = is_bare
            runs_on = piece.endswith((":", "=", " is")) or piece == "final answer"
        if held:
            yield held

    def _retraction(self, text: str, claim: _Claim) -> int | None:
        """Where the reply begins to take a claim back, if it does."""
        rest = text[claim.end :]
        for found in patterns.RETRACTION.finditer(rest):
            if found["doubt"] and claim.kind >= _Kind.LABELLED:
                continue
            named = {
                self._actions.get(word, claim.action) for word in self._tokens(rest[found.end() :])
            }
            is_withdrawn = named - {claim.action} or not patterns.FINISHED.search(rest)
            return claim.end + found.start() if is_withdrawn else None
        return None


def _stands(text: str, sentences: list[_Sentence], claims: list[_Claim], last: _Claim) -> bool:
    """Whether the last claim is a decision, and not one of a list or a step in unfinished work."""
    rivals = [c for c in claims if c.kind == last.kind and c.end <= last.start]
    rival = max((c for c in rivals if c.action != last.action), default=None)
    if rival and _is_a_list(text[rival.end : last.start], text[last.start : last.end]):
        return False
    if last.kind >= _Kind.LABELLED:
        return True
    starts = [sentence.start for sentence in sentences]
    place = bisect.bisect(starts, last.start) - 1
    is_last = place == len(sentences) - 1
    is_up_front = place == 0 and text[sentences[0].end - 1] == "\n"  # A first line of its own.
    if not is_last and not is_up_front and not patterns.FINISHED.search(text):
        return False
    if text[starts[place] :].rstrip(".)").isdecimal() and patterns.FIRST_ITEM.search(text):
        return False  # A numbered list was cut off after a number.
    if rival is None or patterns.CONCLUDING.search(text, rival.end, last.end):
        return True
    is_apart = place - (bisect.bisect(starts, rival.start) - 1) > (rival.action != UNREAD)
    return is_last and is_apart and not sentences[place].is_list_item


def _is_a_list(gap: str, second: str) -> bool:
    """Whether no reasoning comes between two answers."""
    words = {word for word in patterns.PIECE.findall(gap) if not word.isdecimal()}
    is_bare = words <= {"and", "or"} and not patterns.CONCLUDING.match(second)
    return is_bare or bool(patterns.NEXT_OBJECT.search(gap))


def _last_matches(pattern: re.Pattern[str], sentence: str) -> list[re.Match[str]]:
    return list(pattern.finditer(sentence))[-_MOST_IN_SENTENCE:]


def _is_tentative(sentence: str, place: int) -> bool:
    return bool(patterns.TENTATIVE.search(sentence, max(0, place - _WINDOW), place + 2))


def _without_thinking(text: str) -> str:
    """Nothing is left of a reply that was cut off while it thought."""
    kept, start, is_thinking = list[str](), 0, False
    for tag in patterns.THINKING.finditer(text):
        closes = any(tag.groups())
        if closes and not is_thinking:  # The chat template wrote the opening tag.
            kept.clear()
        elif not is_thinking:
            kept.append(text[start : tag.start()])
        start, is_thinking = tag.end(), not closes
    return "" if is_thinking else "\n".join([*kept, text[start:]])


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


@functools.lru_cache(4096)
def _shape(word: str) -> str:
    """Its letters and numbers: "a0" for "d3" and "z10", and "0" for any number."""
    return patterns.LETTER.sub("a", patterns.NUMBER.sub("0", word))
