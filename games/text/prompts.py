"""Positions in words, for language models. Each game has a `Wording`; `PromptStyle` lays it out."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sparring.core import files, options
from sparring.core.errors import SparringError
from sparring.core.validation import brief, flag, hint, one_of
from sparring.games.arrays import OVER, PLY, Actions, Flags, Position, Positions
from sparring.games.histories import History
from sparring.games.notation import Notation

PROMPT_VERSION = 1
"""Scores depend on the wording, so any change to it needs a new version number."""

FIELDS = ("rules", "board", "position", "turn", "side", "history", "legal_moves", "how_to_answer")
_LONGEST_TEMPLATE = 1 << 20
# Other braces are the user's own text, as in JSON and in `\boxed{move}`.
_FIELD = re.compile(r"\\[a-z]{2,}\{\w+\}|\{(\w+)\}")


class Wording(ABC):
    """A game's own part of its prompts."""

    move_form: str
    """The end of "where MOVE is ...". It gives no example, since small models would copy one."""
    naive_rule = "the first move listed"
    """A way to answer that needs no thought, and so is what a model's score must beat."""

    def __init__(self, notation: Notation) -> None:
        self.notation, self.rules = notation, notation.rules

    @abstractmethod
    def rules_text(self) -> str: ...

    @abstractmethod
    def grid(self, position: Position) -> str: ...

    @abstractmethod
    def lists(self, position: Position) -> str:
        """Write the board as lists of the places that hold each kind of piece."""

    def naive_actions(self, legal: Flags) -> Actions:
        """Return what `naive_rule` plays, given a mask for each position."""
        actions: Actions = legal.argmax(axis=1)
        return actions

    def side(self, position: Position) -> str:
        return self.notation.sides[int(position[PLY]) % 2]

    def turn(self, position: Position) -> str:
        return f"You are {self.side(position)}, and it is your turn."


@dataclass(frozen=True, kw_only=True)
class PromptStyle:
    """The checked options of `Game.prompt`. Here `history` only says whether to show one."""

    board: str = "grid"
    legal_moves: bool = True
    history: bool = False
    template: str | None = None

    def __post_init__(self) -> None:
        one_of("board", self.board, ("grid", "lists"))
        for name in ("legal_moves", "history"):
            object.__setattr__(self, name, flag(name, getattr(self, name)))
        if self.template is not None:
            _check_template(self.template)

    @property
    def needs_history(self) -> bool:
        return self.history if self.template is None else "history" in _FIELD.findall(self.template)

    @property
    def version(self) -> str:
        """The wording's version with any options, as results record it: "1:board=lists"."""
        chosen = vars(self)
        if self.template is not None:
            digest = hashlib.sha256(self.template.encode(errors="replace")).hexdigest()
            chosen = {"board": self.board, "template": digest[:8]}
        return options.join(str(PROMPT_VERSION), chosen, vars(PromptStyle()))

    def write(
        self, wording: Wording, positions: Positions, histories: Iterable[History] | None = None
    ) -> list[str]:
        """Write a prompt for each position. A history is None if it is not known."""
        histories = [None] * len(positions) if histories is None else histories
        return [self._prompt(wording, *pair) for pair in zip(positions, histories, strict=True)]

    def position_template(self, knows_history: bool, is_over: bool) -> str:
        """The middle of the usual wording, between the rules and how to answer."""
        before = "Moves so far: {history}\n" * (self.history and knows_history)
        after = "\nLegal moves: {legal_moves}" * (self.legal_moves and not is_over)
        return f"{before}{{board}}\n{{turn}}{after}"

    def _prompt(self, wording: Wording, position: Position, history: History) -> str:
        notation, is_over = wording.notation, position[OVER]
        played = "unknown" if history is None else ", ".join(map(notation.action_name, history))
        request = f"End your reply with <answer>MOVE</answer>, where MOVE is {wording.move_form}."
        fields = {
            "rules": wording.rules_text(),
            "board": wording.grid(position) if self.board == "grid" else wording.lists(position),
            "position": notation.format(position),
            "turn": "The game is over." if is_over else wording.turn(position),
            "side": wording.side(position),
            "history": played or "none",
            "legal_moves": ", ".join(notation.legal_names(position)) or "none",
            "how_to_answer": "" if is_over else request,
        }

        def fill(found: re.Match[str]) -> str:
            return fields[found[1]] if found[1] else found[0]

        if self.template is not None:
            return _FIELD.sub(fill, self.template)
        shown = self.position_template(history is not None, bool(is_over))
        return f"{{rules}}\n\n{shown}\n\n{{how_to_answer}}".format(**fields).rstrip()


def read_template(name: str | Path) -> str:
    path = files.existing(name)
    try:
        if path.stat().st_size > _LONGEST_TEMPLATE:
            raise SparringError(f"the template {path} is larger than the limit of 1 MiB")
        return path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise SparringError(f"cannot read {path} as UTF-8 text: {brief(error)}") from None


def _check_template(template: object) -> None:
    if not isinstance(template, str):
        raise SparringError(f"template must be text, not {brief(template)}")
    names = list(filter(None, _FIELD.findall(template)))
    for name in names:
        if name not in FIELDS:
            raise SparringError(f"unknown field {brief(name)} in template: {hint(name, FIELDS)}")
    if {"board", "position", "history"}.isdisjoint(names):
        raise SparringError(
            f"template must hold {{board}}, {{position}} or {{history}}, not {brief(template)}"
        )
