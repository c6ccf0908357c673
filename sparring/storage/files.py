"""Saved agents, resume states, reply caches and transcripts, as earlier releases wrote them."""

import re
from typing import Any

from sparring.core.options import without_secrets
from sparring.games.registry import SPECS

_NOTICE = "newer format: upgrade Sparring to resume this file"  # 0.3.0 put it among the options.
_DEALT = re.compile(r"// dealt (\d{1,9})")


def saved_agent(settings: dict[str, Any], arrays: Any) -> tuple[dict[str, Any], Any]:
    """The settings of an open `.npz` file, and the file."""
    # With NumPy 2.1, release 0.1.0 saved this keyword of `savez` as an array.
    arrays.files = [name for name in arrays.files if name != "allow_pickle"]
    return training_log(dict(settings).get("learner"), dict(settings)), arrays


def training_log(learner: object, log: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `TrainingLog`, with those that came later."""
    options = {name: it for name, it in dict(log.get("options", {})).items() if name != _NOTICE}
    if learner == "alphazero":
        options.setdefault("solved_moves", 0)  # 0.2.0 had no solver in its self-play.
    return {"partial": False, "ratings": [], "seconds": 0} | log | {"options": options}


def resume_state(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no checksums and no list of rungs, and kept any keys in the agents' names."""
    settings, rungs = {name: _hidden(it) for name, it in state["settings"].items()}, None
    if spec := SPECS.get(settings["game"]):
        rungs = {*spec.baselines, *spec.stronger} - {"grandmaster:depth=8"}
    tallies = [{"checksum": None, "replies": [None, None]} | each for each in state["tallies"]]
    for tally in tallies:
        tally["replies"] = [counts and {"uncounted": 0} | counts for counts in tally["replies"]]
    return state | {"settings": settings, "tallies": tallies, "rungs": rungs}


def is_server_failure(reply: object) -> bool:
    """0.3.0 cached a server's failure as a reply with no text and no tokens."""
    match reply:
        case {"text": "", "output_tokens": 0, "cut_off": False, **rest}:
            return "refusal" not in rest
    return False


def dealt_among_moves(moves: str) -> int:
    """In a forfeited or awarded game, format 1 had the count of dealt moves before the comment."""
    return int(found[1]) if (found := _DEALT.search(moves)) else 0


def _hidden(setting: Any) -> Any:
    if isinstance(setting, list):
        return list(map(_hidden, setting))
    return without_secrets(setting) if isinstance(setting, str) else setting
