"""For the reference: show a default that the source names by a constant as its value."""

import inspect
from typing import Any

import griffe

import sparring


class DefaultValues(griffe.Extension):
    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        public = getattr(sparring, func.name) if func.name in vars(sparring)["__all__"] else None
        if inspect.isfunction(public) and func.module.path == public.__globals__["__name__"]:
            for name, parameter in inspect.signature(public).parameters.items():
                if isinstance(parameter.default, int | float):
                    func.parameters[name].default = repr(parameter.default)
