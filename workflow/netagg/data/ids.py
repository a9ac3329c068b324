"""Ids, and the join of several files on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.errors import InputError
from netagg.files.cells import flags, is_mixed, matches, may_hold, untyped
from netagg.files.distinct import stored
from netagg.files.missing import present
from netagg.files.sheet import Sheet
from netagg.words import quoted, some


@dataclass(frozen=True)
class Ids:
    """One file's ids."""

    file: str
    text: pa.Array
    stored_as_numbers: bool
    """A typed cell cannot keep leading zeros, so their absence says nothing."""


@dataclass(frozen=True)
class Join:
    """The ids that every file has, in an order that no file's row order affects."""

    ids: np.ndarray
    places: list[np.ndarray]
    """For each file, the row of each id."""


def read_ids(sheet: Sheet, name: str) -> tuple[Ids, np.ndarray]:
    """The ids in a column, and which rows have one. Repeated and rounded ids are refused."""
    values = stored(sheet, name)
    found = present(values)
    kind = values.type
    if is_mixed(values) and untyped(values).null_count == len(values):
        kind = pa.int64()
    rounded = _rounded(found.text, kind)
    if rounded.any():
        row = found.first_row(rounded)
        cause = (
            f"the id {found.text[found.codes[row]]} was stored as a floating-point number, which keeps "
            "only its first digits. Export the ids as text."
        )
        raise sheet.error(name, row, cause, "id")
    text = found.text
    if may_hold(pa.chunked_array([text]), b"="):  # Exports write ="007" so that Excel keeps the zeros.
        text = pc.replace_substring_regex(text, '^="(.*)"$', r"\1")
    if matches(text, r"-?\d+[.,]0+").all():  # pandas writes whole numbers so once one is missing.
        text = pc.replace_substring_regex(text, r"[.,]0+$", "")
    given = found.codes >= 0
    ids = text.take(found.codes[given])
    if (pair := _repeat(ids)) is not None:
        first, second = np.flatnonzero(given)[list(pair)]
        cause = (
            f"the id {quoted(ids[pair[0]].as_py())} is repeated from row {sheet.rows[first]}. The file has "
            f"{len(ids):,} rows and {len(pc.unique(ids)):,} different ids, and each id needs exactly one row."
        )
        raise sheet.error(name, second, cause, "id")
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return Ids(sheet.source.name, ids, numeric), given


def join(files: Sequence[Ids], match: str | None) -> Join:
    """Match the files' rows. `match` is the setting `id_match`."""
    lead = next((file for file in files if not file.stored_as_numbers), files[0])
    loose = _loose(lead.text)
    places = [np.arange(len(loose)) if file is lead else _find(lead, loose, file, match) for file in files]
    shared = np.flatnonzero(np.all([place >= 0 for place in places], axis=0))
    if not len(shared):
        examples = "; ".join(f"{file.file} has {some(file.text[:3].to_pylist()) or 'none'}" for file in files)
        raise InputError(f"no id is in every file, so the join is empty: {examples}.", "data.id")
    keys = pa.table({"length": pc.binary_length(loose), "loose": loose, "id": lead.text}).take(shared)
    order = shared[np.asarray(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]))]
    return Join(lead.text.take(order).to_numpy(zero_copy_only=False), [place[order] for place in places])


def _rounded(ids: pa.Array, kind: pa.DataType) -> np.ndarray:
    """Which ids show that they lost digits as floating-point numbers."""
    rounded = matches(ids, r"\d(?:[.,]\d+)?[eE]\+\d+|\d{16,}[.,]0")
    if kind == pa.float32():
        return rounded | matches(ids, r"\d{8,}")
    if kind == pa.float64() and not matches(ids, r"\d{15}[1-9]").any():  # Excel keeps 15 digits.
        return rounded | matches(ids, r"\d{16}")
    return rounded


def _loose(ids: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_ltrim(ids, "0"))


def _repeat(ids: pa.Array) -> tuple[int, int] | None:
    """The two places of the first id that comes again."""
    codes = np.asarray(ids.dictionary_encode().indices)
    again = np.flatnonzero(codes != np.arange(len(codes)))
    return (int(codes[again[0]]), int(again[0])) if len(again) else None


def _places(wanted: pa.Array, among: pa.Array) -> np.ndarray:
    return np.array(pc.index_in(wanted, among).fill_null(-1))


def _find(lead: Ids, loose: pa.Array, file: Ids, match: str | None) -> np.ndarray:
    """The row in `file` of each of the lead's ids, or -1."""
    places = _places(lead.text, file.text)
    if match == "exact" or (places >= 0).all():
        return places
    unmatched = np.flatnonzero(places < 0)
    spare = np.setdiff1d(np.arange(len(file.text)), places[places >= 0], assume_unique=True)
    ours, theirs = loose.take(unmatched), _loose(file.text.take(spare))
    near = _places(ours, theirs)
    if not (near >= 0).any():
        return places
    one_to_one = all(
        _repeat(side.filter(flags(pc.is_in(side, other)))) is None
        for side, other in ((ours, theirs), (theirs, ours))
    )
    if one_to_one and (match == "loose" or file.stored_as_numbers):
        places[unmatched[near >= 0]] = spare[near[near >= 0]]
        return places
    first = int((near >= 0).argmax())
    cause = (
        f"{(near >= 0).sum():,} ids differ only in leading zeros or letter case, such as "
        f"{quoted(lead.text[unmatched[first]].as_py())} in {lead.file} and "
        f"{quoted(file.text[spare[near[first]]].as_py())} in {file.file}. "
    )
    if one_to_one:
        cause += "Set `id_match: loose` if they are the same, or `id_match: exact` if they are not."
    else:
        cause += "Some would match more than one row. Correct them, or set `id_match: exact`."
    raise InputError(cause, "data.id_match")
