r"""Finding the final answer in a language model's reply. The position plays no part in it.

A reply, less its thinking, is searched for claims: places where it says what its move is. The last
claim of the strongest kind is the answer, unless the reply goes on to withdraw it.

Every repeat in a pattern here has a bound, and each claim is read from a window of fixed size, so
the time is linear in the reply's length.
"""

import bisect
import enum
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

UNREAD = -1

_WINDOW = 300  # Characters. An answer that is longer is unclear.
_ASCII = {0xFF01 + n: 0x21 + n for n in range(94)} | {0x2019: "'", 0x201C: '"', 0x201D: '"'}

_THINKING = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]]")
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>|</s>|<eos>|<end_of_turn>")
_OPENING = re.compile(
    r"""<\ ?(?:final[_ ])?(?P<tag>answer|move)\ ?> (?!`?\ tags?\b)
    | (?P<box>\\(?:boxed|fbox)\ ?\{)
    | (?:["']|(?<=\{)) (?:\w{1,8}_)?(?:answer|move|action) ["']? \s{0,9}:\s{0,9}""",
    re.VERBOSE,
)
_TAGGED = re.compile(
    r"([^<]{0,300})(?:<(?:b|strong)>([^<]{0,300})</\w{1,6}>\s{0,9})?</ ?\w[\w ]{0,12}>"
)
_BOXED = re.compile(r"((?:[^{}]{0,60}+\{[^}]{0,60}+\}){0,4}+[^{}]{0,300})\}")
_JSON_VALUE = re.compile(r""""([^"]{0,300})"|'([^']{0,300})'|\[([^]]{0,300})\]|([\w.+-]{1,300})""")
_PLACEHOLDER = re.compile(r"[\W_]{0,9}(?:(?:your )?(?:move|answer)(?: here)?|x)?[\W_]{0,9}")

_MARKUP = re.compile(
    r"\\[a-z]{1,12}|\\[()]|</?\w{1,12}>|[][{}*`$\"#\\]|(?<!\w)['_]{1,3}|['_]{1,3}(?!\w)"
)
_TOKEN = re.compile(r"(?:(?<![\w-])-(?=\d))?\w[\w.:+>'-]{0,99}|->|[(?→]")
_PIECE = re.compile(r"\d{1,99}\.\d{1,99}|[\w']{1,99}|->")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?。])[*\"')]{0,3} ")
_LIST_MARK = re.compile(r"[ \t#]{0,9}(?:\*\*)?(?:\d{1,2}[.)]|[-*•])[ \t](?=[ \t]{0,9}\S)")
_FIRST_ITEM = re.compile(r"(?m)^1[.)] ")
_LETTER, _NUMBER = re.compile(r"[^\W\d]"), re.compile(r"-?\d[\d.]{0,99}")
_FINISHED = re.compile(r"[.!。>}\]][\s*`\"')$]{0,9}\Z")

_LABEL = re.compile(
    r"""(?: \b(?P<final>final\ (?:answer|move|choice|decision)) | \b(?P<answer>answer)
    | (?: ^[\W_]{0,9} | \b(?:my|our|best|optimal|winning|correct|chosen)\ (?:next\ )? )
      (?:move|choice|action|play) )
    [*_\ ]{0,4} (?: [:=] | (?:\ (?:here|for\ \w{1,9}|to\ (?:make|play)))?
                           \ (?:is|(?:would|will|should)\ be)\b | -\ | (?<=answer)\s{0,9}\Z )
    | ^[\W_]{0,9} (?P<heading>final\ answer) [*_]{0,3}\s""",
    re.VERBOSE,
)
_SUBJECT = re.compile(
    r"\b(?:i|we|let's|you should|but(?= play))\b(?:'ll|'d|'m)?(?: (?:have|need) to\b)?"
)
_NAMED_AFTER = re.compile(
    r"([\w.:+>-]{1,30})[*`\]]{0,2} is (?:my (?:final )?(?:answer|move|choice)"
    r"|(?:the )?(?:best|optimal|winning|correct)(?: move| choice| answer|\W{0,3}\Z))"
)
_EMPHASIS = re.compile(r"\*\*([^*]{1,40})\*\*|`([^`]{1,40})`|\[([^][]{1,40})\]")
_TENTATIVE = re.compile(
    r"\b(?:if|unless|whether|when|suppose|assume|assuming|say|maybe|perhaps|either|consider|try"
    r"|after (?:i|we)|(?:option|case|candidate) \w{1,2})\b"
)
_NOT_CHOSEN = re.compile(
    r"n't\b|\b(?:not|never|avoid|than|instead of|opponent|played|legal moves)\b"
)
_CONCLUDING = re.compile(
    r"\b(?:so|therefore|thus|hence|finally|instead|actually|wait|no|but|best)\b"
)
_RETRACTION = re.compile(
    r"(?:^|(?<=[.!?\n,>}*]))[ *(]{0,3}"
    r"(?:(?:no|but|oh|hmm)?,? ?wait|actually|no[,.]|oops|sorry|correction|on second thought"
    r"|scratch that|or|otherwise|alternatively|(?P<doubt>but|however))(?!\w)"
)
_JOINED = re.compile(r"(?:[\s.]{0,9}(?:[,/(]|\band\b|\bor\b)){1,3}\s{0,9}")
_NEXT_OBJECT = re.compile(r"\}\s{0,30},\s{0,30}\{")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What may come before the move in a statement of it, as in "I will place my disc on d3".
_LEAD_INS = _words(
    """i i'll i'd i'm we let's ll will would shall should must am going to think go with
    play plays playing choose pick select add adds adding place placing put drop take make move
    answer action choice final best optimal is be it it's my the a an at on in into disc piece
    square column cell position number corner x o black white so therefore thus hence then now here
    just simply definitely clearly ok okay sure instead actually forced"""
)
_VERBS = _words("play choose pick select add place put drop take go move")
# What begins the reasons for a move. They may name other moves, as in "d3, which flips d4".
_REASONS = _words(
    """because since which that this it so for with flips captures takes makes gives leaves reaches
    brings sum total"""
)
# These begin reasons too, unless another move comes next: "2 to reach 18", but "1 to 2".
_LINKS = _words("to ( -> → as")
_DOUBTS = _words("or maybe perhaps if unless otherwise ? well not isn't illegal bad worse loses")
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class _Kind(enum.IntEnum):
    EMPHASISED = 1  # "The corner **a1** looks good."
    STATED = 2  # "I play a1", or "a1" alone.
    MARKED = 3  # In tags, a box or JSON, or after "Answer:".


class _Claim(NamedTuple):
    kind: _Kind
    start: int
    end: int
    action: int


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
        text = _without_thinking(_SPECIAL_TOKEN.sub("", reply.translate(_ASCII).lower())).strip()
        sentences = list(self._sentences(text))
        claims = [*self._enclosed_claims(text), *self._prose_claims(text, sentences)]
        while claims:  # A claim is withdrawn in favour of a weaker kind, so this turns three times.
            last = max(claims, key=lambda claim: (claim.kind, claim.end))
            since = self._retraction(text, last)
            if since is None:
                return last.action if _stands(text, sentences, claims, last) else UNREAD
            claims = [claim for claim in claims if claim.start >= since]
        return UNREAD

    def _enclosed_claims(self, text: str) -> Iterator[_Claim]:
        """Those in tags, boxes and JSON. One that is never closed was cut off."""
        last_brace = text.rfind("}")
        for opening in _OPENING.finditer(text):
            pattern = _TAGGED if opening["tag"] else _BOXED if opening["box"] else _JSON_VALUE
            found = pattern.match(text, opening.end())
            if not found or (pattern is _JSON_VALUE and found.end() > last_brace):
                yield _Claim(_Kind.MARKED, opening.start(), opening.end(), UNREAD)
                continue
            content = " ".join(filter(None, found.groups())).strip()
            action = self._enclosed(content)
            if action is None and (_PLACEHOLDER.fullmatch(content) or "action" in opening[0]):
                continue  # It repeats the form that was asked for, or is {"action": "place"}.
            action = UNREAD if action is None else action
            yield _Claim(_Kind.MARKED, opening.start(), found.end(), action)

    def _enclosed(self, content: str) -> int | None:
        joined = "".join(filter(str.isalnum, _MARKUP.sub("", content)))  # As in "d 3" and "(D, 3)".
        if joined in self._actions and _shape(joined) == "a0":
            return self._actions[joined]
        return self._stated(self._tokens(content))

    def _prose_claims(self, text: str, sentences: list[_Sentence]) -> Iterator[_Claim]:
        for sentence in sentences:
            words = text[sentence.start : sentence.end]
            is_last = sentence is sentences[-1]
            claims = [*self._labelled(words, is_last), *self._declared(words)]
            if sentence.is_list_item and len(sentences) > 1 and self._is_bare(words):
                continue
            for kind, start, end, action in claims:
                yield _Claim(kind, sentence.start + start, sentence.start + end, action)

    def _labelled(self, sentence: str, is_last: bool) -> Iterator[_Claim]:
        """Such as "Final answer: d3" and "the best move is d3"."""
        for label in _LABEL.finditer(sentence):
            rest = sentence[label.end() : label.end() + _WINDOW]
            is_final = bool(label["final"] or label["heading"])
            if _OPENING.search(rest) or (not is_final and _is_tentative(sentence, label.start())):
                continue
            tokens = self._tokens(rest)
            action = self._stated(tokens)
            is_cut_off = is_last and not tokens and not _FINISHED.search(rest)
            if action is None and (is_cut_off or (is_final and is_last)):
                action = UNREAD
            if action is not None:
                kind = _Kind.MARKED if is_final or label["answer"] else _Kind.STATED
                yield _Claim(kind, label.start(), self._end_of_move(sentence, label.end()), action)

    def _declared(self, sentence: str) -> Iterator[_Claim]:
        """Such as "d3", "Add 2.", "so I play d3", "d3 is my move" and "**d3**"."""
        if sentence.rstrip(" *").endswith("?"):
            return
        tokens = self._tokens(sentence[:_WINDOW])
        lead = tokens[: self._lead_length(tokens)]
        is_order = not _VERBS.isdisjoint(lead[:3]) and not {"move", "x", "o"} & set(lead[:2])
        starts = [(0, 0)] * (is_order or self._is_bare(sentence) or self._opens_with_move(tokens))
        starts += [found.span() for found in _SUBJECT.finditer(sentence)]
        for start, end in starts:
            action = self._stated(self._tokens(sentence[end : end + _WINDOW]))
            if action is not None and not _is_tentative(sentence, start):
                yield _Claim(_Kind.STATED, start, self._end_of_move(sentence, end), action)
        for pattern, kind in (_NAMED_AFTER, _Kind.STATED), (_EMPHASIS, _Kind.EMPHASISED):
            for found in pattern.finditer(sentence):
                name = next(filter(None, found.groups())).strip(" .")
                start, end = found.span()
                before = sentence[max(0, start - _WINDOW) : start]
                if name not in self._actions or _TENTATIVE.search(before):
                    continue
                if _NOT_CHOSEN.search(before.rpartition(",")[2]):
                    continue
                if kind is _Kind.EMPHASISED and name.isdecimal():  # "The sum is **2**."
                    continue
                rest = self._tokens(sentence[start : start + _WINDOW])
                is_listed = before.rstrip(" *").endswith((" or", " and"))
                action = UNREAD if is_listed else self._stated(rest)
                yield _Claim(kind, start, end, UNREAD if action is None else action)

    def _opens_with_move(self, tokens: list[str]) -> bool:
        return len(tokens) > 1 and tokens[0] in self._actions and tokens[1] in ("because", "since")

    def _stated(self, tokens: list[str]) -> int | None:
        """The move that these words state; `UNREAD` if it is unclear; None if they state none."""
        lead = self._lead_length(tokens)
        if lead == len(tokens):
            return None
        move, *rest = tokens[lead:]
        if move in _NUMBERS and not rest and tokens[lead - 1] in ("add", move):
            move = move if move in self._actions else str(_NUMBERS.index(move))
        if not self._is_like_move(move):
            return None
        for word, following in zip(rest, [*rest[1:], ""], strict=False):
            if word == "not" and self._is_like_move(following):  # "d3, not c4"
                break
            if word in _DOUBTS or (self._is_like_move(word) and word not in (move, *_LEAD_INS)):
                return UNREAD
            is_link = word in _LINKS and following not in self._actions and following not in _DOUBTS
            if is_link or word in _REASONS or word.endswith("ing"):
                break
        return self._actions.get(move, UNREAD)

    def _lead_length(self, tokens: list[str]) -> int:
        """How many lead-ins come first. One that is also a move's name leads in to a later move."""
        count = next(
            (n for n, w in enumerate(tokens) if w not in _LEAD_INS and w != "("), len(tokens)
        )
        if count < len(tokens) and self._is_like_move(tokens[count]):
            return count
        return next((n for n in reversed(range(count)) if tokens[n] in self._actions), count)

    def _is_like_move(self, word: str) -> bool:
        """Also "z9" beside "d3", and any number beside "2": an answer with two is unclear."""
        return word in self._actions or _shape(word) in self._shapes

    def _is_bare(self, sentence: str) -> bool:
        """Whether it holds moves and nothing else."""
        tokens = self._tokens(sentence[:_WINDOW])
        while tokens[:1] and tokens[0] in (
            "so",
            "therefore",
            "thus",
            "hence",
            "ok",
            "okay",
            "sure",
        ):
            del tokens[0]
        words = [word for word in tokens if word not in ("(", "or", "and")]
        return bool(words) and all(map(self._is_like_move, words))

    def _tokens(self, text: str) -> list[str]:
        tokens = list[str]()
        for word in map(_folded, _TOKEN.findall(_MARKUP.sub(" ", text))):
            trimmed = word if word in self._actions else word.rstrip(".:+>-") or word
            is_whole = trimmed in self._actions or trimmed[0] in "-(?→"
            tokens += [trimmed] if is_whole else _PIECE.findall(trimmed)
        return tokens

    def _end_of_move(self, sentence: str, start: int) -> int:
        for word in _TOKEN.finditer(sentence, start, start + _WINDOW):
            if any(map(self._is_like_move, self._tokens(word[0]))):
                return word.start() + len(word[0].rstrip("."))
        return min(len(sentence), start + _WINDOW)

    def _sentences(self, text: str) -> Iterator[_Sentence]:
        """A label runs on to the next line, and a list of bare moves is one sentence."""
        held, was_bare, runs_on, start = None, False, False, 0
        for end in [*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]:
            if end <= start:
                continue
            mark = _LIST_MARK.match(text, start) if text[start - 1 : start] in ("", "\n") else None
            if mark and end <= mark.end():
                continue
            first, start = mark.end() if mark else start, end
            piece = _MARKUP.sub("", text[first:end]).strip()
            if not piece:
                continue
            is_bare = self._is_bare(piece)
            if held and (runs_on or (is_bare and was_bare)) and (is_bare or not mark):
                held = held._replace(end=end)
            else:
                if held:
                    yield held
                held = _Sentence(first, end, bool(mark))
            was_bare, runs_on = (
                is_bare,
                piece.endswith((":", "=", " is")) or piece == "final answer",
            )
        if held:
            yield held

    def _retraction(self, text: str, claim: _Claim) -> int | None:
        """Where the reply begins to take a claim back, if it does."""
        rest = text[claim.end :]
        for found in _RETRACTION.finditer(rest):
            if found["doubt"] and claim.kind is _Kind.MARKED:
                continue
            named = {
                self._actions.get(word, claim.action) for word in self._tokens(rest[found.end() :])
            }
            is_withdrawn = named - {claim.action} or not _FINISHED.search(rest)
            return claim.end + found.start() if is_withdrawn else None
        return None


def _stands(text: str, sentences: list[_Sentence], claims: list[_Claim], last: _Claim) -> bool:
    """Whether the last claim is a decision, and not one of a list or a step in unfinished work."""
    rivals = [c for c in claims if c.kind == last.kind and c.end <= last.start]
    rival = max((c for c in rivals if c.action != last.action), default=None)
    gap = text[rival.end : last.start] if rival else ""
    if _JOINED.fullmatch(gap) or _NEXT_OBJECT.search(gap):
        return False
    if last.kind is _Kind.MARKED:
        return True
    starts = [sentence.start for sentence in sentences]
    place = bisect.bisect(starts, last.start) - 1
    is_last = place == len(sentences) - 1
    if not is_last and not _FINISHED.search(text):
        return False
    if text[starts[place] :].rstrip(".)").isdecimal() and _FIRST_ITEM.search(text):
        return False  # A numbered list was cut off after a number.
    if rival is None or _CONCLUDING.search(text, rival.end, last.end):
        return True
    is_apart = place - (bisect.bisect(starts, rival.start) - 1) > (rival.action != UNREAD)
    return is_last and is_apart and not sentences[place].is_list_item


def _is_tentative(sentence: str, place: int) -> bool:
    return bool(_TENTATIVE.search(sentence, max(0, place - _WINDOW), place + 2))


def _without_thinking(text: str) -> str:
    """Nothing is left of a reply that was cut off while it thought."""
    kept, start, is_thinking = list[str](), 0, False
    for tag in _THINKING.finditer(text):
        if not is_thinking:  # A chat template may write the opening tag itself.
            kept = [] if tag[1] else kept
            kept.append("" if tag[1] else text[start : tag.start()])
        start, is_thinking = tag.end(), not tag[1]
    return "" if is_thinking else "\n".join([*kept, text[start:]])


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


def _shape(word: str) -> str:
    """ "a0" for "d3" and "z10", and "0" for any number."""
    return _LETTER.sub("a", _NUMBER.sub("0", word))
