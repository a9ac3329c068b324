"""What a module can import, read from its source without running it."""

import ast
from collections.abc import Iterator


def imports_in(source: bytes, package: str) -> list[str]:
    """The dotted names that a module of `package` can import. Some are attributes, and not modules."""
    return sorted(set(_imports(ast.parse(source), package)))


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            return
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names, level):
            origin = [package.rsplit(".", level - 1)[0] if level else None, module]
            yield from (".".join(filter(None, [*origin, alias.name])) for alias in names)
        case ast.Call(ast.Name("import_module") | ast.Attribute(attr="import_module"), [name, *_]):
            start = name.values[0] if isinstance(name, ast.JoinedStr) else name
            if isinstance(start, ast.Constant):
                yield f"{start.value!s}{'' if start is name else '*'}"
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package)
