"""Which cells stand for no value. A declared number or date counts in whatever way a file holds it."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.files.cells import MISSING, as_number, is_one_of, spell, trimmed
from netagg.files.dates import read_dates
from netagg.files.distinct import Distinct
from netagg.files.notation import Notation
from netagg.files.numbers import read_numbers


def present(
    values: pa.ChunkedArray,
    declared: Sequence[str] = (),
    levels: Collection[str] | None = None,
    repeats: bool = True,
) -> Distinct:
    """A column's different cells, less the `declared` and the usual spellings of a missing value.

    Of the usual ones, `levels` are values.
    """
    found = Distinct.of(values, repeats)
    if levels is None:
        levels = ["-"] if pc.any(pc.equal(found.text, "+")).as_py() else []
    usual = MISSING.difference(level.lower() for level in levels)
    return found.without(is_one_of(found.text, [*usual, *_spellings(tuple(declared))]))


def missing_numbers(values: np.ndarray, notation: Notation, single: bool = False) -> np.ndarray:
    """Which numbers are declared missing. With `single`, they were stored in single precision."""
    codes = _numbers(tuple(notation.missing), notation.decimal or ".")
    return np.isin(values, codes.astype(np.float32) if single else codes)


def missing_dates(local: np.ndarray, notation: Notation) -> np.ndarray:
    """Which dates are declared missing. A day stands for any time on it, in the column's own zone."""
    codes = _dates(tuple(notation.missing), notation.dates)
    return np.isin(local, codes) | np.isin(local.astype("datetime64[D]").astype(codes.dtype), codes)


@lru_cache
def _numbers(declared: tuple[str, ...], mark: str) -> np.ndarray:
    """Each in the column's notation, or else as a config writes a number."""
    text = trimmed(pa.array(declared, pa.string()))
    own = read_numbers(text, Notation(decimal=mark, unit="")).values
    plain = (as_number(code) for code in text.to_pylist())
    return np.where(np.isnan(own), np.array(list(plain), float), own)


@lru_cache
def _dates(declared: tuple[str, ...], order: str | None) -> np.ndarray:
    return read_dates(trimmed(pa.array(declared, pa.string())), order).local


@lru_cache
def _spellings(declared: tuple[str, ...]) -> list[str]:
    """As declared, and as the same numbers and dates appear among categories."""
    if not declared:
        return []
    numbers = [spell(number) for number in _numbers(declared, ".") if not np.isnan(number)]
    whole = [f"{number}.0" for number in numbers if "." not in number]
    return [*declared, *numbers, *whole, *map(spell, _dates(declared, None).tolist())]
