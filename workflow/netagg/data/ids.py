"""Ids, and the join of several files on them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from netagg.config.table import StatsmodelsData, TableData
from netagg.errors import InputError
from netagg.files.cells import flags, is_mixed, matches, may_hold, untyped
from netagg.files.distinct import stored
from netagg.files.missing import present
from netagg.files.sheet import Sheet
from netagg.words import quoted, some

_LENGTHS = 18
"""An id with fewer digits fits into 64 bits beside its length."""


@dataclass(frozen=True)
class Ids:
    """One file's ids."""

    file: str
    text: pa.Array
    stored_as_numbers: bool
    """A typed cell cannot keep leading zeros, so their absence says nothing."""

    @cached_property
    def numbers(self) -> np.ndarray | None:
        return _numbers(self.text)


@dataclass(frozen=True)
class Join:
    """The ids that are kept, in an order that no file's row order affects."""

    ids: np.ndarray
    places: list[np.ndarray]
    """For each file, the row of each id, or -1 where it has none."""


def read_ids(sheet: Sheet, name: str) -> tuple[Ids, np.ndarray]:
    """The ids in a column, and which rows have one. Repeated and rounded ids are refused."""
    values = stored(sheet, name)
    found = present(values, repeats=False)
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
    if may_hold(text, b"="):  # Exports write ="007" so that Excel keeps the zeros.
        text = pc.replace_substring_regex(text, '^="(.*)"$', r"\1")
    # pandas writes whole numbers so once one is missing.
    if may_hold(text, b".,") and matches(text, r"-?\d+[.,]0+").all():
        text = pc.replace_substring_regex(text, r"[.,]0+$", "")
    given = found.codes >= 0
    ids = text.take(found.codes[given])
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    read = Ids(sheet.source.name, ids, numeric)
    if (read.numbers is None or not np.diff(np.sort(read.numbers)).all()) and (
        pair := _repeat(ids)
    ) is not None:
        first, second = np.flatnonzero(given)[list(pair)]
        cause = (
            f"the id {quoted(ids[pair[0]].as_py())} is repeated from row {sheet.rows[first]}. The file has "
            f"{len(ids):,} rows and {len(pc.unique(ids)):,} different ids, and each id needs exactly one row."
        )
        raise sheet.error(name, second, cause, "id")
    return read, given


def keeps_whole(settings: TableData | StatsmodelsData) -> bool:
    """Whether the join keeps every id of the files with the label."""
    return isinstance(settings, TableData) and settings.join == "left"


def join(files: Sequence[Ids], settings: TableData | StatsmodelsData, labelled: Collection[int]) -> Join:
    """Match the files' rows as `join` and `id_match` say. `labelled` numbers the files with the label."""
    match = settings.id_match if isinstance(settings, TableData) else None
    whole = labelled if keeps_whole(settings) else ()
    first, *others = sorted(whole or range(len(files)), key=lambda index: files[index].stored_as_numbers)
    lead = files[first]
    found = {first: np.arange(len(lead.text))}
    for index in others if whole else ():
        places = _find(lead, files[index], match, spaces=True)
        spare = _spare(files[index], places)
        found[index] = np.append(places, spare)
        added = files[index].text.take(spare).cast(lead.text.type)
        lead = replace(lead, text=pa.concat_arrays([lead.text, added]))
    matched = [
        np.pad(found[index], (0, len(lead.text) - len(found[index])), constant_values=-1)
        if index in found
        else _find(lead, file, match, spaces=bool(whole))
        for index, file in enumerate(files)
    ]
    kept = np.flatnonzero(np.all([place >= 0 for place in matched], axis=0) | bool(whole))
    if not len(kept):
        cause = "no row has an id" if whole else "no id is in every file"
        raise InputError(f"{cause}, so the join is empty: {examples(files)}.", "data.id")
    order = kept[id_order(lead.text.take(kept))]
    return Join(lead.text.take(order).to_numpy(zero_copy_only=False), [place[order] for place in matched])


def id_order(ids: pa.Array) -> np.ndarray:
    """The places that sort ids. Leading zeros and letter case only break ties."""
    if (numbers := _numbers(ids)) is not None:
        order = np.argsort(numbers)
        if np.diff(numbers[order] // _LENGTHS).all():
            return order
    loose = loose_form(ids)
    keys = pa.table({"length": pc.binary_length(loose), "loose": loose, "id": ids})
    return np.asarray(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]), np.intp)


def examples(files: Sequence[Ids]) -> str:
    """Each file's first ids, to show why they do not match."""
    return "; ".join(f"{file.file} has {some(file.text[:3].to_pylist()) or 'none'}" for file in files)


def _rounded(ids: pa.Array, kind: pa.DataType) -> np.ndarray:
    """Which ids show that they lost digits as floating-point numbers."""
    rounded = np.zeros(len(ids), bool)
    if may_hold(ids, b"+.,"):
        rounded = matches(ids, r"\d(?:[.,]\d+)?[eE]\+\d+|\d{16,}[.,]0")
    if kind == pa.float32():
        return rounded | matches(ids, r"\d{8,}")
    if kind == pa.float64() and not matches(ids, r"\d{15}[1-9]").any():  # Excel keeps 15 digits.
        return rounded | matches(ids, r"\d{16}")
    return rounded


def loose_form(ids: pa.Array, spaces: bool = False) -> pa.Array:
    """Without leading zeros and letter case, and if asked without `spaces` inside."""
    if spaces:
        ids = pc.replace_substring_regex(ids, r"[\s\pZ]+", "")
    return pc.utf8_lower(pc.utf8_ltrim(ids, "0"))


def _numbers(ids: pa.Array) -> np.ndarray | None:
    """Ids of a few digits as numbers, which are quicker to sort and find. Their length keeps 07 from 7."""
    lengths = np.asarray(pc.binary_length(ids))
    if not pc.all(pc.ascii_is_decimal(ids)).as_py() or lengths.max() >= _LENGTHS:
        return None
    return np.asarray(ids.cast(pa.int64())) * _LENGTHS + lengths


def _repeat(ids: pa.Array) -> tuple[int, int] | None:
    """The two places of the first id that comes again."""
    codes = np.asarray(ids.dictionary_encode().indices)
    again = np.flatnonzero(codes != np.arange(len(codes)))
    return (int(codes[again[0]]), int(again[0])) if len(again) else None


def _places(wanted: pa.Array, among: pa.Array) -> np.ndarray:
    return np.array(pc.index_in(wanted, among).fill_null(-1))


def _spare(file: Ids, places: np.ndarray) -> np.ndarray:
    return np.setdiff1d(np.arange(len(file.text)), places[places >= 0], assume_unique=True)


def _find(lead: Ids, file: Ids, match: str | None, spaces: bool) -> np.ndarray:
    """The row in `file` of each of the lead's ids, or -1."""
    if lead.numbers is None or file.numbers is None:
        places = _places(lead.text, file.text)
    else:
        places = pd.Index(file.numbers, copy=False).get_indexer(lead.numbers)
    if match == "exact" or (places >= 0).all():
        return places
    unmatched, spare = np.flatnonzero(places < 0), _spare(file, places)
    ours, theirs = loose_form(lead.text.take(unmatched), spaces), loose_form(file.text.take(spare), spaces)
    near = _places(ours, theirs)
    if not (near >= 0).any():
        return places
    one_to_one = all(
        _repeat(side.filter(flags(pc.is_in(side, other)))) is None
        for side, other in ((ours, theirs), (theirs, ours))
    )
    if one_to_one and (match == "loose" or file.stored_as_numbers or lead.stored_as_numbers):
        places[unmatched[near >= 0]] = spare[near[near >= 0]]
        return places
    first = int((near >= 0).argmax())
    ways = "leading zeros, letter case or spaces" if spaces else "leading zeros or letter case"
    cause = (
        f"{(near >= 0).sum():,} ids differ only in {ways}, such as "
        f"{quoted(lead.text[unmatched[first]].as_py())} in {lead.file} and "
        f"{quoted(file.text[spare[near[first]]].as_py())} in {file.file}. "
    )
    if one_to_one:
        cause += "Set `id_match: loose` if they are the same, or `id_match: exact` if they are not."
    else:
        cause += "Some would match more than one row. Correct them, or set `id_match: exact`."
    raise InputError(cause, "data.id_match")
