"""What only a workbook can hold: merged cells, formulas, other sheets and far cells."""

import io
import zipfile

import numpy as np
import openpyxl
import pytest

ROWS = [["region", "x", "y"], ["north", 1.5, 0], [None, 2, 1], ["south", 7, 1], [None, 3, 0]]
TABLE = {"region": ["north", "north", "south", "south"], "x": [1.5, 2, 7, 3]}


def xlsx(rows=ROWS, merged=("A2:A3", "A4:A5"), cells=(), others=(), edit=("", "")):
    book, buffer, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for sheet, content in [(book.active, rows), *((book.create_sheet(), other) for other in others)]:
        for row in content:
            sheet.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for place, value in dict(cells).items():
        book.active[place] = value
    book.save(buffer)
    with zipfile.ZipFile(buffer) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).decode().replace("<v></v>", "<v />").replace(*edit))
    return edited.getvalue()


def ods(rows):
    """Each cell is a value and its attributes, each row its cells and its attributes."""

    def cell(value, attributes=""):
        if value is None:
            return f"<table:{'table' if attributes else 'covered-table'}-cell {attributes}/>"
        kind = "string" if isinstance(value, str) else "float"
        attributes += f' office:value-type="{kind}"' + (f' office:value="{value}"' if kind == "float" else "")
        return f"<table:table-cell {attributes}><text:p>{value}</text:p></table:table-cell>"

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(
        f"<table:table-row {attributes}>{''.join(cell(*each) for each in cells)}</table:table-row>"
        for cells, attributes in rows
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="t">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return buffer.getvalue()


SPAN = 'table:number-rows-spanned="2"'
ODS = [([(cell, SPAN * (cell in ("north", "south"))) for cell in row], "") for row in ROWS]
CODEBOOK = [["variable", "meaning"], ["region", "where"], ["x", "how much"], ["y", "whether"]]


@pytest.mark.parametrize(
    "content",
    [
        xlsx(),
        ods(ODS),
        xlsx([["Survey"], *ROWS, [], ["Source: our own"]], ["A1:C1", "A3:A4", "A5:A6", "A8:C8"]),
        xlsx([["region", "Size", "y"], [None, "x"], *ROWS[1:]], ["A1:A2", "C1:C2", "A3:A4", "A5:A6"]),
        xlsx(others=[CODEBOOK]),
        xlsx(cells={"A6": "Total", "B6": "=SUM(B2:B5)"}),
        xlsx(cells={"B3": "=1+1"}, edit=("<v />", "<v>2</v>")),
        xlsx(cells={"F9000": " "}),
    ],
    ids=["merged", "ods", "title and note", "two header rows", "codebook", "total", "saved formula", "space"],
)
def test_every_layout_gives_the_same_table(read, content):
    table = read(content)
    assert (table.features.to_dict("list"), table.label.tolist()) == (TABLE, [0, 1, 1, 0])


def test_an_empty_cell_that_is_not_merged_is_missing(read):
    assert "Missing values are imputed in: region (1)." in read(xlsx(merged=["A2:A3"])).notes


@pytest.mark.parametrize(
    "content",
    [
        xlsx(cells={"B3": "=1+1"}),
        xlsx(cells={"B3": "=1+1"}, edit=("<v />", "<v>0</v>")),
        ods([*ODS[:2], ([(None,), (None, 'table:formula="of:=1+1"'), (1,)], ""), *ODS[3:]]),
    ],
    ids=["no value", "a zero in its place", "ods"],
)
def test_formulas_without_saved_values_are_refused_unless_dropped(read, refusal, content):
    assert "column 'x', row 3: a formula has no saved value" in refusal(content)
    assert list(read(content, drop="x").features) == ["region"]


def test_a_formula_that_gave_empty_text_is_missing(read):
    content = xlsx(cells={"B3": '=""'}, edit=('<c r="B3">', '<c r="B3" t="str">'))
    np.testing.assert_array_equal(read(content).features["x"], [1.5, np.nan, 7, 3])


FAR_ROW = [([(None, 'table:number-columns-repeated="900"'), (" ",)], "")]


@pytest.mark.parametrize(
    "content",
    [
        xlsx(cells={"XFD1048576": " "}),
        xlsx(cells={"XFD2": "a", "A1048576": "b"}),
        ods([*ODS, ([(None,)], 'table:number-rows-repeated="1000000"'), *FAR_ROW]),
    ],
    ids=range(3),
)
def test_a_far_cell_is_refused_before_the_sheet_is_loaded(refusal, content):
    assert "The limit for so empty a sheet is 5,000,000 cells" in refusal(content)
