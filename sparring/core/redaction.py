"""Keeping keys and passwords out of agents' names, which are printed, saved and shared."""

import re

_HIDDEN = "[hidden]"
_NAME = r"(?:key|token|secret|passw(?:or)?d|pwd|passphrase|auth|authorization|credentials?)"
_VALUE = r"""(?!\[hidden])("[^"]*"|'[^']*'|{})"""
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<=\s)--?[\w-]*{_NAME}[ =]+{_VALUE.format('[^ ]+')}",  # In a command line.
        rf"(?<=[?&])\w*{_NAME}=(?!\[hidden])([^&,\s\"']+)",  # In a URL's query.
        rf"(?<=[:,])\s*[\w.-]*{_NAME}\s*=\s*+{_VALUE.format('[^,]+')}",  # As an option.
        r"(?<=://)([^/@\s,]+)(?=@)",  # A URL's user and password.
        r"(?<![\w/.-])((?:sk-[\w-]{20,}|hf_[a-z0-9]{20,}))",  # OpenAI's or Hugging Face's form.
    )
]
_SHORTEST_SOUGHT = 4  # A shorter secret could be part of any word.


def without_secrets(text: str, source: str = "") -> str:
    """The text, less whatever is written as a secret there or in the text of its `source`."""
    for pattern in _SECRETS:
        for secret in (found.strip("\"' ") for found in pattern.findall(source)):
            if len(secret) >= _SHORTEST_SOUGHT:
                text = text.replace(secret, _HIDDEN)
        text = pattern.sub(lambda found: found[0].removesuffix(found[1]) + _HIDDEN, text)
    return text
