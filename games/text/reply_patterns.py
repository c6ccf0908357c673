"""The markup and the English by which `replies.py` finds an answer.

Every repeat has a bound, so that a search takes time linear in the length of the text.
"""

import re


def _any_of(words: str) -> str:
    """Return a pattern for any of these words. An underscore in one stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('_', '[ ]')})"


# The tokens that bound thinking and turns. Models spell them in many ways, but name them alike.
_THOUGHT = (
    rf"\w{{0,16}}?{_any_of('think thought reason scratch reflect monologue analysis tool.res')}"
    r"\w{0,9}"
)
BOUNDARY = re.compile(
    rf"""(?P<closes> <(?:/(?:\w{{1,9}}:)?|\|end){_THOUGHT}\|?> | <{_THOUGHT}\|> | [\[◁]/think[]▷]
          | <channel\|> | <\|content_text\|> | (?:<\|end\|>)?<\|channel\|>final
          | (?:<\|e(?:nd|om)\|><\|start\|>)?assistant
            (?:final|commentary|\ to=user|(?=\ to=(?!self)|<\|channel)) )
      | (?P<ends> <\|?end(?:.?of.?(?:text|turn|sentence|utterance)\w{{0,6}})?\|?>
          | <\|?(?:im_end|eo[stm](?:_id)?)\|?> | <\|(?:return|call|(?:im_start\|>)?user)\b
          | </(?:s|assistant)> | <turn\|> | \[e~\[ | <\|tool_response>\Z
          | (?<=\S)\s{{0,9}}\n\#{{0,4}}\ ?(?:human|user): )
      | (?P<opens> <\|?(?:\w{{1,9}}:)?{_THOUGHT}(?:\ [^<>]{{1,60}})?\|?> | [\[◁]think[]▷]
          | <\|channel\|?>{_THOUGHT} | \bto=self
          # Decoding may have dropped the tokens round a channel's name.
          | (?-i:\A(?:analysis(?=\w)|thought\n)) )""",
    re.VERBOSE | re.IGNORECASE,
)

# The rest are for text in lower case.
SPECIAL_TOKEN = re.compile(r'<\|(?!begin_of_box|end_of_box|tool_call_)[\w"]{1,30}\|>')
MARKUP = re.compile(
    r"\\[a-z]{1,12}|\\[()]|</?(?:[bip]|em|strong|code)>|[][{}*`$\"#\\]"
    r"|(?<!\w)['_]{1,3}|['_]{1,3}(?!\w)"
)
WORD = re.compile(r"-?\w(?:[\w.:+>'-]{0,98}[\w+>-])?")  # A name may be such as "e2-e4".
PIECE = re.compile(r"\w{1,99}")
LIKE_A_MOVE = re.compile(r"-?[a-z]?\d[\w.:+>-]{0,99}")  # As "z9" and "18" are.
SQUARE = re.compile(r"\(?([a-z])[ ,_]{1,2}(\d{1,2})\)?")  # As in "d 3" and "(d, 3)".
SENTENCE_END = re.compile(r"[\r\n]|(?<=[.!?。])[*\"')]{0,3} ")
LIST_MARK = re.compile(r"\A(?:\d{1,2}[.)]|[-•]) (?=\S)")
FIRST_ITEM = re.compile(r"(?m)^1[.)] ")
UNFINISHED = re.compile(r"[\w,:;(=+-]\Z")

# An answer in tags or a box: its opening, and then its content with what closes it.
OPENING = re.compile(
    r"(?P<tag>< ?(?:final[_ ])?(?:answer|move) ?>(?!`? tags?\b)|<\|begin_of_box\|>)"
    r"|(?P<box>\\(?:boxed|fbox) ?\{)"
    r'|(?P<call>(?:<tool_call>|<function(?:=| name="|_calls>)|invoke name="|call_start\|>\[)'
    r"\s{0,9}(?P<tool>[\w.-]{1,64}+)(?=\s{0,9}[<(>\"]))"
)
CONTENTS = {
    "tag": re.compile(
        r"((?:[^<]|</?(?:[bip]|strong)>){0,300}+)(?:</ ?\w[\w ]{0,12}>|<\|end_of_box\|>)"
    ),
    "box": re.compile(r"((?:[^{}]{0,60}+\{[^}]{0,60}+\}){0,4}+[^{}]{0,300})\}"),
    "call": re.compile(r"(?s)(.{0,400}?)(?:</function|</[^<>]{0,9}invoke|</tool_call|_end\|)"),
}
# Models spell calls in many ways. Without these tags and names, only the arguments are left.
CALL_MARKUP = re.compile(
    r"<arg_key>\w{0,40}|<[^<>]{0,80}>?|\w{1,40} ?=|\A\"?>|\A\(|\)(?=]?\s{0,9}(?:<|\Z))"
)
PLACEHOLDER = re.compile(r"[\W_]{0,9}(?:(?:your )?(?:move|answer)(?: here)?|x)?[\W_]{0,9}")

# An answer in JSON, or in a call of a tool.
OBJECT = re.compile(r"""(?<!boxed)\{\s{0,30}(?:"[^"]{1,60}"|'?\w{1,30}'?)\s{0,9}:""")
LOOSE_OBJECT = re.compile(r"\{[^{}]{0,600}\}")  # As in {move: 'd3'}.
LOOSE_FIELD = re.compile(r"""(\w{1,30})['"]? ?: ?('[^']{0,600}'|"[^"]{0,600}"|[^,}]{0,600})""")
CALLED = re.compile(  # A tool's name, where it comes before the arguments.
    r"(?:to=|\[tool_calls\]|<function=|call:|tool.sep\|>|call.begin\|>(?!function<))"
    r"(?:functions\.)?([\w-]{1,64})[^{}]{0,40}\Z"
)
MOVE_TOOL = re.compile(
    r"(?:functions\.)?(?:(?:make|play|submit|choose|select|place|drop|give|final)"
    r"(?:\w{0,30}(?:move|answer|action|disc|piece))?|move|answer|add(?:_?number)?)"
)
ANSWER_KEY = re.compile(r"(?:(?:best|final|my|next|chosen)[_ ]?)?(?:answer|move|action|choice)")
PLACE_KEY = re.compile(r"position|square|cell|column")  # An answer only if it is all there is.
WRAPPER_KEY = re.compile(r"result|response|output|function|tool_calls")
REASON_KEY = re.compile(r"reason\w{0,9}|explanation|rationale|th(?:ought|ink)\w{0,3}|analysis|why")

# An answer in words. A statement begins a sentence, or the conclusion of one.
_VERB = _any_of("play choose pick select add place put drop take go_with recommend")
_FILLER = _any_of("my the a next disc piece on at in square column cell number corner")
_CHOICE = rf"(?:{_VERB} (?:{_FILLER} ){{0,4}})"
_I = r"(?:let's|i(?:'ll|'d| will| would| must| should|(?: have| need|'ve decided|'m going) to)?)"
_MY_MOVE = r"(?:my|the) (?:(?:best|strongest|optimal|winning|final|next) )?(?:move|answer|choice)"
LEAD = re.compile(
    rf"(?:{_any_of('so therefore thus hence ok okay sure here.s i_think')},? ){{0,2}}"
    rf"(?P<states>(?:{_I} )?{_CHOICE}|{_I} (?=pass\b)"
    rf"|(?:{_MY_MOVE}(?: here)?(?: is:?|:)|(?:best |final )?(?:move|answer):) ?{_CHOICE}?)?[(+]?"
)
CONCLUSION = re.compile(
    r"(?<=[ ,])(?:so|therefore|thus|but),? "
    r"|^(?:given|based on|to reach|to win|after (?:look|check|consider)ing) [^,]{1,99}, "
)
LABEL = re.compile(
    r"(?:(?:(?<![\w'] )|\b(?:my|the|our|so) )final answer|\bmy final (?:move|choice)"
    r"|^final (?:move|choice)(?=:)|^answer(?=:))(?: is)? ?[:=-]? ?"
)
CONDITION = re.compile(rf"\b{_any_of('if unless whether when suppose assume maybe perhaps')}\b")

# After a move come its reasons, or nothing. These may name other moves, as in "d3, flipping d4".
CAUSE = re.compile(rf"\b{_any_of('because since instead_of rather_than')}\b|, not\b")
REASONS = re.compile(
    rf"[\s.!,)]{{0,9}}?(?:\Z|{CAUSE.pattern}"
    r"|(?P<link>(?P<lists>(?:and|to|as|with)\b|[(→]|->)|(?:which|so|\w{2,20}ing)\b))"
)
# A move that nothing leads up to is a statement only if one of these follows.
ALONE = re.compile(
    r"[.!) ]{0,9}\Z|,? (?:because|since) | \(to "
    r"|(?P<chosen> is (?:my (?:final )?(?:move|answer)|(?:the )?(?:best|better)(?: move)?)[.!]?\Z)"
)
_BAD = _any_of("illegal bad wors[et] wrong mistake blunder los(?:e|es|ing) example")
DOUBT = re.compile(rf"\b(?:{_BAD}|{_any_of('or but however see well not')})\b")
EXPLANATION = re.compile(r"(?:it|this|reason)\b")

# Just before or after a marked move, these show that it is no answer.
DENIED_BEFORE = re.compile(
    rf"(?:(?:\bnot|n't|\bnever)(?: {_VERB}| answer)?"
    rf"|\b{_BAD} (?:move|answer)(?: is| would be|:)?|\b(?:example|e\.g\.)[:,]?)\Z"
)
DENIED_AFTER = re.compile(
    rf"\?|(?:[.,]? ?that ?)?(?:is|'s|was|would(?: be)?) (?:an? )?(?:{_BAD}|not)\b"
)
# After an answer, these take it back.
RETRACTION = re.compile(
    r"(?:^|(?<=[.!?\n>}*]))[ *(]{0,3}(?:actually|(?:oh )?no[,.]|hmm|oops|correction|or"
    r"|on second thought|scratch that|let me (?:re|verify|check|double)\w{0,9}"
    r"|(?:\w{1,4},? )?wait)(?!\w)|\bi meant?\b"
)
REAFFIRMATION = re.compile(r"[.?] yes\b")
# Between two answers, these show that the second replaces the first.
CORRECTION = re.compile(rf"\b{_any_of('so therefore final instead actually wait i_mean')}\b")
NEW_SENTENCE = re.compile(r"[^\W\d]{2}[.!。][\s*$]{1,9}(?:now: )?\Z")
NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
