"""Numbers as people write them: decimal commas, thousands marks, currency signs and percentages."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.data.cells import MISSING, flags, is_text, matches, may_hold, trimmed
from netagg.data.sheet import Sheet

_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_UNIT = "[$€£¥₹%]"
_WIDE_DIGIT = "[\N{FULLWIDTH DIGIT ZERO}-\N{FULLWIDTH DIGIT NINE}]"
_OTHER = {".": ",", ",": "."}
_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_SAMPLE = 1_000
_USUAL_GAPS = pa.array([case(spelling) for spelling in MISSING for case in (str.lower, str.upper)])


def _pattern(mark: str) -> str:
    group = f"[{_OTHER[mark]}{_SPACES}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    return rf"[+-]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))"


@dataclass(frozen=True)
class Numbers:
    """A reading of cells as numbers."""

    values: np.ndarray
    """NaN where a cell is no number."""
    undecided: int | None = None
    """A cell such as 1,234, if nothing shows whether its mark is decimal or groups thousands."""


def decimal_marks(sheet: Sheet) -> str:
    """The decimal marks that the file may use: one, or both if neither a setting nor its cells decide."""
    if sheet.source.options.decimal:
        return sheet.source.options.decimal
    samples = [
        chunk for values in sheet.columns.values() if is_text(values) for chunk in values[:_SAMPLE].chunks
    ]
    text = _bare(trimmed(pa.chunked_array([chunk.cast(pa.string()) for chunk in samples], pa.string())))
    point, comma = (matches(text, _pattern(mark)) for mark in ".,")
    shown = "." * bool((point & ~comma).any()) + "," * bool((comma & ~point).any())
    return shown or (".," if sheet.delimiter == ";" else "")


def read_plain(text: pa.ChunkedArray, marks: str) -> np.ndarray | None:
    """The quick way, for a column of nothing but plain numbers. None if it needs a closer look."""
    if _cast(text[:100], marks) is None:  # A cast that fails is slow, so try the first cells first.
        return None
    return _cast(text, marks)


def _cast(text: pa.ChunkedArray, marks: str) -> np.ndarray | None:
    if may_hold(text, b" "):
        text = pc.ascii_trim_whitespace(text)
    if may_hold(text, b"aAlL?"):
        text = pc.if_else(pc.is_in(text, _USUAL_GAPS), None, text)
    if marks != "." and may_hold(text, b"."):
        # Only a point that cannot group thousands shows the column's mark.
        if not pc.any(pc.match_substring_regex(text[:_SAMPLE], r"\.(\d\d?|\d{4,})$")).as_py() or marks == ",":
            return None
    elif marks == ",":
        text = pc.replace_substring(text, ",", ".")
    try:
        return np.asarray(text.cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def read_numbers(text: pa.Array, marks: str, fixed: bool) -> Numbers:
    """Trimmed cells as numbers. Unless the mark is `fixed`, the column's own cells overrule the file's."""
    bare = _bare(text)
    fits = {mark: matches(bare, _pattern(mark)) for mark in (marks if fixed else ".,")}
    most = max(fit.sum() for fit in fits.values())
    best = [mark for mark, fit in fits.items() if fit.sum() == most]
    mark = marks if marks in best else best[0]
    undecided = None
    if len(best) > 1 and marks not in best:
        # With no sign of a decimal comma in the file, 1.234 is what it is to any program. But no program
        # writes 1.500 with its zeros beside 750 without them.
        grouped = marks or (matches(bare, r".*\.\d\d0").any() and matches(bare, r"[+-]?[1-9]\d*").any())
        doubtful = matches(bare, _EITHER if grouped else _EITHER.replace("[.,]", ","))
        undecided = int(doubtful.argmax()) if doubtful.any() else None
    digits = pc.if_else(fits[mark], bare, None)
    digits = pc.replace_substring_regex(digits, f"[{_OTHER[mark]}{_SPACES}]", "")
    values = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return Numbers(values if bare is text else _in_one_unit(text, values), undecided)


def shared_unit(text: pa.Array) -> str:
    """The word that follows a number in every cell, as in `82 kg`, if there is one."""
    units = pc.unique(
        pc.struct_field(pc.extract_regex(text, r"^[+-]?\d[\d.,]* ?(?P<unit>[\pL°][^\d]*)$"), "unit")
    )
    return (units[0].as_py() or "") if len(units) == 1 else ""


def _bare(text: pa.Array) -> pa.Array:
    """Cells in ASCII digits without a unit sign, and with a leading hyphen for any way to write a minus."""
    if not flags(pc.match_substring_regex(text, f"{_UNIT}|{_WIDE_DIGIT}|\N{MINUS SIGN}|[)-]$")).any():
        return text
    text = pc.if_else(pc.match_substring_regex(text, _WIDE_DIGIT), pc.utf8_normalize(text, "NFKC"), text)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    space = f"[{_SPACES}]?"
    return pc.replace_substring_regex(text, f"^([+-]?){_UNIT}{space}(.+)$|^(.+?){space}{_UNIT}$", r"\1\2\3")


def _in_one_unit(text: pa.Array, values: np.ndarray) -> np.ndarray:
    """Percentages as shares. A cell in another unit than the rest does not count as a number."""
    units = pc.struct_field(pc.extract_regex(text, f"(?P<unit>{_UNIT})"), "unit").fill_null("")
    units = units.to_numpy(zero_copy_only=False)
    signs, counts = np.unique(units[~np.isnan(values) & (units != "")], return_counts=True)
    if not len(signs):
        return values
    unit = signs[counts.argmax()]
    if unit == "%":
        return np.where((units == unit) | (values == 0), values / 100, np.nan)
    return np.where((units == unit) | (units == ""), values, np.nan)
