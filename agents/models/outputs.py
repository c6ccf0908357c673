"""Finding the actions' scores, and the position's value, among all that a network returns."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.core.errors import PolicyError

_SCORE_KEYS = ("logits", "policy_logits", "action_logits", "policy", "pi", "scores", "q_values")
_VALUE_KEYS = ("value", "values", "state_value", "v", "vf")


def scores_and_values(answer: Any, action_count: int, names: Sequence[str] = ()) -> list[Any]:
    """Return the scores, followed by the values if there are any.

    A dict is read by key. Other outputs are read by any `names` that we know, or else in order.
    """
    if isinstance(answer, Mapping):
        names, outputs = list(answer.keys()), list(answer.values())
        scoring = [each for each in outputs if _row_shape(each) == (action_count,)]
        unnamed = scoring if len(scoring) == 1 else []
    else:
        outputs = list(answer) if isinstance(answer, tuple | list) else [answer]
        names = names or getattr(answer, "_fields", ())
        unnamed = sorted(outputs[:2], key=lambda each: _row_shape(each) in ((), (1,)))
    named = {str(name).lower(): each for name, each in zip(names, outputs, strict=False)}
    scores = [named[key] for key in _SCORE_KEYS if key in named] + unnamed
    if not scores:
        raise PolicyError(f'put the scores under "logits", not one of the keys {list(named)}')
    values = [named[key] for key in _VALUE_KEYS if key in named] + unnamed
    return [scores[0], *[each for each in values if each is not scores[0]][:1]]


def _row_shape(output: Any) -> tuple[int, ...] | None:
    return tuple(output.shape[1:]) if hasattr(output, "shape") else None
