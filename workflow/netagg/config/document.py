"""From YAML to plain data. Keys, and settings that are text, stay as they were typed: 007 is not 7."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from netagg.config.schema import Place, place_of
from netagg.errors import InputError

MAX_DEPTH = 32
MAX_REPEATED = 500_000
"""The values that aliases and merge keys may add to those written."""

_TAG = "tag:yaml.org,2002:"
_TOO_DEEP = f"lists and blocks are nested past the limit of {MAX_DEPTH} levels"


def read_yaml(source: bytes | str, name: str, *annotations: Any) -> Any:
    """The data that the annotated settings will be validated from. Messages call the source `name`."""
    yaml = YAML(typ="safe", pure=True)
    try:
        if (root := yaml.compose(source)) is None:
            return None
        _check_size(root)
        return _Builder(yaml).value(root, place_of(*annotations))
    except RecursionError:
        raise InputError(f"{name}: {_TOO_DEEP}.") from None
    except InputError as error:
        raise InputError(f"{name}: {error}.") from None
    except (YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        where = f"{name}, line {mark.line + 1}" if mark else name
        raise InputError(f"{where}: not valid YAML: {problem}.") from None


def read_setting(model: type, key: str, text: str) -> Any:
    """One key's value from a command line. It is read as in a config, but text needs no quotes."""
    place = place_of(model).under(key)
    if place.is_text and not text.startswith(("[", "'", '"')) and text not in ("", "~", "null"):
        return text
    try:
        return read_yaml(text, key, *place.types)
    except InputError:
        return text


def count_values(value: Any) -> int:
    """The keys and values in plain data. Long text counts once more for every 100 characters."""
    if isinstance(value, dict):
        return 1 + sum(map(count_values, value)) + sum(map(count_values, value.values()))
    if isinstance(value, list):
        return 1 + sum(map(count_values, value))
    return 1 + len(value) // 100 if isinstance(value, str) else 1


def _check_size(root: Node) -> None:
    """Measure the document with its aliases written out, without writing them out."""
    measured: dict[Node, tuple[int, int] | None] = {}
    repeated = 0

    def measure(node: Node) -> tuple[int, int]:
        nonlocal repeated
        if node in measured:
            if (known := measured[node]) is None:
                raise InputError(f"the anchor &{node.anchor} contains itself, so {_TOO_DEEP}")
            if (repeated := repeated + known[0]) > MAX_REPEATED:
                raise InputError(f"its aliases repeat more than the limit of {MAX_REPEATED:,} values")
            return known
        measured[node] = None
        size, depth = count_values(node.value) if isinstance(node, ScalarNode) else 1, 0
        for child_size, child_depth in map(measure, _children(node)):
            size, depth = size + child_size, max(depth, child_depth + 1)
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        measured[node] = size, depth
        return size, depth

    measure(root)


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return [child for pair in node.value for child in pair]
    return node.value if isinstance(node, SequenceNode) else []


def _invalid(node: Node, problem: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _entries(node: Node) -> dict[str, Node]:
    """A block's values by key. Its own replace merged ones, and earlier merged ones replace later."""
    if not isinstance(node, MappingNode):
        raise _invalid(node, "only blocks can be merged")
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise _invalid(key, "a key cannot be a list or a block")
        if key.tag == f"{_TAG}merge":
            if merged:
                raise _invalid(key, 'found duplicate key "<<". Merge a list of blocks')
            for block in reversed(value.value if isinstance(value, SequenceNode) else [value]):
                merged |= _entries(block)
        elif key.value in own:
            raise _invalid(key, f'found duplicate key "{key.value}"')
        else:
            own[key.value] = value
    return merged | own


class _Builder:
    """An alias is built anew at each place, since it may be text at one and a number at another."""

    def __init__(self, yaml: YAML) -> None:
        self._construct = yaml.constructor.construct_object

    def value(self, node: Node, place: Place, listed: bool = False) -> Any:
        if isinstance(node, ScalarNode):
            return self._scalar(node, place, listed)
        if node.tag not in (f"{_TAG}seq", f"{_TAG}map"):
            raise _invalid(node, f"no setting takes the tag {node.tag}")
        if isinstance(node, SequenceNode):
            return [self.value(item, place, listed=True) for item in node.value]
        return {
            key: dict(self._sweep(value, place))
            if place.under(key).is_sweep and isinstance(value, MappingNode)
            else self.value(value, place.under(key))
            for key, value in _entries(node).items()
        }

    def _sweep(self, node: Node, study: Place) -> Iterator[tuple[str, Any]]:
        for key, values in _entries(node).items():
            if isinstance(values, SequenceNode):
                yield key, [self.value(item, study.along(key)) for item in values.value]
            else:
                yield key, self.value(values, study.along(key))

    def _scalar(self, node: ScalarNode, place: Place, listed: bool) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        if kind == "null":  # It leaves a setting out where that is possible, and is otherwise a word.
            return node.value if node.value and place.is_text and (listed or not place.is_optional) else None
        if kind in ("int", "float", "bool") and not place.is_text:
            try:
                return self._construct(node)
            except (ValueError, LookupError):
                raise _invalid(node, f"{node.value!r:.60} is no {kind}") from None
        if kind in ("str", "int", "float", "bool", "timestamp", "value", "merge"):
            return node.value
        raise _invalid(node, f"no setting takes the tag {node.tag}. Put text that starts with ! in quotes")
