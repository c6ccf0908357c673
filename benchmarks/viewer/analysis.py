"""What a review or a grade found in a game, as the viewer shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.games.arrays import Flags, Floats, Ints

_BLUNDER = 0.5  # The fall in the expected result, from -1 to 1, that makes a move a blunder.
_MISTAKE = 0.25  # The share of a clear lead that an estimate must lose. Less may be noise.


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The first four fields have an entry for each move. Values are margins for the mover."""

    best_actions: Sequence[Sequence[int]]
    best: Floats  # NaN where the move was not judged, as in `losses`.
    losses: Floats
    exact: Flags
    legal_values: NDArray[Any] | None = None  # Of every legal action, position after position.
    phases: NDArray[Any] | None = None  # For each move; -1 where its loss does not count.
    turning_ply: int | None = None
    remark: str = ""

    def worst(self, movers: Ints) -> list[int | None]:
        """The most that one move of each seat lost; None if none was judged."""
        own = (self.losses[movers[: len(self.losses)] == seat] for seat in (0, 1))
        return _rounded(np.array([np.fmax.reduce(each, initial=np.nan) for each in own]))

    def as_data(
        self, actions: Sequence[int], legal: Flags, movers: Ints, side: int, clear_lead: float
    ) -> dict[str, Any]:
        """Make the page's data, with every value as a margin for the seat `side`.

        `legal` and `movers` have a row for the position before each action, and one for the last.
        """
        count = len(self.best)
        values = self._values(actions, legal[:count])
        signs = np.where(movers[:count] == side, 1, -1)
        solved = np.append(self.exact, not legal[count].any()) | np.insert(self.exact, 0, False)
        return {
            "side": side,
            "values": [
                _rounded(row[mask])
                for row, mask in zip(values * signs[:, None], legal, strict=False)
            ],
            "bestActions": [np.flatnonzero(row).tolist() for row in values == self.best[:, None]],
            "losses": _rounded(self.losses),
            "exact": self.exact.tolist(),
            "marks": self._marks(clear_lead),
            "leads": _rounded(leads_along(self.best * signs, self.losses * signs)),
            "solved": solved.tolist(),
            "phases": None if self.phases is None else self.phases.tolist(),
            "turningPly": self.turning_ply,
            "remark": self.remark,
        }

    def _values(self, actions: Sequence[int], legal: Flags) -> Floats:
        """Tabulate the values. Without `legal_values`, only played and best moves have one."""
        values = np.full(legal.shape, np.nan)
        if self.legal_values is not None:
            values[legal] = self.legal_values
        for ply, (action, best_actions) in enumerate(zip(actions, self.best_actions, strict=False)):
            if 0 <= action < legal.shape[1] and legal[ply, action]:
                values[ply, action] = self.best[ply] - self.losses[ply]
            values[ply, list(best_actions)] = self.best[ply]
        return values

    def _marks(self, clear_lead: float) -> list[str]:
        """For each move: "??" for a blunder, "?" for a mistake, or nothing."""
        before, after = (
            expected_result(margins, self.exact, clear_lead)
            for margins in (self.best, self.best - self.losses)
        )
        is_mistake = np.where(self.exact, self.losses > 0, self.losses >= _MISTAKE * clear_lead)
        if self.turning_ply is not None:
            is_mistake[self.turning_ply] = True
        marks: list[str] = np.select(
            [before - after >= _BLUNDER, is_mistake], ["??", "?"], ""
        ).tolist()
        return marks


def leads_along(before: Floats, falls: Floats) -> Floats:
    """Give one side's margin in every position, from its margin before each move and its fall."""
    leads = np.append(before, np.nan)
    return np.where(np.isnan(leads), np.insert(before - falls, 0, np.nan), leads)


def expected_result(margins: Floats, exact: Flags, clear_lead: float) -> Floats:
    """Turn margins into expected results, from -1 for a sure loss to 1 for a sure win."""
    return np.where(exact, np.sign(margins), np.tanh(margins / clear_lead))


def _rounded(values: Floats) -> list[int | None]:
    """Round to whole numbers, with None for NaN, which JSON lacks."""
    return [None if each != each else round(each) for each in values.tolist()]
