"""The one reader of users' graphs: edge lists and GraphML."""

import codecs
import csv
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import normalize
from xml.etree.ElementTree import Element, ParseError, fromstring

from netagg.config.edge_lists import read_edges
from netagg.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_OTHER_FORMATS = {
    "DOT": rb"(strict\s+)?(di)?graph\b[^\n,;]*\s*\{(?!'|\}\s)",
    "GML": rb"graph\s*\[",
    "Pajek": rb"\*(vertices|network)\b",
    "JSON": rb'\[?\s*(\{\s*"|\[)',
    "GEXF": rb"<gexf\b",
}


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
            for source, target in read_edges(normalize("NFC", content.decode("utf-8-sig"))):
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
