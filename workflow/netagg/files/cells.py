"""The text of cells: tidying it, comparing it, and quoting it in messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n"}
    | {"missing", "(missing)", "(blank)", "?", ".", "..", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""Lower-case spellings of a missing value."""

NONE = "none"
"""Missing among numbers and dates, but an ordinary level among words (none, mild, severe)."""

PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\x1a\N{ZERO WIDTH SPACE}\ufeff"
"""Every kind of white space, and the marks that programs leave unseen. A cell of only these is empty."""

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?", re.ASCII)
_WHOLE = re.compile(r"([+-]?\d+)[.,]0{1,2}")
_POINTS = bytes.maketrans(b",", b".")
_MIXED = ["shown", "typed"]
_NUMBERS = (Real, Decimal, np.bool_)
_TYPED: dict[Any, Callable[[list[Any]], pa.Array]] = {
    _NUMBERS: lambda cells: pa.array(np.array(cells, float), from_pandas=True),
    (date, np.datetime64): lambda cells: pa.array(pd.to_datetime(cells, utc=True).tz_convert(None)),
    timedelta: lambda cells: pa.array(pd.to_timedelta(cells) / pd.Timedelta(days=1), from_pandas=True),
}


def tidy(text: str) -> str:
    """A name or a level as it is shown: one line, without padding."""
    return " ".join(unicodedata.normalize("NFC", text).strip(PADDING).split())


def as_number(text: str) -> Decimal | None:
    """The exact value of a plainly written number."""
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text.lower()) else None


def fold(text: str, match_case: bool | None = False) -> str:
    """What two spellings of one name or level share: `North`, ` north.` and `NORTH`, or `2` and `2.0`."""
    return _key(text) if match_case else _key(text).casefold()


@lru_cache(maxsize=1 << 14)  # A level is folded again by each step that reads it.
def _key(text: str) -> str:
    key = tidy(unicodedata.normalize("NFKC", text))
    if whole := _WHOLE.fullmatch(key):
        return whole[1]
    return key.rstrip(".") or key


def in_order(levels: Iterable[str]) -> list[str]:
    """Levels with numbers first, by value, and then words from A to Z."""

    def rank(level: str) -> tuple[bool, Decimal, str, str]:
        number = as_number(level)
        return number is None, number or Decimal(0), fold(level), level

    return sorted(levels, key=rank)


def trimmed(text: pa.Array) -> pa.Array:
    """Cells without their padding."""
    return pc.ascii_trim(text, " ") if _is_printable_ascii(text) else pc.utf8_trim(text, PADDING)


def is_one_of(text: pa.Array, spellings: Iterable[str]) -> np.ndarray:
    """Which trimmed cells have one of the spellings, in any letter case."""
    known = pa.array([spelling.strip().lower() for spelling in spellings], text.type)
    return flags(pc.is_in(pc.ascii_lower(text) if _is_printable_ascii(text) else pc.utf8_lower(text), known))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match a regular expression from end to end."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def _bytes(text: pa.Array | pa.ChunkedArray) -> Iterator[memoryview]:
    """The bytes of the cells, a chunk at a time. Scanning them is far faster than going cell by cell."""
    for chunk in filter(len, text.chunks if isinstance(text, pa.ChunkedArray) else [text]):
        _, offsets, stored = chunk.buffers()
        kind = np.int64 if pa.types.is_large_string(chunk.type) else np.int32
        bounds = np.frombuffer(offsets, kind, chunk.offset + len(chunk) + 1)
        yield memoryview(stored or b"")[bounds[chunk.offset] : bounds[-1]]


def may_hold(text: pa.Array | pa.ChunkedArray, characters: bytes) -> bool:
    """False if no cell has any of the characters."""
    return any(character in stored for stored in map(bytes, _bytes(text)) for character in characters)


def with_points(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """With a point for each comma. Cell by cell, that takes longer than reading the numbers."""
    chunks = []
    for chunk in text.chunks:
        *layout, stored = chunk.buffers()
        changed = pa.py_buffer(bytes(stored or b"").translate(_POINTS))
        chunks.append(pa.Array.from_buffers(chunk.type, len(chunk), [*layout, changed], offset=chunk.offset))
    return pa.chunked_array(chunks, text.type)


def _is_printable_ascii(text: pa.Array | pa.ChunkedArray) -> bool:
    chunks = (np.frombuffer(stored, np.uint8) for stored in _bytes(text) if len(stored))
    return all(ord(" ") <= stored.min() and stored.max() <= ord("~") for stored in chunks)


def flags(truths: pa.Array) -> np.ndarray:
    """Arrow's truth values for NumPy, with null as false."""
    return np.asarray(truths.fill_null(False))


def is_text(values: pa.Array) -> bool:
    """Whether a column holds strings."""
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def is_mixed(values: pa.Array) -> bool:
    """Whether a column holds typed cells beside text, as `from_cells` keeps them."""
    return bool(pa.types.is_struct(values.type)) and [field.name for field in values.type] == _MIXED


def shown(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A mixed column as text, and any other as it is."""
    return pc.struct_field(values, "shown") if is_mixed(values) else values


def untyped(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A mixed column's text without its typed cells, and any other column as it is."""
    if not is_mixed(values):
        return values
    return pc.if_else(pc.struct_field(values, "typed").is_null(), shown(values), None)


def spell(cell: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if type(cell) is str:
        return cell
    if isinstance(cell, float | np.floating):
        return str(int(cell)) if float(cell).is_integer() and abs(float(cell)) < 2**53 else str(cell)
    if isinstance(cell, Decimal):
        return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", f"{cell:f}")
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, date):
        return cell.isoformat().removesuffix("T00:00:00")
    return "" if cell is None else str(cell)


def from_cells(cells: Sequence[Any]) -> pa.Array:
    """A column from Python objects. Where it mixes types, the commonest keeps its values beside the text."""
    types = Counter(map(type, cells))
    del types[type(None)]
    if len(types) <= 1 and set(types) <= {float, str, bool}:
        return pa.array(cells)
    counts = {base: sum(n for kind, n in types.items() if issubclass(kind, base)) for base in _TYPED}
    base = max(counts, key=counts.__getitem__)
    typed = _TYPED[base]([cell if isinstance(cell, base) else None for cell in cells])
    if counts[base] == types.total() and base is not _NUMBERS:  # A long whole number needs its text.
        return typed
    text = pa.array([spell(cell) or None for cell in cells], pa.string())
    return pa.StructArray.from_arrays([text, typed], _MIXED) if counts[base] else text
