"""Pickles name only public things and hold plain data, so that the insides are free to change."""

from typing import Any, ClassVar, TypeAlias

from sparring.core.errors import SparringError

FORMAT = 2
Snapshot: TypeAlias = dict[str, Any]


class PicklesAsSnapshot:
    """For a class whose insides are too involved to store. Its `_INSIDES` names them."""

    _INSIDES: ClassVar[tuple[str, ...]]

    def _snapshot(self) -> Snapshot:
        """The constructor's arguments, and what has happened since, as plain data."""
        raise NotImplementedError

    def _restore(self, snapshot: Snapshot) -> None:
        """Set up a blank instance from a snapshot."""
        raise NotImplementedError

    def __getstate__(self) -> Snapshot:
        # The other attributes are the user's, or those that Gymnasium and PettingZoo lay down.
        attributes = {name: it for name, it in vars(self).items() if name not in self._INSIDES}
        return self._snapshot() | {"format": FORMAT, "attributes": attributes}

    def __setstate__(self, state: Snapshot) -> None:
        if state["format"] > FORMAT:
            raise SparringError(f"this pickle's format is newer than {FORMAT}: upgrade Sparring")
        self._restore(state)
        vars(self).update(state["attributes"])
