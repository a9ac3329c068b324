"""Numbers as people write them: decimal commas, thousands marks, currency signs and percentages."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netagg.files.cells import MISSING, flags, matches, may_hold, trimmed, with_points
from netagg.files.notation import Notation

_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_UNIT = "[$€£¥₹%]"
_WIDE_DIGIT = "[\N{FULLWIDTH DIGIT ZERO}-\N{FULLWIDTH DIGIT NINE}]"
_OTHER = {".": ",", ",": "."}
_SAMPLE = 1_000
_USUAL_GAPS = pa.array([case(spelling) for spelling in MISSING for case in (str.lower, str.upper)])


def _pattern(mark: str, grouped: bool = True) -> str:
    group = f"[{_OTHER[mark] if grouped else ''}{_SPACES}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    return rf"[+-]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))"


class Numbers(NamedTuple):
    values: np.ndarray
    """NaN where a cell is no number."""
    notation: Notation
    undecided: np.ndarray = np.zeros(0, bool)
    """Which cells, such as 1,234, have a mark of which nothing shows if it is decimal or groups thousands."""


def decimal_marks(columns: Iterable[pa.ChunkedArray], delimiter: str) -> str:
    """The decimal marks that a file's columns of text suggest: one, both or none."""
    samples = [chunk.cast(pa.string()) for values in columns for chunk in values[:_SAMPLE].chunks]
    text = _bare(trimmed(pa.chunked_array(samples, pa.string())))
    shown = "".join(mark for mark in ".," if _fit_only(text, mark))
    if shown == "," and delimiter in (",", ""):  # Here 1,5 may well be a list, and 1.234 a program's.
        return ".,"
    return shown or (".," if delimiter == ";" else "")


def _fit_only(text: pa.Array, mark: str) -> bool:
    """Whether any cell is a number with this decimal mark and none with the other."""
    if not may_hold(text, mark.encode()):  # Then it takes two thousands marks, as in 1,234,567.
        text = text.filter(pc.greater(pc.binary_length(pc.ascii_trim(text, "+-0123456789")), 1))
    for part in (text[:: _SAMPLE // 10], text) if len(text) else ():
        if not matches(part.filter(matches(part, _pattern(mark))), _pattern(_OTHER[mark])).all():
            return True
    return False


def reads_both_ways(text: pa.Array, marks: str = ".,") -> np.ndarray:
    """Which cells have one of the marks where it could be decimal or group thousands, as in 1,234."""
    return matches(_bare(text), rf"[+-]?[1-9]\d{{0,2}}[{marks}]\d{{3}}(?: ?[\pL°]\D*)?")


def read_plain(text: pa.ChunkedArray, notation: Notation) -> Numbers | None:
    """The quick way, for a column of nothing but plain numbers. None if it needs a closer look."""
    marks = notation.decimal or notation.marks
    # A cast that fails is slow, so try the first cells first.
    if notation.unit == "%" or _cast(text[:100], marks) is None or (values := _cast(text, marks)) is None:
        return None
    mark = "." if may_hold(text, b".") else marks if len(marks) == 1 else None
    return Numbers(values, notation._replace(decimal=mark, grouped=bool(notation.decimal), unit=""))


def _doubtful_point(text: pa.ChunkedArray, marks: str) -> bool:
    """Only a point that cannot group thousands shows the column's mark."""
    if marks == "." or not may_hold(text, b"."):
        return False
    return marks == "," or not pc.any(pc.match_substring_regex(text[:_SAMPLE], r"\.(\d\d?|\d{4,})$")).as_py()


def _cast(text: pa.ChunkedArray, marks: str) -> np.ndarray | None:
    if may_hold(text, b" "):
        text = pc.ascii_trim_whitespace(text)
    if may_hold(text, b"aAlLsS?#\\\xe2") or pc.any(pc.ends_with(text, "-")).as_py():
        text = pc.if_else(pc.is_in(text, _USUAL_GAPS), None, text)
    if _doubtful_point(text, marks):
        return None
    if marks == ",":
        text = with_points(text)
    try:
        return np.asarray(text.cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def read_numbers(text: pa.Array, notation: Notation) -> Numbers:
    """Trimmed cells as numbers. Without a decimal mark, the column's own cells overrule the file's."""
    word = shared_unit(text) if notation.unit is None and notation.kind == "number" else notation.unit
    if word and not re.fullmatch(_UNIT, word):
        without_word = pc.utf8_slice_codeunits(text, 0, -len(word))
        text = trimmed(pc.if_else(pc.ends_with(text, word), without_word, text))
        notation = notation._replace(unit=word)
    bare, marks = _bare(text), notation.decimal or notation.marks
    fits = {mark: matches(bare, _pattern(mark, notation.grouped)) for mark in notation.decimal or ".,"}
    most = max(fit.sum() for fit in fits.values())
    best = [mark for mark, fit in fits.items() if fit.sum() == most]
    mark = marks if marks in best else best[0]
    undecided, settled = np.zeros(len(text), bool), len(best) == 1 or marks in best
    if not settled:
        # With no sign of a decimal comma in the file, 1.234 is what it is to any program. But no program
        # writes 1.500 with its zeros beside 750 without them.
        suspect = marks or (matches(bare, r".*\.\d\d0").any() and matches(bare, r"[+-]?[1-9]\d*").any())
        undecided = reads_both_ways(bare, ".," if suspect else ",")
        settled = bool(flags(pc.match_substring(bare, ".")).any())
    digits = pc.if_else(fits[mark], bare, None)
    grouped = bool(notation.decimal or flags(pc.match_substring(digits, _OTHER[mark])).any())
    digits = pc.replace_substring_regex(digits, f"[{_OTHER[mark]}{_SPACES}]", "")
    values = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
    unit = notation.unit or ""
    if bare is not text or unit == "%":
        values, unit = _in_one_unit(text, values, notation.unit)
    settled_notation = notation._replace(decimal=mark if settled else None, grouped=grouped, unit=unit)
    return Numbers(values, settled_notation, undecided)


def shared_unit(text: pa.Array) -> str:
    """The word that follows a number in every cell, as in `82 kg`, if there is one."""
    if not matches(text, r"(?s)[+-]?\d.*").any():  # The pattern below is slow to compile.
        return ""
    found = pc.extract_regex(text, r"^[+-]?\d[\d.,]* ?(?P<unit>[\pL°][^\d]*)$")
    units = pc.unique(pc.struct_field(found, "unit"))
    return (units[0].as_py() or "") if len(units) == 1 else ""


def _bare(text: pa.Array) -> pa.Array:
    """Cells in ASCII digits without a unit sign, and with a leading hyphen for any way to write a minus."""
    if not may_hold(text, b"$%)\xc2\xe2\xef") and not flags(pc.ends_with(text, "-")).any():
        return text  # Those bytes start every sign below.
    if not flags(pc.match_substring_regex(text, f"{_UNIT}|{_WIDE_DIGIT}|\N{MINUS SIGN}|[)-]$")).any():
        return text
    text = pc.if_else(pc.match_substring_regex(text, _WIDE_DIGIT), pc.utf8_normalize(text, "NFKC"), text)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    space = f"[{_SPACES}]?"
    return pc.replace_substring_regex(text, f"^([+-]?){_UNIT}{space}(.+)$|^(.+?){space}{_UNIT}$", r"\1\2\3")


def _in_one_unit(text: pa.Array, values: np.ndarray, unit: str | None) -> tuple[np.ndarray, str]:
    """Percentages as shares. A cell in another unit than the column's does not count as a number."""
    units = pc.struct_field(pc.extract_regex(text, f"(?P<unit>{_UNIT})"), "unit").fill_null("")
    units = units.to_numpy(zero_copy_only=False)
    if not unit:  # A currency sign changes no value, so bare numbers may gain one.
        shown = ~np.isnan(values) & ~np.isin(units, ["", "%"] if unit == "" else [""])
        signs, counts = np.unique(units[shown], return_counts=True)
        unit = signs[counts.argmax()] if len(signs) else ""
    if unit == "%":
        return np.where((units == unit) | (values == 0), values / 100, np.nan), unit
    return np.where((units == unit) | (units == ""), values, np.nan), unit
