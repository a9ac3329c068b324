"""What calamine does not tell of a workbook's sheet: its size before it is loaded, and unsaved formulas."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from netagg.files.limits import MAX_SPARSE_CELLS
from netagg.files.sheet import Source
from netagg.words import quoted

Place = tuple[int, int]
"""A cell's row and column, counted from 0."""

_PLACE = re.compile(rb' r="([A-Z]+)(\d+)"')
_FORMULA = (
    _PLACE.pattern + rb"[^>]*(?<!/)>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Survey:
    last: Place = (0, 0)
    """The last row and the last column that hold anything."""
    filled: int = 0
    unsaved: list[Place] = field(default_factory=list)
    """Formulas that no spreadsheet program has worked out."""
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    """The corners of merged cells, where calamine does not have them."""


def surveyor(path: Path, source: Source) -> Callable[[str], Survey]:
    """A function of a sheet's name. Only the formats made of XML, xlsx and ods, are looked into."""
    members = []
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            if "content.xml" in members:  # calamine loads all its sheets as it opens such a file.
                tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_TABLE}table")
                surveys = {table.get(f"{_TABLE}name", ""): _survey_ods(table) for table in tables}
                return {name: _checked(each, name, source) for name, each in surveys.items()}.__getitem__
    if "xl/workbook.xml" in members:
        return lambda name: _checked(_survey_xlsx(*_parts(path, name)), name, source)
    return lambda _: Survey()


def _checked(survey: Survey, name: str, source: Source) -> Survey:
    """calamine holds the whole rectangle around a sheet's cells, so one far cell can take gigabytes."""
    height, width = survey.last[0] + 1, survey.last[1] + 1
    if height * width > max(MAX_SPARSE_CELLS, 100 * survey.filled):
        raise source.error(
            f", sheet {quoted(name)} has only {survey.filled:,} cells, but they reach row {height:,} and "
            f"column {width:,}. The limit for so empty a sheet is {MAX_SPARSE_CELLS:,} cells. Delete the "
            "stray cells far from the table."
        )
    return survey


def _parts(path: Path, name: str) -> tuple[bytes, bytes]:
    """The XML of an xlsx workbook and of one of its sheets."""
    with zipfile.ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        sheet = next(s for s in ElementTree.fromstring(book).iterfind(".//{*}sheet") if s.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        member = f"xl/{target.removeprefix('/').removeprefix('xl/')}".lower()
        found = (archive.read(other) for other in archive.namelist() if other.lower() == member)
        return book, next(found, b"")


def _survey_xlsx(book: bytes, text: bytes) -> Survey:
    ends = (row[: row.rfind(b"c>") + 2] for row in text.split(b"row>"))  # Only a cell with content is closed.
    cells = [cell for end in ends if (cell := _PLACE.match(end, max(end.rfind(b' r="'), 0)))]
    formulas = list(re.finditer(_FORMULA, text)) if b"f>" in text else []
    unsaved = [cell for cell in formulas if not cell[3] and b't="str"' not in cell[0]]
    if re.search(rb'fullCalcOnLoad="(1|true)"', book) and all(cell[3] == b"0" for cell in formulas):
        unsaved = formulas  # XlsxWriter saves a 0 for each, and asks the next reader to work them out.
    last = int(cells[-1][2]) - 1 if cells else 0, max(map(_column, {cell[1] for cell in cells}), default=0)
    return Survey(last, text.count(b"c>"), [(int(cell[2]) - 1, _column(cell[1])) for cell in unsaved])


def _column(letters: bytes) -> int:
    return sum(26**power * (letter - ord("A") + 1) for power, letter in enumerate(reversed(letters))) - 1


def _survey_ods(table: ElementTree.Element) -> Survey:
    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    survey, row = Survey(), 0
    for cells in table.iter(f"{_TABLE}table-row"):
        column, height = 0, count(cells, "rows-repeated")
        for cell in cells:
            width = count(cell, "columns-repeated")
            if _VALUE_TYPE in cell.attrib:
                survey.last = row + height - 1, max(survey.last[1], column + width - 1)
                survey.filled += 1
            elif f"{_TABLE}formula" in cell.attrib and not len(cell):
                survey.unsaved.append((row, column))
            corner = row + count(cell, "rows-spanned") - 1, column + count(cell, "columns-spanned") - 1
            if corner != (row, column):
                survey.merged.append(((row, column), corner))
            column += width
        row += height
    return survey
