"""Files as people save them: their size and their encoding."""

import codecs
from pathlib import Path

from sparring.core.errors import PositionError, SparringError

MAX_BYTES = 1 << 30
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ARCHIVES = (b"PK\3\4", b"\x1f\x8b", b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh9")


def read_bytes(path: Path) -> bytes:
    too_large = PositionError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)  # A pipe has no size to go by.
    except OSError as error:
        raise SparringError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise too_large
    return raw


def decode(path: Path, raw: bytes) -> str:
    """The text, with every line ending as a newline."""
    if raw.startswith(_ARCHIVES):
        raise PositionError(f"{path} is not a text file: unpack it, or export it as CSV")
    encoding = next(
        (name for mark, name in _BYTE_ORDER_MARKS.items() if raw.startswith(mark)), None
    )
    if encoding is None and b"\0" in raw[:2]:
        encoding = "utf-16-be" if raw[0] == 0 else "utf-16-le"
    try:
        text = raw.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError:
        if encoding:
            raise PositionError(
                f"{path} is not valid {encoding.upper()}: is it cut short?"
            ) from None
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text:
        raise PositionError(f"{path} is not a text file")
    return text.rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
