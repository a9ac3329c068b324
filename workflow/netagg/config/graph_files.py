"""The one reader of users' graphs: edge lists and GraphML."""

import codecs
import csv
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import normalize
from xml.etree.ElementTree import Element, ParseError, fromstring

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
_OTHER_FORMATS = {
    "DOT": rb"(strict\s+)?(di)?graph\b[^\n,;]*\s*\{(?!'|\}\s)",
    "GML": rb"graph\s*\[",
    "Pajek": rb"\*(vertices|network)\b",
    "JSON": rb'\[?\s*(\{\s*"|\[)',
    "GEXF": rb"<gexf\b",
}

_Row = tuple[int, list[str]]


def read_graph(path: Path, key: str) -> "nx.DiGraph | nx.Graph":
    """Nodes are strings, in order of first appearance. An edge list is directed as written."""
    import networkx as nx

    try:
        content = path.read_bytes()
        is_graphml = b"<graphml" in content[:2000]
        for name, start in {} if is_graphml else _OTHER_FORMATS.items():
            if re.search(rb"(?im)^[ \t]*" + start, content[:2000].removeprefix(codecs.BOM_UTF8)):
                raise ValueError(f"it is {name}. Save it as GraphML, or write one edge a line.")
        if is_graphml or path.suffix.lower() in (".graphml", ".xml"):
            graph = _graphml(fromstring(content))
        else:
            graph = nx.DiGraph()
            for source, target in _edges(normalize("NFC", content.decode("utf-8-sig"))):
                graph.add_node(source)
                if target:
                    graph.add_edge(source, target)
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.", key) from error
    except (OSError, ParseError, csv.Error, ValueError, LookupError) as error:
        raise InputError(f"cannot read the graph in {path.name}: {error}", key) from error
    if not graph:
        raise InputError(f"{path.name} holds no edges.", key)
    return graph


def _graphml(root: Element) -> "nx.DiGraph | nx.Graph":
    """Every node and edge, those of nested graphs too, which networkx's reader passes over."""
    import networkx as nx

    if (count := len(graphs := root.findall("{*}graph"))) != 1:
        raise ValueError(f"it holds {count} graphs side by side, and should hold one.")
    nodes, edges, directions = [], [], set()
    waiting = [(graphs[0], "undirected")]
    while waiting:
        element, default = waiting.pop()
        tag, default = element.tag.rpartition("}")[2], element.get("edgedefault", default)
        if tag == "hyperedge":
            raise ValueError("it has a hyperedge. Write an edge for each pair of nodes.")
        if tag == "locator":
            raise ValueError("part of it lies in another file, which a locator names.")
        if tag == "node":
            nodes.append(element.get("id"))
        elif tag == "edge":
            edges.append((element.get("source"), element.get("target")))
            directions.add(element.get("directed", str(default == "directed")).lower() in ("true", "1"))
        if tag in ("graph", "node", "edge"):
            waiting += [(child, default) for child in reversed(element)]
    ends = [end for edge in edges for end in edge]
    if not all([*nodes, *ends]):
        raise ValueError("a node lacks its id, or an edge its source or target.")
    declared = Counter(nodes)
    if twice := next((node for node, times in declared.items() if times > 1), None):
        raise ValueError(f"several nodes have the id {twice!r}.")
    if nodes and (unknown := next((end for end in ends if end not in declared), None)):
        raise ValueError(f"an edge names {unknown!r}, which is no node.")
    if len(directions) > 1:
        raise ValueError("it mixes directed and undirected edges.")
    directed = directions.pop() if directions else graphs[0].get("edgedefault") == "directed"
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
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
            line := re.sub(r"^\s*(#(?!N/A|[A-Z/0]+[!?])|%|//|sep=.$).*|\s+#\s.*| \{(['\"].*)?\}\s*$", "", raw)
        ).strip()
    ]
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
