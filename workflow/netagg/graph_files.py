"""The one reader of users' graphs: edge lists and GraphML."""

import csv
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from netagg.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_SOURCES = {"from", "source", "src", "parent", "sender", "tail", "start", "origin", "node1", "agent1"}
_TARGETS = {
    "to",
    "target",
    "dst",
    "dest",
    "destination",
    "child",
    "receiver",
    "head",
    "end",
    "node2",
    "agent2",
}
_DELIMITERS = "\t;,|"

_Row = tuple[int, list[str]]


def read_graph(path: Path, key: str) -> "nx.DiGraph | nx.Graph":
    """Nodes are strings, in order of first appearance. An edge list is directed as written."""
    import networkx as nx

    try:
        content = path.read_bytes()
        if path.suffix.lower() in (".graphml", ".xml") or b"<graphml" in content[:2000]:
            read = nx.read_graphml(path)
            graph = nx.DiGraph(read) if read.is_directed() else nx.Graph(read)
        else:
            graph = nx.DiGraph()
            for source, target in _edges(content.decode("utf-8-sig")):
                graph.add_node(source)
                if target:
                    graph.add_edge(source, target)
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.", key) from error
    except (OSError, ParseError, nx.NetworkXError, csv.Error, ValueError, KeyError) as error:
        raise InputError(f"cannot read the graph in {path.name}: {error}", key) from error
    if not graph:
        raise InputError(f"{path.name} holds no edges.", key)
    return graph


def _edges(text: str) -> list[tuple[str, str]]:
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
        spell = {
            end: end if end.isascii() and end.isdigit() else end and str(int(float(end)))
            for edge in edges
            for end in edge
        }
        return [(spell[source], spell[target]) for source, target in edges]
    return edges


def _is_whole(cell: str) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d*)?(e\+\d\d)?", cell, re.IGNORECASE)) and float(cell).is_integer()


def _rows(text: str) -> list[_Row]:
    """The cells of each line that is not blank or a comment."""
    lines = [
        (number, line)
        for number, raw in enumerate(text.splitlines(), start=1)
        # networkx writes each edge's attributes in braces after its ends.
        if (
            line := re.sub(r"^\s*(#(?!N/A|[A-Z/0]+[!?])|%|//|sep=.$).*|\s+#\s.*| \{.*\}\s*$", "", raw)
        ).strip()
    ]
    counts = {mark: sum(mark in line for _, line in lines) for mark in _DELIMITERS}
    delimiter = max(counts, key=counts.__getitem__)
    rows = []
    for number, line in lines:
        if 2 * counts[delimiter] > len(lines):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        elif "->" in line:
            cells = line.split("->")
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
    sources = [index for index, word in enumerate(words) if word in _SOURCES]
    targets = [index for index, word in enumerate(words) if word in _TARGETS]
    return (sources[0], targets[0]) if len(sources) == len(targets) == 1 else None


def _check_headless(rows: list[_Row]) -> None:
    """Refuse what only looks like an edge list: a matrix, lists of neighbours, or an unknown header."""
    for number, cells in rows:
        extra = [cell for cell in cells[2:] if cell]
        if len(extra) > 1 or (
            extra and not re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", extra[0], re.IGNORECASE)
        ):
            raise ValueError(
                f"line {number} has {len(cells)} cells. Write one edge a line, or start with a header "
                "that names the columns from and to."
            )
    if len(rows) > 2 and all(len(cells) == len(rows) and set(cells) <= {"0", "1"} for _, cells in rows):
        raise ValueError("it looks like an adjacency matrix. Write one edge a line.")
    numbered = [[cell.isdigit() for cell in cells[:2]] for _, cells in rows]
    if len(rows) > 1 and not any(numbered[0]) and all(map(all, numbered[1:])):
        raise ValueError(f"line {rows[0][0]} looks like a title or header. Start with the line from,to.")
