"""A column as its different cells, which are fewer to look at than its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from netagg.files import cells
from netagg.files.sheet import Sheet
from netagg.words import quoted


@dataclass(frozen=True)
class Distinct:
    text: pa.Array
    """The cells, trimmed."""
    codes: np.ndarray
    """For each row its place in `text`, or -1 where it is missing."""

    @classmethod
    def of(cls, values: pa.ChunkedArray, repeats: bool = True) -> "Distinct":
        """Typed cells are spelled as a CSV file would hold them. Without `repeats`, none are looked for."""
        if pa.types.is_dictionary(values.type):
            used = values.chunk(0).indices.dictionary_encode()
            own = cls.of(pa.chunked_array([values.chunk(0).dictionary.take(used.dictionary)]))
            return cls(own.text, np.append(own.codes, -1)[np.asarray(used.indices.fill_null(-1))])
        values = cells.shown(values)
        if not repeats and cells.is_text(values):
            text = values.fill_null("").cast(pa.string()).combine_chunks()
            return cls(cells.trimmed(text), np.arange(len(text)))
        encoded = values.cast(pa.large_string()) if cells.is_text(values) else values
        encoded = encoded.combine_chunks().dictionary_encode()
        text = encoded.dictionary
        if not (cells.is_text(text) or pa.types.is_integer(text.type)):
            typed = text.to_numpy() if pa.types.is_floating(text.type) else text.to_pylist()
            text = pa.array([cells.spell(cell) for cell in typed], pa.string())
        return cls(cells.trimmed(text.cast(pa.string())), np.asarray(encoded.indices.fill_null(-1)))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.text) + 1)[1:]

    def first_row(self, chosen: np.ndarray) -> int:
        """The first row whose cell is one of the chosen."""
        return int(np.append(chosen, False)[self.codes].argmax())

    def without(self, gone: np.ndarray) -> "Distinct":
        """With some cells taken as missing."""
        if not gone.any():
            return self
        places = np.append(np.where(gone, -1, np.cumsum(~gone) - 1), -1)
        return Distinct(self.text.filter(~gone), places[self.codes])

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a number or date for each cell to one for each row."""
        return np.append(values, np.array([None], values.dtype))[self.codes]


def stored(sheet: Sheet, name: str, coded: bool = False) -> pa.ChunkedArray:
    """A column as text, numbers, timestamps or a mix, which is all that the other types come to.

    For `Distinct`, text in one array of categories may stay `coded`.
    """
    if name in sheet.faults:
        raise sheet.source.error(sheet.faults[name], "drop")
    values = sheet.columns[name]
    if cells.is_text(values) or values.type == pa.float64():
        return values
    if pa.types.is_dictionary(values.type):
        if coded and values.num_chunks == 1 and cells.is_text(values.chunk(0).dictionary):
            return values
        values = values.cast(values.type.value_type)
    kind = values.type
    if pa.types.is_date(kind):
        return values.cast(pa.timestamp("us"))
    if pa.types.is_duration(kind):
        return pa.chunked_array([values.to_numpy() / np.timedelta64(1, "D")])
    if pa.types.is_null(kind) or pa.types.is_float16(kind):
        return values.cast(pa.float64())
    kept = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean)
    if any(test(kind) for test in kept) or pa.types.is_timestamp(kind) or cells.is_mixed(values):
        return values
    try:
        return values.cast(pa.string())
    except pa.ArrowException:
        cause = f", column {quoted(name)} holds {kind}, not numbers, dates or text. Drop it."
        raise sheet.source.error(cause, "drop") from None
