"""Excel and OpenDocument workbooks into a sheet."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from netagg.files.cells import fold, from_cells, spell, tidy
from netagg.files.extent import TOP_ROWS, assemble, count_named, find_header, without_margins
from netagg.files.sheet import Sheet, Source, check_width
from netagg.files.survey import Place, Survey, surveyor
from netagg.words import quoted, some, suggestion

_UNSAVED = "a formula has no saved value. Open the workbook in a spreadsheet program and save it."


class _Page(NamedTuple):
    cells: CalamineSheet
    survey: Survey
    source: Source

    def top(self) -> list[list[str]]:
        count = TOP_ROWS + int(self.source.options.header or 0)
        return [list(map(spell, row)) for row in self.cells.to_python(skip_empty_area=False, nrows=count)]


def read_workbook(path: Path, source: Source, expected: Collection[str]) -> Sheet:
    """The table in a workbook. `expected` names columns that help to find its sheet and its header."""
    survey = surveyor(path, source)
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        pages = [_load(book, name, survey(name), source) for name in _names(book, source)]
    page = _choose(pages, source, expected)
    top, grid = page.top(), page.cells.to_python(skip_empty_area=False)
    merged = page.survey.merged or page.cells.merged_cell_ranges or []
    header = find_header(top, expected, page.source)
    title = sum(map(any, top[: header or 0]))
    for first, last in merged:
        _spread(grid, first, last)
    if header is not None:  # Under names that are merged over two rows, the lower row has the other names.
        lowest = max((last[0] for first, last in merged if first[0] == header), default=header)
        header = min(lowest, len(grid) - 1)
    start, margin = 0 if header is None else header + 1, page.cells.start[1] if page.cells.start else 0
    rows = [place for place in range(start, len(grid)) if grid[place].count("") < len(grid[place])]
    columns = [
        pa.chunked_array([from_cells([None if cell == "" else cell for cell in cells])])
        for cells in list(zip(*(grid[place] for place in rows), strict=True))[margin:]
    ]
    names = None if header is None else list(map(spell, grid[header][margin:]))
    unsaved = [(row, column - margin) for row, column in page.survey.unsaved if row >= start]
    if unsaved and not rows:
        raise page.source.error(f", row {unsaved[0][0] + 1}: {_UNSAVED}")
    sheet = without_margins(assemble(page.source, names, columns, np.array(rows, int) + 1), title)
    for row, place in unsaved:
        name = "".join(map(tidy, (names or [])[place : place + 1])) or f"c{place + 1}"
        if row < sheet.rows[-1]:
            sheet.faults.setdefault(name, f", column {quoted(name)}, row {row + 1}: {_UNSAVED}")
    return sheet


def _spread(grid: list[list[Any]], first: Place, last: Place) -> None:
    """Give a merged cell's value to all that it covers. A title or note, alone in its row, stays one cell."""
    rows, left = grid[first[0] : last[0] + 1], first[1]
    if not rows or left >= len(rows[0]):
        return
    value = rows[0][left]
    right = min(last[1] + 1, len(rows[0])) if rows[0].count("") < len(rows[0]) - 1 else left + 1
    for row in rows:
        row[left:right] = [value] * (right - left)


def _names(book: CalamineWorkbook, source: Source) -> list[str]:
    """The sheet that is named, or else all that a user sees."""
    if (wanted := source.options.sheet) is None:
        return [
            about.name
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
        ]
    names = [name for name in book.sheet_names if fold(name) == fold(wanted)]
    if not names and wanted.isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
        names = [book.sheet_names[int(wanted) - 1]]
    if not names:
        raise source.error(f" has no sheet {wanted!r}. {suggestion(wanted, book.sheet_names)}", "sheet")
    return [wanted] if wanted in names else names[:1]


def _load(book: CalamineWorkbook, name: str, survey: Survey, source: Source) -> _Page:
    source = replace(source, name=f"{source.name}, sheet {quoted(name)}")
    with warnings.catch_warnings():  # Newer versions ask for a keyword that conda-forge's version lacks.
        warnings.simplefilter("ignore", DeprecationWarning)
        return _Page(book.get_sheet_by_name(name), survey, source)


def _choose(pages: list[_Page], source: Source, expected: Collection[str]) -> _Page:
    """The only sheet that can be meant."""
    tops = {page.cells.name: page.top() for page in pages if page.cells.height}
    if not tops:
        raise source.error(" is empty.")
    headers = {name: max(top, key=lambda row: count_named(row, expected)) for name, top in tops.items()}

    def is_codebook(name: str) -> bool:
        """Whether it lists another sheet's column names from top to bottom."""
        return any(
            2 * count_named(column, names) > min(len(names), TOP_ROWS) > 1
            for names in (set(header) - {""} for other, header in headers.items() if other != name)
            for column in list(zip(*tops[name], strict=True))[:5]
        )

    most = max(count_named(header, expected) for header in headers.values())
    headers = {name: header for name, header in headers.items() if count_named(header, expected) == most}
    best = [page for page in pages if page.cells.name in headers]
    best = [page for page in best if page.cells.width > 1 and page.cells.height > 1] or best
    best = [page for page in best if not is_codebook(page.cells.name)] or best
    if len(best) > 1:
        raise source.error(
            f" has several sheets that could hold the table: {some([page.cells.name for page in best])}. "
            "Name one with `sheet`.",
            "sheet",
        )
    check_width(best[0].cells.width, best[0].source)
    return best[0]
