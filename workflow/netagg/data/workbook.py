"""Excel and OpenDocument workbooks into a sheet."""

from collections.abc import Collection
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from netagg.config.base import suggestion
from netagg.data.cells import fold, from_cells, quoted, some, spell
from netagg.data.sheet import TOP_ROWS, Sheet, Source, assemble, check_width, count_named, find_header


def read_workbook(stream: IO[bytes], source: Source, expected: Collection[str]) -> Sheet:
    """The table in a workbook. `expected` names columns that help to find its sheet and its header."""
    with CalamineWorkbook.from_filelike(stream) as book:
        page = _choose(book, source, expected)
    source = replace(source, name=f"{source.name}, sheet {quoted(page.name)}")
    check_width(page.width, source)
    top = _top(page, source)
    header = find_header(top, expected, source)
    start = 0 if header is None else header + 1
    body = page.to_python(skip_empty_area=False, empty_as_none=True)[start:]
    margin = page.start[1] if page.start else 0
    columns = [
        pa.chunked_array([from_cells(cells, source.options.decimal or ".")])
        for cells in list(zip(*body, strict=True))[margin:]
    ]
    names = None if header is None else top[header][margin:]
    sheet = assemble(source, names, columns, np.arange(len(body)) + start + 1)
    return replace(sheet, skipped=sheet.skipped | {"title": sum(map(any, top[: header or 0]))})


def _top(page: CalamineSheet, source: Source) -> list[list[str]]:
    rows = page.to_python(skip_empty_area=False, nrows=TOP_ROWS + int(source.options.header or 0))
    return [[spell(cell) for cell in row] for row in rows]


def _choose(book: CalamineWorkbook, source: Source, expected: Collection[str]) -> CalamineSheet:
    """The sheet that is named, or else the only one that can be meant."""
    if (wanted := source.options.sheet) is not None:
        names = [name for name in book.sheet_names if fold(name) == fold(wanted)]
        if not names and wanted.isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
            names = [book.sheet_names[int(wanted) - 1]]
        if not names:
            raise source.error(f" has no sheet {wanted!r}. {suggestion(wanted, book.sheet_names)}", "sheet")
        return book.get_sheet_by_name(names[0], load_merged_cells=False)
    pages = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
    ]
    pages = [page for page in pages if page.height]
    if not pages:
        raise source.error(" is empty.")
    named = [max(count_named(row, expected) for row in _top(page, source)) for page in pages]
    best = [page for page, count in zip(pages, named, strict=True) if count == max(named)]
    best = [page for page in best if page.width > 1 and page.height > 1] or best
    if len(best) > 1:
        raise source.error(
            f" has several sheets that could hold the table: {some([page.name for page in best])}. "
            "Name one with `sheet`.",
            "sheet",
        )
    return best[0]
