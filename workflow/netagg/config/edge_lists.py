"""Edge lists as people and programs write them, and the refusal of what only looks like one."""

import csv
import re
import shlex

_SOURCE = re.compile("from|source|src|parent|sender|tail|start|origin|node1|agent1")
_TARGET = re.compile("to|target|dst|dest|destination|child|receiver|head|end|node2|agent2")
_DELIMITERS = "\t;,|"
_NO_CELLS = re.compile(r"^\s*(#(?!N/A|[A-Z/0]+[!?])|%|//|sep=.$).*|\s+#\s.*| \{(['\"].*)?\}\s*$")
"""Comments, Excel's `sep=` line, and the attributes that networkx writes in braces after an edge's ends."""

_Row = tuple[int, list[str]]


def read_edges(text: str) -> list[tuple[str, str]]:
    """Each line's two ends. An empty second cell declares a node with no edge."""
    if "\0" in text:
        raise ValueError("it is not UTF-8 text. Save it as CSV UTF-8.")
    rows = _rows(text)
    header = next((index for index, (_, cells) in enumerate(rows) if _columns(cells)), None)
    # Lines above a header are a title only if none of them could be an edge.
    if header is not None and all(sum(map(bool, cells)) < 2 for _, cells in rows[:header]):
        names = rows[header][1]
        source, target = _columns(names) or (0, 1)
        rows = [row for row in rows[header + 1 :] if row[1] != names]
        for number, cells in rows:
            if any(cells[len(names) :]):
                raise ValueError(f"line {number} has more cells than the header. Write one edge a line.")
    else:
        source, target = 0, 1
        _check_headless(rows)
    for number, cells in rows:
        ends = [cells[place] for place in (source, target) if place < len(cells)]
        if len(ends) < 2 or not ends[0] or any(re.fullmatch(r"#N/A|#[A-Z/0]+[!?]", end) for end in ends):
            raise ValueError(
                f"line {number} should name the two ends of an edge, but has {' '.join(cells)!r}."
            )
    edges = [(cells[source], cells[target]) for _, cells in rows]
    if all(_is_whole(end) for edge in edges for end in edge if end):  # As a spreadsheet or NumPy writes them.
        return [(_whole(source), _whole(target)) for source, target in edges]
    return edges


def _is_whole(cell: str) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d*)?(e\+\d\d)?", cell, re.IGNORECASE)) and float(cell).is_integer()


def _whole(cell: str) -> str:
    return cell if not cell or (cell.isascii() and cell.isdigit()) else str(int(float(cell)))


def _rows(text: str) -> list[_Row]:
    """The cells of each line that is not blank or a comment."""
    bare = (_NO_CELLS.sub("", line) for line in text.splitlines())
    lines = [(number, line) for number, line in enumerate(bare, start=1) if line.strip()]
    counts = {mark: sum(mark in line for _, line in lines) for mark in _DELIMITERS}
    delimiter = max(counts, key=counts.__getitem__)
    rows = []
    for number, line in lines:
        if 2 * counts[delimiter] > len(lines):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        elif "->" in line:
            if len(cells := line.split("->")) > 2 or re.search("[{};]", line):
                raise ValueError(f"line {number} should hold one edge, as in a -> b.")
        else:
            cells = shlex.split(line) if '"' in line else line.split()
        if any(cells := [cell.strip() for cell in cells]):
            rows.append((number, cells))
    while rows and all(not cells[0] for _, cells in rows):
        rows = [(number, cells[1:]) for number, cells in rows]
    return rows


def _columns(cells: list[str]) -> tuple[int, int] | None:
    """Where a header puts the two ends, or None if this is no header."""
    words = [re.sub(r"[\s_.-]|(?<=[\s_.-])(id|node|agent)$", "", cell.casefold()) for cell in cells]
    sources = [index for index, word in enumerate(words) if _SOURCE.fullmatch(word)]
    targets = [index for index, word in enumerate(words) if _TARGET.fullmatch(word)]
    return (sources[0], targets[0]) if len(sources) == len(targets) == 1 else None


def _check_headless(rows: list[_Row]) -> None:
    """Refuse what only looks like an edge list: a matrix, lists of neighbours, or an unknown header."""
    for number, cells in rows:
        extra = [cell for cell in cells[2:] if cell]
        if len(extra) > 1 or (extra and not re.fullmatch(r"(?i)[-+]?[\d.,]+(e[-+]?\d+)?", extra[0])):
            raise ValueError(
                f"line {number} has {len(cells)} cells. Write one edge a line, or start with a header "
                "that names the columns from and to."
            )
    weighted = {any(cells[2:]) for _, cells in rows if any(cells[1:])}
    if len(weighted) > 1 and all(cell.isdigit() for _, cells in rows for cell in cells if cell):
        raise ValueError(
            "only some lines have a third number, as in lists of neighbours. Write one edge a line, or start "
            "with the line from,to,weight."
        )
    if len(rows) > 2 and all(len(cells) == len(rows) and set(cells) <= {"0", "1"} for _, cells in rows):
        raise ValueError("it looks like an adjacency matrix. Write one edge a line.")
    numbered = [[cell.isdigit() for cell in cells[:2]] for _, cells in rows]
    if len(rows) > 1 and not any(numbered[0]) and all(map(all, numbered[1:])):
        raise ValueError(f"line {rows[0][0]} looks like a title or header. Start with the line from,to.")
