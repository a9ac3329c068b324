"""Refusals that name the first cell that does not fit its column, and the setting that decides it."""

import numpy as np
import pyarrow.compute as pc

from netagg.errors import InputError
from netagg.files.cells import as_number
from netagg.files.dates import looks_like_date
from netagg.files.distinct import Distinct
from netagg.files.notation import Kind, Notation
from netagg.files.sheet import FileOptionError, Sheet
from netagg.words import as_yaml, quoted, some


class DoubtfulColumnError(FileOptionError):
    """`strays` counts the different cells, up to 1,000, that are not numbers or dates in any notation."""

    def __init__(self, located: InputError, strays: int) -> None:
        super().__init__(located.cause, located.key)
        self.strays = strays


def refuse_any(sheet: Sheet, name: str, found: Distinct, chosen: np.ndarray, cause: str, option: str) -> None:
    """Refuse the first of the chosen cells, if there is one. `cause` follows its text."""
    if chosen.any():
        cell = found.text[int(chosen.argmax())].as_py()
        raise sheet.error(name, found.first_row(chosen), f"{quoted(cell)} {cause}", option)


def check_all_fit(
    sheet: Sheet, name: str, found: Distinct, fits: np.ndarray, noun: Kind, notation: Notation
) -> None:
    if fits.all():
        return
    strays = pc.unique(found.text.filter(~fits))[:1000]
    shown = strays.to_pylist()
    numbers = sum(as_number(text) is not None for text in shown)
    dates = int(looks_like_date(strays).sum())
    cause = f"{quoted(shown[0])} is not a {noun} like the others in its column."
    if len(shown) > 1:
        cause += f" Nor is {some(shown[1:], 3)}."
    if noun == "number" and (notation.unit == "%") != ("%" in shown[0]):
        cause += f" They have {'a' if notation.unit == '%' else 'no'} % sign, and 12% is read as 0.12."
    elif noun == "number" and numbers:
        cause += " A column can have only one decimal mark, which `decimal` sets."
    elif noun == "number" and notation.unit:
        cause += f" Their unit is {quoted(notation.unit)}."
    elif noun == "date" and dates:
        cause += " A column can have only one order of day and month, which `dates` sets."
    missing = as_yaml([*notation.missing, *shown[:4]])
    cause += f" Correct it, or set `missing: {missing}` if it stands for no value."
    if not notation.kind:
        cause += f" If the column holds categories, add {quoted(name)} to `categorical`."
    located = sheet.error(name, found.first_row(~fits), cause, "missing")
    raise DoubtfulColumnError(located, len(shown) - numbers - dates)
