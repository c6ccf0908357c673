"""The markup and the English by which `replies.py` finds an answer, for text in lower case.

Every repeat has a bound, so that a search takes time linear in the length of the text.
"""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What is no part of the answer. A group matches where thinking ends.
THINKING = re.compile(
    r"<(/?)(?:think|thinking|thought|reasoning|scratchpad)>|\[(/?)think\]"
    r"|<\|channel\|>(?:analysis|(final))"
)
SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>|</s>|<eos>|<end_of_turn>")
MARKUP = re.compile(
    r"\\[a-z]{1,12}|\\[()]|</?\w{1,12}>|[][{}*`$\"#\\]|(?<!\w)['_]{1,3}|['_]{1,3}(?!\w)"
)

# Words and sentences. A token may be a name such as "e2-e4"; if it is not, it falls into pieces.
TOKEN = re.compile(r"(?:(?<![\w-])-(?=\d))?\w[\w.:+>'-]{0,99}|->|[(?→]")
PIECE = re.compile(r"\d{1,99}\.\d{1,99}|[\w']{1,99}|->")
LETTER, NUMBER = re.compile(r"[^\W\d]"), re.compile(r"-?\d[\d.]{0,99}")
SENTENCE_END = re.compile(r"\n|(?<=[.!?。])[*\"')]{0,3} ")
LIST_MARK = re.compile(r"[ \t#]{0,9}(?:\*\*)?(?:\d{1,2}[.)]|[-*•])[ \t](?=[ \t]{0,9}\S)")
FIRST_ITEM = re.compile(r"(?m)^1[.)] ")
FINISHED = re.compile(r"[.!。>}\]][\s*`\"')$]{0,9}\Z")

# An answer in tags, a box or JSON: its opening, and then its content with what closes it.
OPENING = re.compile(
    r"""<\ ?(?:final[_ ])?(?P<tag>answer|move)\ ?> (?!`?\ tags?\b)
    | (?P<box>\\(?:boxed|fbox)\ ?\{)
    | (?:["']|(?<=\{)) (?:(?:best|final|my|next|chosen)_)?(?:answer|move|action)
      ["']? \s{0,9}:\s{0,9}""",
    re.VERBOSE,
)
TAGGED = re.compile(
    r"([^<]{0,300})(?:<(?:b|strong)>([^<]{0,300})</\w{1,6}>\s{0,9})?</ ?\w[\w ]{0,12}>"
)
BOXED = re.compile(r"((?:[^{}]{0,60}+\{[^}]{0,60}+\}){0,4}+[^{}]{0,300})\}")
JSON_VALUE = re.compile(r""""([^"]{0,300})"|'([^']{0,300})'|\[([^]]{0,300})\]|([\w.+-]{1,300})""")
PLACEHOLDER = re.compile(r"[\W_]{0,9}(?:(?:your )?(?:move|answer)(?: here)?|x)?[\W_]{0,9}")

# An answer in a sentence comes after a label or a subject, or is pointed out.
LABEL = re.compile(
    r"""(?: \b(?P<final>final\ (?:answer|move|choice|decision)) | ^final
          | (?: ^[\W_]{0,9} | (?<!of\ )\b(?:my|our|the)\  )  # Not "White's best move".
            (?:(?:best|strongest|optimal|winning|correct|chosen)\ )? (?:next\ )?
            (?:(?P<answer>answer)|move|choice|action|play) )
        [*_\ ]{0,4}
        (?: [:=] | -\  | (?<=answer)\s{0,9}\Z
          | (?:\ (?:here|for\ \w{1,9}|to\ (?:make|play)))?\ (?:is|(?:would|will|should)\ be)\b )
    | ^[\W_]{0,9} (?P<heading>final\ answer) [*_]{0,3}\s""",
    re.VERBOSE,
)
SUBJECT = re.compile(
    r"""\b(?:i|we|let's|you\ should)\b (?:'ll|'d|'m|'ve)? (?:\ (?:have|need)\ to\b)?
    | (?:,|\b(?:but|so|therefore)) (?=\ (?:add|play|choose|pick)\b)  # "To reach 18, add 2."
    """,
    re.VERBOSE,
)
POINTED_OUT = re.compile(
    r"""([\w.:+>-]{1,30}) [*`\]]{0,2} \ is\   # "d3 is my move", "d3 is best."
        (?: my\ (?:final\ )?(?:answer|move|choice)
          | (?:the\ )?(?:best|better|optimal|winning|correct)(?:\ (?:move|choice)|\W{0,3}\Z) )
    | \b(?:so|therefore|thus),?\ [*`]{0,2} ([\w:+>-]{1,30}) [\s.!*`]{0,9}\Z  # "..., so d3."
    """,
    re.VERBOSE,
)
EMPHASIS = re.compile(r"\*\*([^*]{1,40})\*\*|`([^`]{1,40})`|\[([^][]{1,40})\]")

# Before a move, these show that it is only being discussed.
TENTATIVE = re.compile(
    r"\b(?:if|unless|whether|when|suppose|assume|assuming|say|maybe|perhaps|either|consider|try"
    r"|after (?:i|we)|(?:option|case|candidate) \w{1,2})\b"
)
NOT_CHOSEN = re.compile(
    r"n't\b|\b(?:not|never|avoid|than|instead of|opponent|played|legal moves)\b"
)

# Between two answers, these show that the second replaces the first, or that both are in a list.
CONCLUDING = re.compile(
    r"\b(?:so|therefore|thus|hence|finally|instead|actually|wait|no|but|best)\b"
)
NEXT_OBJECT = re.compile(r"\}\s{0,30},\s{0,30}\{")

# After an answer, these may take it back. A mere doubt does not undo a labelled answer.
RETRACTION = re.compile(
    r"(?:^|(?<=[.!?\n,>}*]))[ *(]{0,3}"
    r"(?:(?:no|but|oh|hmm)?,? ?wait|actually|no[,.]|oops|correction|on second thought"
    r"|scratch that|or|(?P<doubt>but|however|otherwise|alternatively|sorry))(?!\w)"
)

# What may come before the move in a statement of it, as in "So I will place my disc on d3".
OPENERS = _words("so therefore thus hence ok okay sure")
VERBS = _words("play choose pick select add place put drop take go")
LEAD_INS = OPENERS.union(
    VERBS,
    _words("i i'll i'd i'm we let's ll will would shall should must am going to is be it it's"),
    _words("think say decide decided chosen recommend suggest plays playing adds adding placing"),
    _words("make move answer action choice final best optimal forced my the a an at on in into"),
    _words("with disc piece square column cell position number corner x o black white ("),
    _words("then now here just simply definitely clearly instead actually"),
)
# What begins the reasons for a move. They may name other moves, as in "d3, which flips d4".
REASONS = _words(
    """because since which that this it so for with flips captures takes makes gives leaves reaches
    brings sum total reach win make get leave instead rather"""
)
# These begin reasons too, unless another move comes next: "2 to reach 18", but "1 to 2".
LINKS = _words("to ( -> → as")
# Between a move and its reasons, these make it unclear.
DOUBTS = _words("or maybe perhaps if unless otherwise ? well not isn't illegal bad worse loses")
# After any other word, a number counts something, as in "1 step at a time".
AFTER_NUMBER = REASONS | LINKS | DOUBTS | _words("and is")
NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
